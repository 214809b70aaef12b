/** Derives addresses and reads blocks. That takes seconds, so it is done off the thread that answers requests. */
import { systemClock } from "../../base/clock.ts";
import { BitcensusError } from "../../base/errors.ts";
import { Queue } from "../../base/queue.ts";
import { silentReporter } from "../../base/reporter.ts";
import { serveWorker, WorkerThread } from "../../base/worker.ts";
import { abortable, withTimeout } from "../../base/abort.ts";
import { parseAddress } from "../../bitcoin/address.ts";
import type { BlockBytes, RawBlock } from "../../bitcoin/block.ts";
import type { AddressRange } from "../../bitcoin/descriptors/derivation.ts";
import type { Chain } from "../../bitcoin/descriptors/chains.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { type FoundCoin, type FoundTransaction, WalletScanner } from "../../bitcoin/wallet_scanner.ts";
import {
  type BlockSource,
  fetchRawBlocks,
  isRestEnabled,
  type SourceName,
  withSpentOutputs,
} from "../../node/block_source.ts";
import { ChainNode } from "../../node/chain_node.ts";
import type { NodeAddress } from "../../node/config/locate.ts";
import type { ChangedBlock } from "./changes.ts";

export const WORKER_URL: string = import.meta.url;
export const WORKER_NAME = "bitcensus-wallets";
const NODE_TIMEOUT_MS = 60_000;

export interface WantedBlock extends ChangedBlock {
  /** The block is read only to learn of coins that later blocks spend, and may be skipped. */
  readonly isFunding?: true;
}

/** Asks for some more blocks of a scan. A scan takes several requests, so that other scans get turns between them. */
interface ScanRequest {
  readonly scanId: string;
  readonly address: NodeAddress;
  readonly network: Network;
  readonly seesEveryCoin: boolean;
  readonly blocks: readonly WantedBlock[];
}

interface ScanResult {
  /** Holds a list for each block, or undefined for one whose transactions do not add up to its changes. */
  readonly transactions: (FoundTransaction[] | undefined)[];
  readonly coinCount: number;
}

async function scanSome(
  scanner: WalletScanner,
  from: BlockSource,
  blocks: readonly WantedBlock[],
  network: Network,
): Promise<ScanResult["transactions"]> {
  // REST gives a block's spent outputs for less than the blocks that created them would cost.
  const read = blocks.filter(({ isFunding }) => !isFunding || from.source === "rpc");
  const raw = await fetchRawBlocks(from, read);
  return await Array.fromAsync(blocks, async (block) => {
    if (!read.includes(block)) return [];
    const changes = block.changes.map((each) => ({ ...each, script: parseAddress(each.address, network).script }));
    const scan = (bytes: BlockBytes | RawBlock): FoundTransaction[] | undefined =>
      scanner.scan(bytes, block.height, changes);
    const bytes = raw[read.indexOf(block)]!;
    return scan(bytes) ?? await withSpentOutputs(from, block, bytes, scan);
  });
}

class WalletService {
  readonly #stop = new AbortController();
  readonly #scans = new Map<string, { scanner: WalletScanner; source?: SourceName }>();

  // These two methods load their code on first use, because it brings the curve's arithmetic, which only wallets need.
  async chains({ text, network }: { text: string; network: Network }): Promise<Chain[]> {
    return (await import("../../bitcoin/descriptors/chains.ts")).chainsOf(text, network);
  }

  async derive({ ranges, network }: { ranges: readonly AddressRange[]; network: Network }): Promise<string[][]> {
    return (await import("../../bitcoin/descriptors/derivation.ts")).deriveAddresses(ranges, network);
  }

  /** It uses REST, which needs no login, or else only `getblock`. */
  scan({ scanId, address, network, seesEveryCoin, blocks }: ScanRequest): Promise<ScanResult> {
    const scan = this.#scans.getOrInsertComputed(scanId, () => ({ scanner: new WalletScanner(seesEveryCoin) }));
    return withTimeout(NODE_TIMEOUT_MS, this.#stop.signal, async (signal) => {
      using node = new ChainNode(address, { waitMs: 0, clock: systemClock, reporter: silentReporter, signal });
      // If the first of the node's likely addresses is wrong, an RPC call goes on to the others.
      scan.source ??= await isRestEnabled(node, network).catch(() => false) ? "rest" : "rpc";
      const { scanner, source } = scan;
      const transactions = await scanSome(scanner, { node, source }, blocks, network);
      return { transactions, coinCount: scanner.coins.size };
    });
  }

  /** Forgets a scan, and returns the coins that it left, oldest first. */
  endScan(scanId: string): FoundCoin[] {
    const scan = this.#scans.get(scanId);
    this.#scans.delete(scanId);
    return [...scan?.scanner.coins.values() ?? []];
  }

  stop(): void {
    this.#stop.abort(new BitcensusError("The question was stopped"));
  }
}

serveWorker(WORKER_NAME, () => new WalletService());

/** The thread starts at the first call. Calls take turns, so each should be short. */
export class WalletWorker implements AsyncDisposable {
  /** This is true if the node supplied the last blocks that were asked of it. */
  nodeAnswers = false;
  /** The node serves few connections, so only one is used. A node that hangs delays only the requests in this queue. */
  readonly #nodeTurns = new Queue({ atOnce: 1, waiting: 16 });
  #thread: WorkerThread<WalletService> | undefined;

  readonly call: WorkerThread<WalletService>["call"] = (method, ...argument) => {
    this.#thread ??= new WorkerThread(WORKER_URL, WORKER_NAME, () => {});
    return this.#thread.call(method, ...argument);
  };

  async scan(request: ScanRequest, signal: AbortSignal): Promise<ScanResult> {
    try {
      const found = await abortable(this.#nodeTurns.run(() => this.call("scan", request), signal), signal);
      this.nodeAnswers = true;
      return found;
    } catch (error) {
      this.nodeAnswers = false;
      throw error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#thread?.call("stop").catch(() => {});
    await this.#thread?.close();
  }
}
