/** What each format of `export` takes and gives, so that no table need fit in memory. */
import type { Row } from "../store/declaration.ts";

export type Pages = AsyncIterable<readonly Row[]> | Iterable<readonly Row[]>;

/** Part of an exported file. */
export interface Piece {
  readonly data: string | Uint8Array;
  readonly rows: number;
}
