/** The series that can be asked for, and what each means. */
import { UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import type { Table } from "../store/declaration.ts";
import { DIMENSIONS, NODES_DAY_TOTALS, NODES_DAYS } from "../tables/census_past.ts";
import { CHAIN_DAY_AGES, CHAIN_DAY_BANDS, CHAIN_DAY_SCRIPTS, CHAIN_DAYS } from "../tables/chain_figures.ts";
import { RICH_RUN_AGES, RICH_RUN_BANDS, RICH_RUN_SCRIPTS, RICH_RUNS } from "../tables/rich.ts";
import { CHURN, CONCENTRATION } from "./nodes/day_totals.ts";

export interface SeriesName {
  readonly name: string;
  readonly definition: string;
}

export interface SeriesSource extends SeriesName {
  /** It has a row for each day, or for each snapshot. */
  readonly totals: Table;
  /** The columns of `totals` that are shown, unless there is a `parts` table. */
  readonly columns: readonly string[];
  /** It divides each day's, or snapshot's, coins or addresses. */
  readonly parts?: Table;
}

/** These add up over a step. */
export const FLOWS: readonly string[] = ["blocks", "transactions", "bytes", "fees_sat", "new_addresses"];
/** An address that is active on two days is one address, so a longer step has only the mean of its days. */
export const DISTINCT = "active_addresses";
const STOCKS = ["supply_sat", "coins", "funded_addresses"];
const DAY_COLUMNS = [...FLOWS, DISTINCT, ...STOCKS];

const SERIES: readonly SeriesSource[] = [
  ...DAY_COLUMNS.map((name) => ({
    name,
    definition: (CHAIN_DAYS as Table).columns[name]!.about!,
    totals: CHAIN_DAYS,
    columns: [name],
  })),
  { name: CHAIN_DAYS.name, definition: "all of the above together", totals: CHAIN_DAYS, columns: DAY_COLUMNS },
  ...([
    [CHAIN_DAY_BANDS, "addresses and their balance by size, and at that size or more"],
    [CHAIN_DAY_SCRIPTS, "unspent coins by script type, and the part at addresses that have spent before"],
    [CHAIN_DAY_AGES, "unspent coins by age in days, and at that age or more"],
  ] as const).map(([parts, definition]) => ({ name: parts.name, definition, totals: CHAIN_DAYS, columns: [], parts })),
  {
    name: RICH_RUNS.name,
    definition: "supply, coins and funded addresses at each rich-list's snapshot",
    totals: RICH_RUNS,
    columns: STOCKS,
  },
  ...([[RICH_RUN_BANDS, "addresses by size"], [RICH_RUN_SCRIPTS, "coins by script type"], [
    RICH_RUN_AGES,
    "coins by age",
  ]] as const)
    .map(([parts, what]) => ({
      name: parts.name,
      definition: `${what}, at each rich-list's snapshot`,
      totals: RICH_RUNS,
      columns: [],
      parts,
    })),
  {
    name: NODES_DAYS.name,
    definition: `reachable nodes by one or two of: ${DIMENSIONS.join(", ")}`,
    totals: NODES_DAYS,
    columns: [],
  },
  {
    name: CHURN,
    definition: "nodes that joined and left, summed over the runs",
    totals: NODES_DAY_TOTALS,
    columns: [],
  },
  {
    name: CONCENTRATION,
    definition: "how few ASNs, and how few countries, hold over half of the nodes",
    totals: NODES_DAY_TOTALS,
    columns: [],
  },
];

export const SERIES_NAMES: readonly SeriesName[] = SERIES.map(({ name, definition }) => ({ name, definition }));

export function seriesNamed(name: string): SeriesSource {
  const found = SERIES.find((each) => each.name === name);
  if (found !== undefined) return found;
  throw new UsageError(`There is no series ${quoted(name)}. There are: ${SERIES.map((each) => each.name).join(", ")}`);
}
