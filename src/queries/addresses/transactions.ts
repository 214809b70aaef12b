/** One address's transactions. Its changes say which blocks to read from the node, and what they must add up to. */
import { BitcensusError, messageOf } from "../../base/errors.ts";
import { BusyError } from "../../base/queue.ts";
import type { Address } from "../../bitcoin/address.ts";
import type { ScriptTransaction } from "../../bitcoin/script_transactions.ts";
import { changesLostError } from "../../figures/addresses/changes.ts";
import type { BlockId } from "../../node/chain_node.ts";
import type { TimedHash } from "./blocks.ts";
import type { ChangeWithBalance } from "./changes.ts";
import type { AddressContext } from "./context.ts";
import { type Cursor, cursorText, type Page, type PageQuery, parseCursor, readChanges } from "./history.ts";
import { checkLimit } from "./limits.ts";
import type { AsOf } from "./totals.ts";

const BLOCKS_PER_CALL = 10;

export interface TransactionItem {
  readonly txid: string;
  readonly height: number;
  readonly time: string;
  readonly received_sat: bigint;
  readonly sent_sat: bigint;
  /** After it. */
  readonly balance_sat: bigint;
}

export interface AddressTransactions extends AsOf, Page<TransactionItem> {
  readonly address: string;
}

/** The message may name the node's host and files. */
export class NodeNeededError extends BitcensusError {}

async function readBlocks(
  { network, worker, signal, reporter, locateNode }: AddressContext,
  all: readonly BlockId[],
  script: Uint8Array,
): Promise<ScriptTransaction[][]> {
  const found: ScriptTransaction[][] = [];
  while (found.length < all.length) {
    signal.throwIfAborted();
    const blocks = all.slice(found.length, found.length + BLOCKS_PER_CALL);
    try {
      found.push(...await worker.transactions({ address: locateNode(), network, blocks, script }, signal));
    } catch (cause) {
      if (cause instanceof BusyError || signal.aborted) throw cause;
      throw new NodeNeededError(`Listing transactions needs the node. ${messageOf(cause)}`, { cause });
    }
    reporter.progress({ phase: "transactions", done: found.length, total: all.length, unit: "blocks" });
  }
  return found;
}

/** Each change's transactions, newest first. `blocks` has the changes' blocks. */
export async function transactionsOfEach(
  context: AddressContext,
  { script }: Address,
  changes: readonly ChangeWithBalance[],
  blocks: ReadonlyMap<number, TimedHash>,
): Promise<TransactionItem[][]> {
  const ids = changes.map(({ height }) => ({ height, hash: blocks.get(height)!.hash }));
  return (await readBlocks(context, ids, script)).map((transactions, index) => {
    const change = changes[index]!, { height } = change, { time } = blocks.get(height)!;
    let [balance, received] = [change.balance, 0n];
    const inBlock = transactions.toReversed().map((each) => {
      const item = {
        txid: each.txid,
        height,
        time,
        received_sat: each.received,
        sent_sat: each.sent,
        balance_sat: balance,
      };
      balance -= each.received - each.sent;
      received += each.received;
      return item;
    });
    const addsUp = received === change.received && change.balance - balance === change.received - change.sent;
    if (!addsUp || inBlock.length !== change.txCount) throw changesLostError();
    return inBlock;
  });
}

export async function readTransactions(
  context: AddressContext,
  address: Address,
  { at, limit = Infinity, cursor }: PageQuery,
): Promise<AddressTransactions> {
  const { reader, limits } = context, start = parseCursor(cursor);
  const givenOf = ({ height }: ChangeWithBalance): number => height === start.height ? start.given : 0;
  let next: Cursor | undefined;
  const forOnePage = (changes: ChangeWithBalance[]): ChangeWithBalance[] => {
    let room = limit;
    next = undefined;
    const kept = changes.filter((change) => {
      const left = Math.max(0, change.txCount - givenOf(change)), taken = Math.min(room, left);
      if (taken < left) next ??= { height: change.height, given: givenOf(change) + taken };
      room -= taken;
      return taken > 0;
    });
    checkLimit(
      limits,
      "blocks",
      kept.length,
      "Ask for fewer transactions with --limit, and for the next with --cursor",
    );
    return kept;
  };
  const { asOf, changes, blocks } = await readChanges(
    reader,
    address.text,
    { at, start, limit: limit + 2 },
    forOnePage,
  );
  const items = (await transactionsOfEach(context, address, changes, blocks))
    .flatMap((inBlock, index) => inBlock.slice(givenOf(changes[index]!))).slice(0, limit);
  const next_cursor = next ? cursorText(start, next, changes[0]!.height, blocks) : null;
  return { address: address.text, ...asOf, items, next_cursor };
}
