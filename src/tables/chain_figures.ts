/** The index's tables about the whole chain. Each follows from the same blocks as `address_stats`, and commits with it. */
import { declareTable, type RowOf, type Table } from "../store/declaration.ts";

export const RANKS_SHOWN = 10_000;
export const AGE_FLOORS: readonly number[] = [0, 1, 7, 30, 90, 180, 365, 730, 1095, 1825, 2555, 3650];

const DERIVED = { publication: "by block", derived: true } as const;
const DAY = { day: { type: "date" } } as const;

export const BAND_COLUMNS = {
  bucket: { type: "int", about: "0 is 1 to 999 sat; n starts at 10^(n+2) sat, up to 12" },
  floor_sat: { type: "bigint" },
  addresses: { type: "bigint" },
  balance_sat: { type: "bigint" },
} as const;
export const SCRIPT_COLUMNS = {
  script_type: { type: "text", bytewise: true, about: "as Bitcoin Core names it" },
  coins: { type: "bigint" },
  balance_sat: { type: "bigint" },
} as const;
export const AGE_COLUMNS = {
  min_age_days: { type: "int", about: `one of ${AGE_FLOORS.join(", ")}; a row ends where the next begins` },
  coins: { type: "bigint" },
  balance_sat: { type: "bigint" },
} as const;

export const ADDRESS_RANKS = declareTable({
  ...DERIVED,
  name: "address_ranks",
  about: "The 10,000 largest balances at the indexed block.",
  key: ["rank"],
  columns: {
    rank: { type: "int", about: "ties rank by address" },
    address: { type: "text" },
    balance_sat: { type: "bigint" },
  },
});

export const ADDRESS_BANDS = declareTable({
  ...DERIVED,
  name: "address_bands",
  about: "Addresses and their balance by size, at the indexed block. Empty buckets are left out.",
  key: ["bucket"],
  columns: BAND_COLUMNS,
});

export const CHAIN_BLOCKS = declareTable({
  ...DERIVED,
  name: "chain_blocks",
  about: "Each block up to the indexed one.",
  key: ["height"],
  columns: {
    height: { type: "int" },
    hash: { type: "text" },
    time: { type: "time", about: "what its header says" },
    median_time: { type: "time", about: "the median of its time and the ten before, which never runs backwards" },
  },
});

export const CHAIN_DAYS = declareTable({
  ...DERIVED,
  name: "chain_days",
  about: "Each day that has a block, by the UTC date of its median time. The genesis block is left out.",
  key: ["day"],
  columns: {
    ...DAY,
    first_height: { type: "int" },
    last_height: { type: "int" },
    complete: { type: "boolean", about: "false until a later day has a block" },
    blocks: { type: "int", about: "blocks in the day" },
    transactions: { type: "bigint", about: "transactions in the day, without coinbases" },
    bytes: { type: "bigint", about: "the size of the day's blocks, with headers and witnesses" },
    fees_sat: { type: "bigint", about: "fees paid in the day, whether or not the miners claimed them" },
    active_addresses: {
      type: "bigint",
      about: "different addresses that were paid or spent from in the day, even for zero",
    },
    new_addresses: { type: "bigint", about: "addresses that were active for the first time" },
    supply_sat: { type: "bigint", about: "the value of all unspent coins at the day's end" },
    coins: { type: "bigint", about: "unspent coins at the day's end" },
    funded_addresses: { type: "bigint", about: "addresses with more than zero at the day's end" },
  },
});

export const CHAIN_DAY_BANDS = declareTable({
  ...DERIVED,
  name: "chain_day_bands",
  about: "Addresses and their balance by size, at each day's end. Empty buckets are left out.",
  key: ["day", "bucket"],
  columns: { ...DAY, ...BAND_COLUMNS },
});

export const CHAIN_DAY_SCRIPTS = declareTable({
  ...DERIVED,
  name: "chain_day_scripts",
  about: "Unspent coins by script type, at each day's end. Types with no coin are left out.",
  key: ["day", "script_type"],
  columns: {
    ...DAY,
    ...SCRIPT_COLUMNS,
    reused_sat: { type: "bigint", about: "the part that is at addresses which have spent more than zero before" },
  },
});

export const CHAIN_DAY_AGES = declareTable({
  ...DERIVED,
  name: "chain_day_ages",
  about: "Unspent coins by whole days since their block's day, at each day's end. Ages with no coin are left out.",
  key: ["day", "min_age_days"],
  columns: { ...DAY, ...AGE_COLUMNS },
});

/** `stopped`: another program moved the index, and the daily tables lack its blocks. */
export type HistoryStanding = "none" | "kept" | "kept without ages" | "stopped";

export const FIGURES_STATE = declareTable({
  ...DERIVED,
  name: "address_index_state",
  about:
    "One row: the block that the ranks, bands, blocks and days hold for, and what the follower needs to move them on.",
  key: ["id"],
  columns: {
    id: { type: "int" },
    block_hash: { type: "text" },
    history: { type: "text" },
    time_lead: { type: "uint32", about: "no block's time is more seconds than this ahead of its median time" },
    state: { type: "text" },
  },
});

export type DayRow = RowOf<typeof CHAIN_DAYS>;

/** Every index has these. */
export const TIP_TABLES: readonly Table[] = [ADDRESS_RANKS, ADDRESS_BANDS, CHAIN_BLOCKS];
/** An index that was built with `--history` has these. */
export const DAY_TABLES: readonly Table[] = [CHAIN_DAYS, CHAIN_DAY_BANDS, CHAIN_DAY_SCRIPTS, CHAIN_DAY_AGES];
export const FIGURE_TABLES: readonly Table[] = [...TIP_TABLES, ...DAY_TABLES, FIGURES_STATE];
