/**
 * Declares the index's tables about the whole chain. They cover the same blocks as `address_stats`, and commit with it.
 */
import { ADDRESS_CHANGES } from "../figures/addresses/changes.ts";
import { CHAIN_BLOCKS } from "../figures/blocks.ts";
import { COLUMN_FIGURES, TABLE_FIGURES } from "../figures/catalog.ts";
import { DAY_COLUMN, DERIVED } from "../figures/daily_figure.ts";
import { ADDRESS_BANDS } from "../figures/stocks/bands.ts";
import { ADDRESS_RANK_MONTHS } from "../figures/rank_months.ts";
import { ADDRESS_RANKS, ADDRESS_RANKS_SPARE } from "../figures/ranks.ts";
import { declareTable, type RowOf, type Table } from "../store/declaration.ts";
import { ADDRESS_STATS } from "./address_index.ts";

export const CHAIN_DAYS = declareTable({
  ...DERIVED,
  name: "chain_days",
  about: "Each day that has a block, by the UTC date of its median time. The genesis block is left out.",
  key: ["day"],
  columns: {
    ...DAY_COLUMN,
    first_height: { type: "int" },
    last_height: { type: "int" },
    complete: { type: "boolean", about: "false until a later day has a block" },
    ...Object.fromEntries(COLUMN_FIGURES.flatMap(({ columns }) => Object.entries(columns))),
  },
});

/**
 * Says whether the index keeps history. `stopped` means that another program applied blocks which the daily tables
 * lack.
 */
export type HistoryStatus = "none" | "kept" | "kept without ages" | "stopped";

export const FIGURES_STATE = declareTable({
  ...DERIVED,
  name: "address_index_state",
  about: "One row: the block that the ranks, bands, blocks and days hold for.",
  key: ["id"],
  columns: {
    id: { type: "int" },
    block_hash: { type: "text" },
    history: { type: "text" },
    time_lead: { type: "uint32", about: "no block's time is more seconds than this ahead of its median time" },
    state: { type: "text", about: "the follower's own notes, as JSON" },
  },
});

/** An index that is `kept without ages` lacks these. */
export const TABLES_NEEDING_HEIGHTS: readonly Table[] = TABLE_FIGURES.filter(({ needsHeights }) => needsHeights)
  .map(({ table }) => table);

export type DayRow = RowOf<typeof CHAIN_DAYS>;

/** Every index publishes these. */
export const BASIC_FIGURE_TABLES: readonly Table[] = [ADDRESS_RANKS, ADDRESS_BANDS, CHAIN_BLOCKS];
/** An index that was built with `--history` publishes these too. */
export const DAILY_FIGURE_TABLES: readonly Table[] = [
  CHAIN_DAYS,
  ...TABLE_FIGURES.map(({ table }) => table),
  ADDRESS_RANK_MONTHS,
];

/** These two lists also include the tables that only the jobs themselves read. */
export const INDEX_TABLES: readonly Table[] = [
  ADDRESS_STATS,
  ...BASIC_FIGURE_TABLES,
  ADDRESS_RANKS_SPARE,
  FIGURES_STATE,
];
export const HISTORY_TABLES: readonly Table[] = [
  ADDRESS_CHANGES,
  ...DAILY_FIGURE_TABLES,
  ...TABLE_FIGURES.flatMap(({ ageing }) => ageing?.table ?? []),
];
