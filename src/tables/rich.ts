import { AGE_COLUMNS } from "../figures/stocks/ages.ts";
import { BAND_COLUMNS } from "../figures/stocks/bands.ts";
import { SCRIPT_COLUMNS } from "../figures/stocks/scripts.ts";
import { declareTable } from "../store/declaration.ts";

const SNAPSHOT_COLUMNS = {
  snapshot_height: { type: "int" },
  snapshot_time: { type: "time", about: "when that block was mined" },
} as const;

export const CHAIN_STATS = declareTable({
  name: "chain_stats",
  about: "One row: the totals of the rich list's snapshot.",
  publication: "replaced",
  key: ["id"],
  columns: {
    block_hash: { type: "text", hidden: true },
    id: { type: "int" },
    funded_addresses: { type: "bigint" },
    supply_sat: { type: "bigint", nullable: true, clickhouse: "Int64" },
    raw_blocks_bytes: { type: "bigint", nullable: true, about: "the size of the node's blk files at `raw_height`" },
    raw_height: { type: "int", nullable: true },
    ...SNAPSHOT_COLUMNS,
  },
});

export const RICH_LIST = declareTable({
  name: "rich_list",
  about: "The `--top` largest balances.",
  publication: "replaced",
  committedBy: CHAIN_STATS,
  key: ["rank"],
  columns: {
    rank: { type: "int", about: "ties rank by address" },
    address: { type: "text" },
    balance_sat: { type: "bigint" },
    utxo_count: { type: "int" },
    first_seen: { type: "date", nullable: true, about: "the day, in UTC, of the oldest coin that it still holds" },
    ...SNAPSHOT_COLUMNS,
  },
});

export const RICH_DISTRIBUTION = declareTable({
  name: "rich_distribution",
  about: "Addresses and their balance, by size. Empty buckets are left out.",
  publication: "replaced",
  committedBy: CHAIN_STATS,
  key: ["bucket"],
  columns: {
    ...BAND_COLUMNS,
    ...SNAPSHOT_COLUMNS,
  },
});

export const RICH_TABLES = [RICH_LIST, RICH_DISTRIBUTION, CHAIN_STATS];

const RUN_COLUMNS = {
  height: { type: "int" },
  day: { type: "date", about: "the UTC date of that block's median time" },
} as const;

export const RICH_RUNS = declareTable({
  name: "rich_runs",
  about: "The totals of each snapshot that was published. A later one of the same height replaces it.",
  publication: "appended",
  key: ["height"],
  columns: {
    ...RUN_COLUMNS,
    block_hash: { type: "text" },
    supply_sat: { type: "bigint" },
    coins: { type: "bigint" },
    funded_addresses: { type: "bigint" },
  },
});

const APPENDED_BY_RUN = { publication: "appended", committedBy: RICH_RUNS } as const;

export const RICH_RUN_BANDS = declareTable({
  ...APPENDED_BY_RUN,
  name: "rich_run_bands",
  about: "Each snapshot's addresses and their balance, by size. Empty buckets are left out.",
  key: ["height", "bucket"],
  columns: { ...RUN_COLUMNS, ...BAND_COLUMNS },
});

export const RICH_RUN_SCRIPTS = declareTable({
  ...APPENDED_BY_RUN,
  name: "rich_run_scripts",
  about: "Each snapshot's coins by script type. Types with no coin are left out.",
  key: ["height", "script_type"],
  columns: {
    ...RUN_COLUMNS,
    ...SCRIPT_COLUMNS,
    reused_sat: { type: "bigint", nullable: true, about: "null: a snapshot does not tell which addresses have spent" },
  },
});

export const RICH_RUN_AGES = declareTable({
  ...APPENDED_BY_RUN,
  name: "rich_run_ages",
  about: "Each snapshot's coins by whole days since their block's day. Ages with no coin are left out.",
  key: ["height", "min_age_days"],
  columns: { ...RUN_COLUMNS, ...AGE_COLUMNS },
});

/** `RICH_RUNS` comes last, because its row commits the other tables' rows. */
export const RICH_RUN_TABLES = [RICH_RUN_BANDS, RICH_RUN_SCRIPTS, RICH_RUN_AGES, RICH_RUNS];
