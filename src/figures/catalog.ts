/** The lists of figures. docs/architecture.md has the recipe for adding one. */
import type { AddressColumn } from "./addresses/totals.ts";
import type { ColumnFigure, DailyFigure, TableFigure } from "./daily_figure.ts";
import { ACTIVE_ADDRESSES } from "./days/active_addresses.ts";
import { AGES } from "./days/ages.ts";
import { BANDS } from "./days/bands.ts";
import { BLOCK_COUNT } from "./days/blocks.ts";
import { BYTES } from "./days/bytes.ts";
import { FEES } from "./days/fees.ts";
import { FUNDED_ADDRESSES } from "./days/funded_addresses.ts";
import { NEW_ADDRESSES } from "./days/new_addresses.ts";
import { SCRIPTS } from "./days/scripts.ts";
import { SUPPLY } from "./days/supply.ts";
import { TRANSACTIONS } from "./days/transactions.ts";

/** In the order of their columns in `chain_days`, so a new one goes last. */
export const COLUMN_FIGURES: readonly ColumnFigure[] = [
  BLOCK_COUNT,
  TRANSACTIONS,
  BYTES,
  FEES,
  ACTIVE_ADDRESSES,
  NEW_ADDRESSES,
  SUPPLY,
  FUNDED_ADDRESSES,
];

export const TABLE_FIGURES: readonly TableFigure[] = [BANDS, SCRIPTS, AGES];

/** By name, the columns of `address_stats` beyond its totals. A new one goes last. */
export const ADDED_ADDRESS_COLUMNS: Readonly<Record<string, AddressColumn>> = {};

/** The store format that added the figure. An index that an earlier format built lacks its past, and so goes without it. */
function formatOfFigure(figure: DailyFigure): number {
  return ("table" in figure ? figure.table : Object.values(figure.columns)[0]!).since ?? 1;
}

/** The format of an index that is built now. */
export const INDEX_FORMAT: number = Math.max(
  ...[...COLUMN_FIGURES, ...TABLE_FIGURES].map(formatOfFigure),
  ...Object.values(ADDED_ADDRESS_COLUMNS).map(({ since = 1 }) => since),
);

export function dailyFiguresOf(format: number): DailyFigure[] {
  return [...COLUMN_FIGURES, ...TABLE_FIGURES].filter((figure) => formatOfFigure(figure) <= format);
}
