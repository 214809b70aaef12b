/** Lists every figure that the index keeps. docs/architecture.md has the recipe for adding one. */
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

/** This is the order of the columns in `chain_days`, so a new figure goes last. */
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

/** Lists the columns of `address_stats` beyond its totals. A new column goes last. */
export const ADDED_ADDRESS_COLUMNS: Readonly<Record<string, AddressColumn>> = {};

/** Returns the store format that added the figure. An index built in an earlier format goes without that figure. */
function formatOfFigure(figure: DailyFigure): number {
  return ("table" in figure ? figure.table : Object.values(figure.columns)[0]!).since ?? 1;
}

/** A new build writes this format. */
export const INDEX_FORMAT: number = Math.max(
  ...[...COLUMN_FIGURES, ...TABLE_FIGURES].map(formatOfFigure),
  ...Object.values(ADDED_ADDRESS_COLUMNS).map(({ since = 1 }) => since),
);

export function dailyFiguresOf(format: number): DailyFigure[] {
  return [...COLUMN_FIGURES, ...TABLE_FIGURES].filter((figure) => formatOfFigure(figure) <= format);
}
