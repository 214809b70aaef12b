/** Lists the series that can be asked for, and what each means. */
import * as z from "zod";
import { UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import type { BlockFigure } from "../../figures/block_figure.ts";
import { BLOCK_FIGURES, COLUMN_FIGURES, TABLE_FIGURES } from "../../figures/catalog.ts";
import type { ColumnFigure, DayColumn, TableFigure } from "../../figures/daily_figure.ts";
import { AGES } from "../../figures/stocks/ages.ts";
import { BANDS } from "../../figures/stocks/bands.ts";
import { SCRIPTS } from "../../figures/stocks/scripts.ts";
import type { Table } from "../../store/declaration.ts";
import { DIMENSIONS, NODES_DAY_TOTALS, NODES_DAYS } from "../../tables/census_past.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import { RICH_RUN_AGES, RICH_RUN_BANDS, RICH_RUN_SCRIPTS, RICH_RUNS } from "../../tables/rich.ts";
import { NO_ANCHOR, PAGE_POSITION, pageOf, PAGING } from "../paging.ts";
import { declareQuestion } from "../question.ts";
import { listOf, namedObject } from "../schemas.ts";
import { CHURN, CONCENTRATION } from "./node_totals.ts";

export const SERIES_USAGE = "series [name]";
export const SERIES_NAME = { name: z.string(), definition: z.string() };
export type SeriesName = z.infer<z.ZodObject<typeof SERIES_NAME>>;

export interface SeriesSource extends SeriesName {
  /** This table has a row for each day, or for each snapshot. */
  readonly totals: Table;
  /** The series shows these columns of `totals`, unless it has `parts` or `blocks`. */
  readonly columns: readonly SeriesColumn[];
  /** This figure splits each day or snapshot into parts, such as bands, ages or script types. */
  readonly parts?: TableFigure;
  /** The series shows the figure's percentiles in place of its parts. */
  readonly percentiles?: true;
  /** This figure counts each step's blocks by a label. */
  readonly blocks?: BlockFigure;
}

export interface SeriesColumn extends DayColumn, Pick<ColumnFigure, "kind" | "needsHeights"> {
  readonly name: string;
}

export const DAY_COLUMNS: readonly SeriesColumn[] = COLUMN_FIGURES.flatMap(({ kind, needsHeights, columns, ratios }) =>
  Object.entries({ ...columns, ...ratios }).map(([name, column]) => ({ ...column, name, kind, needsHeights }))
);
const COLUMNS_BY_KIND = ["flow", "distinct", "stock"].flatMap((wanted) =>
  DAY_COLUMNS.filter(({ kind }) => kind === wanted)
);

const SERIES: readonly SeriesSource[] = [
  ...COLUMNS_BY_KIND.map((column) => ({
    name: column.name,
    definition: column.about,
    totals: CHAIN_DAYS,
    columns: [column, ...column.beside?.map((other) => DAY_COLUMNS.find(({ name }) => name === other)!) ?? []],
  })),
  { name: CHAIN_DAYS.name, definition: "all of the above together", totals: CHAIN_DAYS, columns: COLUMNS_BY_KIND },
  ...TABLE_FIGURES.flatMap((parts): SeriesSource[] => {
    const { table, definition, percentiles } = parts;
    const source = { name: table.name, definition, totals: CHAIN_DAYS, columns: [], parts };
    if (percentiles === undefined) return [source];
    return [source, { ...source, name: percentiles.name, definition: percentiles.definition, percentiles: true }];
  }),
  ...BLOCK_FIGURES.map((blocks) => ({
    name: blocks.name,
    definition: blocks.definition,
    totals: CHAIN_DAYS,
    columns: [],
    blocks,
  })),
  {
    name: RICH_RUNS.name,
    definition: "supply, coins and funded addresses at each rich-list's snapshot",
    totals: RICH_RUNS,
    columns: DAY_COLUMNS.filter(({ name }) => name in RICH_RUNS.columns),
  },
  ...([
    [RICH_RUN_BANDS, BANDS, "addresses by size"],
    [RICH_RUN_SCRIPTS, SCRIPTS, "coins by script type"],
    [RICH_RUN_AGES, AGES, "coins by age"],
  ] as const).map(([table, figure, what]) => ({
    name: table.name,
    definition: `${what}, at each rich-list's snapshot`,
    totals: RICH_RUNS,
    columns: [],
    parts: { ...figure, table },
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

export const SERIES_PARTS: readonly TableFigure[] = SERIES.flatMap(({ parts }) => parts ?? []);
export const SERIES_NAMES: readonly SeriesName[] = SERIES.map(({ name, definition }) => ({ name, definition }));

export function seriesNamed(name: string): SeriesSource {
  const found = SERIES.find((each) => each.name === name);
  if (found !== undefined) return found;
  throw new UsageError(`There is no series ${quoted(name)}. There are: ${SERIES.map((each) => each.name).join(", ")}`);
}

export const SERIES_LIST = declareQuestion({
  summary: "the names of the series, and their definitions",
  command: { usage: SERIES_USAGE, examples: [""] },
  route: { id: "listSeries", path: "/v1/series", group: "Rich lists and series", keys: "camelCase", cost: "small" },
  input: PAGING,
  output: namedObject("SeriesNames", { ...PAGE_POSITION, items: listOf(namedObject("SeriesName", SERIES_NAME)) }),
  display: { rows: ({ items }) => items },
  answer: (_context, input) => Promise.try(() => pageOf({ anchor: NO_ANCHOR, items: SERIES_NAMES }, input)),
});
