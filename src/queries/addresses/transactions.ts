/**
 * Lists one address's transactions. Its changes say which blocks to read from the node, and what they must add up to.
 */
import * as z from "zod";
import { BitcensusError, messageOf, UsageError } from "../../base/errors.ts";
import { BusyError } from "../../base/queue.ts";
import { grouped } from "../../base/text.ts";
import { type Address, parseAddress } from "../../bitcoin/address.ts";
import type { ScriptTransaction } from "../../bitcoin/script_transactions.ts";
import { changesLostError } from "../../figures/addresses/changes.ts";
import type { BlockId } from "../../node/chain_node.ts";
import type { QuestionContext } from "../context.ts";
import { SERVER_LIMITS } from "../limits.ts";
import { MOMENT, momentOf } from "../moments.ts";
import { type Cursor, PAGING, parseCursor } from "../paging.ts";
import { declareQuestion } from "../question.ts";
import { BIGINT, namedObject } from "../schemas.ts";
import type { HashAndTime } from "./blocks.ts";
import type { ChangeWithBalance } from "./changes.ts";
import { type HistoryRequest, nextCursor, readChanges } from "./history.ts";
import { ADDRESS_USAGE, addressPageOf, BALANCE_AT_BLOCK, blockNote } from "./schemas.ts";

const BLOCKS_PER_CALL = 10;

const ITEM = namedObject("AddressTransaction", {
  txid: z.string(),
  ...BALANCE_AT_BLOCK,
  received_sat: BIGINT,
  sent_sat: BIGINT,
});
const OUTPUT = addressPageOf("AddressTransactions", ITEM);
export type TransactionItem = z.infer<typeof ITEM>;
export type AddressTransactions = z.infer<typeof OUTPUT>;

/** The node could not supply the blocks. The message may name its host and files, so a server must not send it on. */
export class NodeNeededError extends BitcensusError {}

async function readBlocks(
  { network, worker, signal, reporter, locateNode }: QuestionContext,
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

/** Reads the transactions behind each change from the node, newest first. `blocks` must hold the changes' blocks. */
export async function transactionsByChange(
  context: QuestionContext,
  { script }: Address,
  changes: readonly ChangeWithBalance[],
  blocks: ReadonlyMap<number, HashAndTime>,
): Promise<TransactionItem[][]> {
  const ids = changes.map(({ height }) => ({ height, hash: blocks.get(height)!.hash }));
  return (await readBlocks(context, ids, script)).map((transactions, index) => {
    const change = changes[index]!;
    const { height } = change;
    const { time } = blocks.get(height)!;
    let balance = change.balance;
    let received = 0n;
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
  context: QuestionContext,
  address: Address,
  request: HistoryRequest,
): Promise<AddressTransactions> {
  const { at, limit = Infinity } = request;
  const blocksMax = context.limits.blocks;
  const cursor = parseCursor(request.cursor);
  const skippedIn = ({ height }: ChangeWithBalance): number => height === cursor?.start ? cursor.skip : 0;
  let next: Omit<Cursor, "anchor"> | undefined;
  const forOnePage = (changes: ChangeWithBalance[]): ChangeWithBalance[] => {
    let room = limit;
    next = undefined;
    const kept = changes.filter((change) => {
      const left = Math.max(0, change.txCount - skippedIn(change));
      const taken = Math.min(room, left);
      if (taken < left) next ??= { start: change.height, skip: skippedIn(change) + taken };
      room -= taken;
      return taken > 0;
    });
    if (kept.length <= blocksMax) return kept;
    throw new UsageError(
      `That takes too many blocks, and the limit is ${grouped(blocksMax)}. ` +
        "Ask for fewer transactions with --limit, and for the next with --cursor",
    );
  };
  // One more change shows whether a page follows, and another makes up for a block that the cursor has used up.
  const wanted = { at, cursor, limit: Math.min(limit, blocksMax) + 2 };
  const { asOf, changes, blocks } = await readChanges(context.index, address.text, wanted, forOnePage);
  const items = (await transactionsByChange(context, address, changes, blocks))
    .flatMap((inBlock, index) => inBlock.slice(skippedIn(changes[index]!))).slice(0, limit);
  const next_cursor = next ? nextCursor(cursor, next, changes[0]!.height, blocks) : null;
  return { address: address.text, ...asOf, items, next_cursor };
}

export const ADDRESS_TRANSACTIONS = declareQuestion({
  summary: "an address's confirmed transactions, newest first, from the node's blocks",
  command: { usage: ADDRESS_USAGE, examples: ["bc1q… --transactions --limit 50"] },
  route: {
    id: "listAddressTransactions",
    path: "/v1/address/{address}/transactions",
    group: "Addresses",
    keys: "camelCase",
    cost: "small",
    // Each transaction may be in a block of its own.
    pageSize: { default: 25, max: SERVER_LIMITS.blocks },
  },
  isSlow: true,
  input: { ...MOMENT, ...PAGING },
  output: OUTPUT,
  display: { rows: ({ items }) => items, notes: (transactions) => [blockNote(transactions)] },
  answer: async (context, input, address: string) =>
    await readTransactions(context, parseAddress(address, context.network), { ...input, at: momentOf(input) }),
});
