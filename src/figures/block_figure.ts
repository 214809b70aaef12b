/** Defines a figure that counts blocks by a label, such as their pool. It is worked out from `chain_blocks` when asked. */
import type { PoolList } from "../bitcoin/pools.ts";
import type { Column, Row, RowOf } from "../store/declaration.ts";
import type { CHAIN_BLOCKS } from "./blocks.ts";

export type Label = string | number;
type BlockRow = RowOf<typeof CHAIN_BLOCKS>;

export interface BlockFigure {
  readonly name: string;
  readonly definition: string;
  /** This store format added the columns that the figure reads. */
  readonly since: number;
  /** The first of these columns is null only if the row is damaged. */
  readonly reads: readonly (keyof BlockRow)[];
  /** Declares the keys that `describe` gives. */
  readonly keys: Readonly<Record<string, Column>>;
  /** A series says this if the blocks that were asked about have no label. */
  readonly noLabels?: string;
  /** The figure needs the user's list of pools. */
  readonly usesPools?: true;
  labelsOf(block: BlockRow, pools: PoolList | undefined): readonly Label[];
  describe(label: Label): Row;
}
