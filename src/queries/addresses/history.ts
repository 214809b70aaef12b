/** One address's changes, block by block. */
import { UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import { type IndexReader, type IndexView, readSettled } from "../../tables/index_store.ts";
import { NotPublishedError } from "../parts.ts";
import { type ChangeWithBalance, newestChanges } from "./changes.ts";
import { heightOf, knownBlocksAt } from "./blocks.ts";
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

/** A cursor is the height at which the next page starts, and how many of that block's transactions have been given. */
export function parseCursor(cursor: string | undefined): { height: number; given: number } {
  if (cursor === undefined) return { height: Infinity, given: 0 };
  const [, height, given = 0] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(cursor) ?? [];
  if (height === undefined) throw new UsageError(`cursor must be one that an earlier page gave, not ${quoted(cursor)}`);
  return { height: Number(height), given: Number(given) };
}

export async function readIndex<T>(
  reader: IndexReader,
  work: (view: IndexView) => Promise<T>,
  command: string,
): Promise<T> {
  const result = await readSettled(reader, work);
  if (result === undefined) throw new NotPublishedError("index", command);
  return result;
}

/** The last `limit` changes up to the height `from`, and their blocks. `choose` may keep fewer. */
export function readChanges(
  reader: IndexReader,
  address: string,
  { at, from, limit }: { at: Moment | undefined; from: number; limit: number },
  choose = (changes: ChangeWithBalance[]): ChangeWithBalance[] => changes,
): Promise<{ asOf: AsOf; changes: ChangeWithBalance[]; blocks: Awaited<ReturnType<typeof knownBlocksAt>> }> {
  return readIndex(reader, async (view) => {
    const height = await heightOf(view, at), [totals] = await currentRows(reader.description, view, [address]);
    const changes = choose(await newestChanges(view, totals!, { height: Math.min(height, from), limit }));
    const blocks = await knownBlocksAt(view, [height, ...changes.map((change) => change.height)]);
    return { asOf: asOf(view, height, blocks), changes, blocks };
  }, "index --full --history");
}

export async function readHistory(reader: IndexReader, address: string, query: PageQuery): Promise<AddressHistory> {
  const { at, limit = Infinity } = query, from = parseCursor(query.cursor).height;
  const { asOf, changes, blocks } = await readChanges(reader, address, { at, from, limit: limit + 1 });
  const items = changes.slice(0, limit).map(({ height, received, sent, balance, txCount }) => ({
    height,
    time: blocks.get(height)!.time,
    received_sat: received,
    sent_sat: sent,
    balance_sat: balance,
    tx_count: txCount,
  }));
  return { address, ...asOf, items, next_cursor: changes[limit]?.height.toString() ?? null };
}
