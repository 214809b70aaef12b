/** Lists one address's changes, block by block. */
import type * as z from "zod";
import { parseAddress } from "../../bitcoin/address.ts";
import type { BlockId } from "../../node/chain_node.ts";
import { type IndexReader, readIndex } from "../index/reader.ts";
import { MOMENT, type Moment, momentOf } from "../moments.ts";
import { anchorOf, checkAnchor, type Cursor, cursorText, DEFAULT_PAGE_SIZE, PAGING, parseCursor } from "../paging.ts";
import { declareQuestion } from "../question.ts";
import { BIGINT, INTEGER, namedObject } from "../schemas.ts";
import { type HashAndTime, heightOf, knownBlocksAt } from "./blocks.ts";
import { type ChangeWithBalance, newestChanges } from "./changes.ts";
import { ADDRESS_USAGE, addressPageOf, type AsOf, BALANCE_AT_BLOCK, blockNote } from "./schemas.ts";
import { asOf, currentRows } from "./totals.ts";

const ITEM = namedObject("AddressChange", {
  ...BALANCE_AT_BLOCK,
  received_sat: BIGINT,
  sent_sat: BIGINT,
  tx_count: INTEGER,
});
const OUTPUT = addressPageOf("AddressHistory", ITEM);
export type AddressHistory = z.infer<typeof OUTPUT>;

export interface HistoryRequest {
  readonly at?: Moment;
  readonly limit?: number;
  readonly cursor?: string;
}

/** Makes the cursor of the page at `next`. The newest block of the first page anchors all later ones. */
export function nextCursor(current: Cursor | undefined, next: Omit<Cursor, "anchor">, newest: BlockId): string {
  return cursorText({ ...next, anchor: current?.anchor ?? anchorOf(newest) });
}

/** Reads `limit` changes from the cursor back, and their blocks. */
export function readChanges(
  index: IndexReader,
  address: string,
  { at, cursor, limit }: { at?: Moment; cursor?: Cursor; limit: number },
): Promise<{ asOf: AsOf; changes: ChangeWithBalance[]; blocks: Map<number, HashAndTime> }> {
  return readIndex(index, async (view) => {
    const height = await heightOf(view, at);
    const [totals] = await currentRows(index.description, view, [address]);
    await checkAnchor(view.tables, cursor);
    const newest = Math.min(height, cursor?.start ?? Infinity);
    const changes = await newestChanges(view, totals!, { height: newest, limit });
    const blocks = await knownBlocksAt(view, [height, ...changes.map((change) => change.height)]);
    return { asOf: asOf(view, height, blocks), changes, blocks };
  }, "index --full --history");
}

export async function readHistory(
  index: IndexReader,
  address: string,
  request: HistoryRequest,
): Promise<AddressHistory> {
  const { at, limit = Infinity } = request;
  const cursor = parseCursor(request.cursor);
  const { asOf, changes, blocks } = await readChanges(index, address, { at, cursor, limit: limit + 1 });
  const items = changes.slice(0, limit).map(({ height, received, sent, balance, txCount }) => ({
    height,
    time: blocks.get(height)!.time,
    received_sat: received,
    sent_sat: sent,
    balance_sat: balance,
    tx_count: txCount,
  }));
  const next = changes[limit];
  if (next === undefined) return { address, ...asOf, items, next_cursor: null };
  const { height } = changes[0]!;
  const first = { height, hash: blocks.get(height)!.hash };
  return { address, ...asOf, items, next_cursor: nextCursor(cursor, { start: next.height, skip: 0 }, first) };
}

export const ADDRESS_HISTORY = declareQuestion({
  summary: "an address's change in each block, newest first",
  command: { usage: ADDRESS_USAGE, examples: ["bc1q… --history --format csv"] },
  route: {
    id: "listAddressHistory",
    path: "/v1/address/{address}/history",
    group: "Addresses",
    keys: "camelCase",
    cost: "small",
    pageSize: DEFAULT_PAGE_SIZE,
  },
  input: { ...MOMENT, ...PAGING },
  output: OUTPUT,
  display: { rows: ({ items }) => items, notes: (history) => [blockNote(history)] },
  answer: async ({ index, network }, input, address: string) =>
    await readHistory(index, parseAddress(address, network).text, { ...input, at: momentOf(input) }),
});
