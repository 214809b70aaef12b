/** Reads a wallet's blocks from the node. The index says which blocks those are, and what they must add up to. */
import { BitcensusError, messageOf } from "../../base/errors.ts";
import { sum } from "../../base/counts.ts";
import { BusyError } from "../../base/queue.ts";
import { grouped } from "../../base/text.ts";
import type { FoundCoin, FoundTransaction } from "../../bitcoin/wallet_scanner.ts";
import { changesLostError } from "../../figures/addresses/changes.ts";
import type { QuestionContext } from "../context.ts";
import { checkLimit, LimitError, type Limits } from "../limits.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import type { IndexView } from "../index/reader.ts";
import { type ChangedBlock, newestBlocks } from "./changes.ts";
import type { WantedBlock } from "./worker.ts";

const BLOCKS_PER_CALL = 10;
/** Over RPC, one block with its spent outputs costs the node more than this many blocks without. */
const FUNDING_BLOCKS_MAX = 15;
/** The node's pace is judged after this long, since its first reads may be slow. */
const PACE_KNOWN_SECONDS = 10;

/** The node could not supply the blocks. The message may name its host and files, so a server must not send it on. */
export class NodeNeededError extends BitcensusError {}

interface Scan {
  /** Holds each block's transactions in the block's own order. The blocks are in the order that was given. */
  readonly transactions: FoundTransaction[][];
  /** Holds the unspent coins that these blocks created, oldest first. */
  readonly coins: FoundCoin[];
}

export function checkBlocks(limits: Limits, blocks: readonly ChangedBlock[], remedy: string): void {
  if (blocks.length > limits.blocks) {
    throw new LimitError(`That takes more than the limit of ${grouped(limits.blocks)} blocks. ${remedy}`);
  }
  const counts = blocks.flatMap(({ changes }) => changes.map(({ txCount }) => txCount));
  checkLimit(limits, "transactions", sum(counts), remedy);
}

/** Finds the older blocks that created the coins which `blocks` spend, where they are few. Both are newest first. */
export async function fundingBlocks(
  from: { view: IndexView; limits: Limits },
  rows: readonly AddressRow[],
  blocks: readonly ChangedBlock[],
): Promise<WantedBlock[]> {
  const height = (blocks.at(-1)?.height ?? 0) - 1;
  const older = new Map(
    rows.filter((row) => (row.first_height ?? Infinity) <= height).map((row) => [row.address, row]),
  );
  const spenders = blocks.flatMap(({ changes }) => {
    const inBlock = changes.flatMap(({ address, sent }) => sent > 0n ? older.get(address) ?? [] : []);
    return sum(inBlock.map(({ tx_count }) => tx_count - 1)) <= FUNDING_BLOCKS_MAX ? inBlock : [];
  });
  const found = await newestBlocks(from, [...new Set(spenders)], { after: 0, height, limit: Infinity });
  return found.map((block) => ({ ...block, isFunding: true }));
}

/** Refuses a scan as soon as its pace shows that it would not end in time. */
function checkPace(limits: Limits, startedMs: number, shareDone: number): void {
  const seconds = (performance.now() - startedMs) / 1000;
  if (seconds < PACE_KNOWN_SECONDS || shareDone === 0) return;
  checkLimit(
    limits,
    "seconds",
    seconds / shareDone,
    "The node is too slow now. Ask for less, or use the command line",
  );
}

/** `blocks` are newest first. `seesEveryCoin` says that they spend no coin of the wallet from before the oldest. */
export async function scanBlocks(
  { network, worker, signal, reporter, limits, locateNode }: QuestionContext,
  blocks: readonly WantedBlock[],
  { seesEveryCoin }: { seesEveryCoin: boolean },
): Promise<Scan> {
  if (blocks.length === 0) return { transactions: [], coins: [] };
  const scanId = crypto.randomUUID();
  const startedMs = performance.now();
  const oldestFirst = blocks.toReversed();
  const transactions: FoundTransaction[][] = [];
  const ask = async (some: readonly WantedBlock[]): ReturnType<typeof worker.scan> => {
    try {
      return await worker.scan({ scanId, address: locateNode(), network, seesEveryCoin, blocks: some }, signal);
    } catch (cause) {
      if (cause instanceof BusyError || signal.aborted) throw cause;
      throw new NodeNeededError(`Listing transactions or coins needs the node. ${messageOf(cause)}`, { cause });
    }
  };
  try {
    while (transactions.length < blocks.length) {
      signal.throwIfAborted();
      checkPace(limits, startedMs, transactions.length / blocks.length);
      reporter.progress({ phase: "reading", done: transactions.length, total: blocks.length, unit: "blocks" });
      const result = await ask(oldestFirst.slice(transactions.length, transactions.length + BLOCKS_PER_CALL));
      checkLimit(limits, "coins", result.coinCount, "Ask about fewer addresses");
      for (const inBlock of result.transactions) {
        if (inBlock === undefined) throw changesLostError();
        transactions.push(inBlock);
      }
    }
  } catch (error) {
    // A worker that has crashed holds no scan, and its own error is the one to report.
    await worker.call("endScan", scanId).catch(() => {});
    throw error;
  }
  return { transactions: transactions.reverse(), coins: await worker.call("endScan", scanId) };
}
