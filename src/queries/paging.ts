/** Paging that holds to one run or block, though a newer one is published meanwhile. */
import { BitcensusError, UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import { CHAIN_BLOCKS } from "../figures/blocks.ts";
import type { BlockId } from "../node/chain_node.ts";
import type { View } from "../store/view.ts";

const KEPT = 4;

/** What the cursor pages through has been replaced. */
export class CursorExpiredError extends BitcensusError {
  constructor() {
    super("The results that this cursor pages through have been replaced. Start again without it");
  }
}

export function badCursorError(cursor: string): UsageError {
  return new UsageError(`cursor must be one that an earlier page gave, not ${quoted(cursor)}`);
}

/** How a cursor names a block. A hash's first digits are zeros, so these are its last. */
export const shortHash = (hash: string): string => hash.slice(-12);

/** The end of a cursor over the index: the newest block that the earlier pages drew on. */
export function anchorOf({ height, hash }: BlockId): string {
  return `${height}-${shortHash(hash)}`;
}
export const ANCHOR_PATTERN = String.raw`\d{1,9}-[\da-f]{12}`;

/** Undefined if the index has no block at that height. */
export async function anchorAt(view: View, height: number): Promise<string | undefined> {
  const [block] = await view.select(CHAIN_BLOCKS, { where: [["height", "=", height]] });
  return block && anchorOf(block);
}

/** Throws if a reorg has replaced the anchor's block, since the next page would then be of another chain. */
export async function checkAnchor(view: View, anchor: string | undefined): Promise<void> {
  if (anchor !== undefined && await anchorAt(view, parseInt(anchor)) !== anchor) throw new CursorExpiredError();
}

export interface Position {
  /** Names the run or the block. */
  readonly id: string;
  readonly offset: number;
}

export function positionOf(cursor: string): Position {
  const [, id, offset] = /^([\da-f]{1,16})-(\d{1,9})$/.exec(cursor) ?? [];
  if (id === undefined) throw badCursorError(cursor);
  return { id, offset: Number(offset) };
}

export function nextCursorOf({ id, offset }: Position, limit: number, total: number): string | null {
  return offset + limit < total ? `${id}-${offset + limit}` : null;
}

/** The last few results that were paged through, by their ids. */
export class RecentResults<Result> {
  readonly #results = new Map<string, Result>();
  readonly #idOf: (result: Result) => string;
  readonly #count: number;

  constructor(idOf: (result: Result) => string, count = KEPT) {
    this.#idOf = idOf;
    this.#count = count;
  }

  /** `read` gives the current result, or if it can, the one that has the cursor's id. */
  async at(
    { cursor, offset }: { cursor?: string; offset?: number },
    read: (id: string | undefined) => Promise<Result>,
  ): Promise<Position & { result: Result }> {
    if (cursor !== undefined && offset !== undefined) throw new UsageError("Give cursor or offset, not both");
    const wanted = cursor === undefined ? undefined : positionOf(cursor);
    const result = (wanted && this.#results.get(wanted.id)) ?? await read(wanted?.id), id = this.#idOf(result);
    if (wanted !== undefined && wanted.id !== id) throw new CursorExpiredError();
    this.#results.delete(id);
    this.#results.set(id, result);
    if (this.#results.size > this.#count) this.#results.delete(this.#results.keys().next().value!);
    return { id, offset: wanted?.offset ?? offset ?? 0, result };
  }
}

/** The values of `sort` for these columns. A minus reverses the order. */
export const sortChoices = (columns: readonly string[]): string[] => columns.flatMap((name) => [name, `-${name}`]);

/** Rows that tie keep their order, and unknown values come last either way. */
export function sortedBy<Row extends object>(rows: readonly Row[], sort: string | undefined): readonly Row[] {
  if (sort === undefined) return rows;
  const [column, sign] = [sort.replace("-", "") as keyof Row, sort.startsWith("-") ? -1 : 1];
  return rows.toSorted(({ [column]: a }, { [column]: b }) =>
    a === b ? 0 : a === null ? 1 : b === null ? -1 : a! < b! ? -sign : sign
  );
}
