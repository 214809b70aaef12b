/** Each format of `export` takes pages of rows and yields pieces of a file, so that no table need fit in memory. */
import type { Row } from "../../store/declaration.ts";

export type Pages = AsyncIterable<readonly Row[]> | Iterable<readonly Row[]>;

export interface Piece {
  readonly data: string | Uint8Array;
  readonly rows: number;
}
