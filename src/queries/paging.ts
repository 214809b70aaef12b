/** Keeps all the pages of a list on one run or block, even if a newer one is published meanwhile. */
import * as z from "zod";
import { BitcensusError, UsageError } from "../base/errors.ts";
import { integer, text } from "../base/options.ts";
import { quoted } from "../base/text.ts";
import { CHAIN_BLOCKS } from "../figures/blocks.ts";
import type { BlockId } from "../node/chain_node.ts";
import type { View } from "../store/view.ts";
import { INTEGER } from "./schemas.ts";

export const PAGING = {
  limit: integer("list at most this many", { min: 1 }),
  cursor: text("text", "go on from the end of the page that gave this cursor, with the same other options"),
};
/** A list whose length is known can also be entered at any offset. */
export const PAGING_WITH_OFFSET = { ...PAGING, offset: integer("start after this many") };
export const DEFAULT_PAGE_SIZE = { default: 100, max: 1000 };

export const NEXT_CURSOR = { next_cursor: z.string().nullable().describe("null on the last page") };
export const PAGE_POSITION = {
  total: INTEGER.describe("the length of the whole list"),
  limit: INTEGER.nullable(),
  offset: INTEGER,
  ...NEXT_CURSOR,
};

export interface PageRequest {
  /** Without a limit, the page holds all the rest. */
  readonly limit?: number;
  readonly cursor?: string;
  readonly offset?: number;
}

/** A cursor says where a page begins. Every list's cursor has this one form. */
export interface Cursor {
  /** The page begins at this height or day. A list that is ordered by neither uses 0. */
  readonly start: number;
  /** Earlier pages have already given this many items from `start` on. */
  readonly skip: number;
  /** Names the block or the run that the earlier pages were of, as a height or a time, a dash, and hex digits. */
  readonly anchor: string;
}

/** A list uses this anchor if no block or run can change the pages that were already given. */
export const NO_ANCHOR = "0-0";

export class CursorExpiredError extends BitcensusError {
  constructor() {
    super("The results that this cursor pages through have been replaced. Start again without it");
  }
}

export function cursorText({ start, skip, anchor }: Cursor): string {
  return `${start}-${skip}-${anchor}`;
}

export function parseCursor(cursor: string | undefined): Cursor | undefined {
  if (cursor === undefined) return undefined;
  const [, start, skip, anchor] = /^(\d{1,9})-(\d{1,9})-(\d{1,15}-[\da-f]{1,12})$/.exec(cursor) ?? [];
  if (anchor === undefined) throw new UsageError(`cursor must be one that an earlier page gave, not ${quoted(cursor)}`);
  return { start: Number(start), skip: Number(skip), anchor };
}

/** A block hash starts with zeros, so the anchor takes its last digits. */
export function anchorOf({ height, hash }: BlockId): string {
  return `${height}-${hash.slice(-12)}`;
}

/** Returns undefined if the index has no block at that height. */
export async function anchorAt(view: View, height: number): Promise<string | undefined> {
  if (height >= 2 ** 31) return undefined;
  const [block] = await view.select(CHAIN_BLOCKS, { where: [["height", "=", height]] });
  return block && anchorOf(block);
}

/** Throws if a reorg has replaced the cursor's block, since the next page would then be of another chain. */
export async function checkAnchor(view: View, cursor: Cursor | undefined): Promise<void> {
  if (cursor === undefined) return;
  if (await anchorAt(view, parseInt(cursor.anchor)) !== cursor.anchor) throw new CursorExpiredError();
}

/** Holds a whole list as of the run or block that its anchor names. */
export interface AnchoredList<Item = unknown> {
  readonly anchor: string;
  readonly items: readonly Item[];
}

export function pageOf<Item>(
  { anchor, items }: AnchoredList<Item>,
  request: PageRequest,
): z.infer<z.ZodObject<typeof PAGE_POSITION>> & { items: Item[] } {
  const cursor = parseCursor(request.cursor);
  if (cursor !== undefined && request.offset !== undefined) throw new UsageError("Give cursor or offset, not both");
  if (cursor !== undefined && cursor.anchor !== anchor) throw new CursorExpiredError();
  const offset = cursor?.skip ?? request.offset ?? 0;
  const end = offset + (request.limit ?? Infinity);
  return {
    total: items.length,
    limit: request.limit ?? null,
    offset,
    items: items.slice(offset, end),
    next_cursor: end < items.length ? cursorText({ start: 0, skip: end, anchor }) : null,
  };
}
