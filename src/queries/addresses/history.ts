/** One address's changes, block by block. */
import { type IndexReader, readIndex } from "../index/reader.ts";
import { ANCHOR_PATTERN, anchorOf, badCursorError, checkAnchor } from "../paging.ts";
import { type ChangeWithBalance, newestChanges } from "./changes.ts";
import { heightOf, knownBlocksAt, type TimedHash } from "./blocks.ts";
import type { Moment } from "../moments.ts";
import { type AsOf, asOf, currentRows } from "./totals.ts";

export interface PageQuery {
  readonly at?: Moment;
  /** Without one, there is one page. */
  readonly limit?: number;
  readonly cursor?: string;
}

/** The items are newest first. */
export interface Page<Item> {
  readonly items: readonly Item[];
  /** Null on the last page. */
  readonly next_cursor: string | null;
}

export interface HistoryItem {
  readonly height: number;
  readonly time: string;
  readonly received_sat: bigint;
  readonly sent_sat: bigint;
  /** After the block. */
  readonly balance_sat: bigint;
  readonly tx_count: number;
}

export interface AddressHistory extends AsOf, Page<HistoryItem> {
  readonly address: string;
}

export interface Cursor {
  /** Where the page starts. */
  readonly height: number;
  /** How many of that block's transactions have been given. */
  readonly given: number;
  /** Undefined on the first page. */
  readonly anchor?: string;
}

const CURSOR = new RegExp(String.raw`^(\d{1,9})-(\d{1,9})-(${ANCHOR_PATTERN})$`);

export function parseCursor(cursor: string | undefined): Cursor {
  if (cursor === undefined) return { height: Infinity, given: 0 };
  const [, height, given, anchor] = CURSOR.exec(cursor) ?? [];
  if (height === undefined) throw badCursorError(cursor);
  return { height: Number(height), given: Number(given), anchor };
}

/** The cursor for `next`, after a page that began at `start` and whose first item is of block `newest`. */
export function cursorText(
  start: Cursor,
  next: { height: number; given?: number },
  newest: number,
  blocks: ReadonlyMap<number, TimedHash>,
): string {
  const anchor = start.anchor ?? anchorOf({ height: newest, hash: blocks.get(newest)!.hash });
  return `${next.height}-${next.given ?? 0}-${anchor}`;
}

/** The last `limit` changes from `start` back, and their blocks. `choose` may keep fewer. */
export function readChanges(
  reader: IndexReader,
  address: string,
  { at, start, limit }: { at: Moment | undefined; start: Cursor; limit: number },
  choose = (changes: ChangeWithBalance[]): ChangeWithBalance[] => changes,
): Promise<{ asOf: AsOf; changes: ChangeWithBalance[]; blocks: Awaited<ReturnType<typeof knownBlocksAt>> }> {
  return readIndex(reader, async (view) => {
    const height = await heightOf(view, at), [totals] = await currentRows(reader.description, view, [address]);
    await checkAnchor(view.tables, start.anchor);
    const changes = choose(await newestChanges(view, totals!, { height: Math.min(height, start.height), limit }));
    const blocks = await knownBlocksAt(view, [height, ...changes.map((change) => change.height)]);
    return { asOf: asOf(view, height, blocks), changes, blocks };
  }, "index --full --history");
}

export async function readHistory(reader: IndexReader, address: string, query: PageQuery): Promise<AddressHistory> {
  const { at, limit = Infinity } = query, start = parseCursor(query.cursor);
  const { asOf, changes, blocks } = await readChanges(reader, address, { at, start, limit: limit + 1 });
  const items = changes.slice(0, limit).map(({ height, received, sent, balance, txCount }) => ({
    height,
    time: blocks.get(height)!.time,
    received_sat: received,
    sent_sat: sent,
    balance_sat: balance,
    tx_count: txCount,
  }));
  const next = changes[limit];
  return { address, ...asOf, items, next_cursor: next ? cursorText(start, next, changes[0]!.height, blocks) : null };
}
