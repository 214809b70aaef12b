/** Lists every figure that the index keeps. docs/architecture.md has the recipe for adding one. */
import type { AddressColumn } from "./addresses/totals.ts";
import type { BlockFigure } from "./block_figure.ts";
import type { ColumnFigure, DailyFigure, TableFigure } from "./daily_figure.ts";
import { ACTIVE_ADDRESSES } from "./flows/active_addresses.ts";
import { BYTES } from "./flows/bytes.ts";
import { COIN_DAYS } from "./flows/coin_days.ts";
import { FEE_RATES } from "./flows/fee_rates.ts";
import { FEES } from "./flows/fees.ts";
import { INPUTS_AND_OUTPUTS } from "./flows/inputs_and_outputs.ts";
import { MOVED } from "./flows/moved.ts";
import { NEW_ADDRESSES } from "./flows/new_addresses.ts";
import { OP_RETURN } from "./flows/op_return.ts";
import { SEGWIT } from "./flows/segwit.ts";
import { SPENT_AGES } from "./flows/spent_ages.ts";
import { TRANSACTIONS } from "./flows/transactions.ts";
import { WEIGHT } from "./flows/weight.ts";
import { BLOCK_COUNT } from "./mining/block_count.ts";
import { DIFFICULTY } from "./mining/difficulty.ts";
import { POOLS } from "./mining/pools.ts";
import { SUBSIDY } from "./mining/subsidy.ts";
import { VERSION_BITS } from "./mining/version_bits.ts";
import { WORK } from "./mining/work.ts";
import { AGES } from "./stocks/ages.ts";
import { BANDS } from "./stocks/bands.ts";
import { EXPOSED } from "./stocks/exposed.ts";
import { FUNDED_ADDRESSES } from "./stocks/funded_addresses.ts";
import { SCRIPTS } from "./stocks/scripts.ts";
import { SUPPLY } from "./stocks/supply.ts";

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
  INPUTS_AND_OUTPUTS,
  MOVED,
  SUBSIDY,
  SEGWIT,
  WEIGHT,
  OP_RETURN,
  COIN_DAYS,
  WORK,
  DIFFICULTY,
  EXPOSED,
];

export const TABLE_FIGURES: readonly TableFigure[] = [BANDS, SCRIPTS, AGES, SPENT_AGES, FEE_RATES];

export const BLOCK_FIGURES: readonly BlockFigure[] = [POOLS, VERSION_BITS];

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
