/** Reads a figure over time, from the index's daily tables, the rich list's snapshots or the census's days. */
import * as z from "zod";
import { dateOfDay, dayOfDate } from "../../base/days.ts";
import { UsageError } from "../../base/errors.ts";
import { commaSeparated, type Values } from "../../base/options.ts";
import { NODES_CENSUS } from "../../tables/census.ts";
import { NODES_DAY_GROUPS, NODES_DAY_TOTALS, NODES_DAYS, NODES_OPERATORS } from "../../tables/census_past.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import { tipOf } from "../index/reader.ts";
import { UNKNOWN_VALUE_NOTE } from "../nodes/schemas.ts";
import { noteUnknownValues } from "../nodes/unknown_values.ts";
import { cursorText, NEXT_CURSOR, NO_ANCHOR, PAGING, parseCursor } from "../paging.ts";
import type { Published } from "../published.ts";
import { declareQuestion } from "../question.ts";
import { INTEGER, listOf, namedObject } from "../schemas.ts";
import { type IndexSeriesPage, readIndexSeries, readSnapshotSeries } from "./coins.ts";
import { SERIES_ITEM } from "./item_schema.ts";
import { SERIES_NAME, SERIES_USAGE, seriesNamed } from "./list.ts";
import { asksForPlaces, parseTrendRequest, readTrend } from "./node_counts.ts";
import { CONCENTRATION, readDayTotals } from "./node_totals.ts";
import { PERIOD, periodFrom, STEP, STEPS } from "./periods.ts";
import type { SeriesPage, SeriesRange } from "./steps.ts";
import { type ItemCondition, keepMatching, parseWhere } from "./where.ts";

const STEPS_PER_PAGE = 10_000;
/** A cursor's day is capped at this, so that a made-up one is refused as a date and does not overflow. */
const LAST_DAY = 1_000_000;

const INPUT = {
  ...PERIOD,
  step: { ...STEP, fallback: "day" as const },
  where: commaSeparated(
    "key=value",
    "keep only such items, such as floor_btc=1, complete=true or, for nodes_days, client=Knots",
  ),
  by: commaSeparated("dimensions", "for nodes_days: one or two, such as client_version,country (default: network)"),
  ...PAGING,
  limit: { ...PAGING.limit, help: "give at most this many steps" },
};
const OUTPUT = namedObject("Series", {
  ...SERIES_NAME,
  step: z.enum(STEPS),
  indexed_height: INTEGER.optional().describe("only a series of the index has this block"),
  indexed_hash: z.string().optional(),
  items: listOf(SERIES_ITEM),
  note: UNKNOWN_VALUE_NOTE,
  ...NEXT_CURSOR,
});
export type Series = z.infer<typeof OUTPUT>;
export type SeriesRequest = Partial<Values<typeof INPUT>> & { readonly name: string };

/** The read names `nodes_census` so that ClickHouse repeats it if a run is committed meanwhile. */
async function readNodeCounts(
  published: Published,
  range: SeriesRange,
  { by, conditions }: { by: string | undefined; conditions: readonly ItemCondition[] },
): Promise<SeriesPage> {
  const request = parseTrendRequest(by, conditions);
  const census = asksForPlaces(request) ? await published.census() : undefined;
  const page = await published.reader.tables.read(
    [NODES_CENSUS, NODES_DAYS, NODES_DAY_GROUPS, NODES_OPERATORS],
    (view) => readTrend(view, request, range, census?.recountedDay),
  );
  if (page.items.length > 0) return page;
  return { ...page, note: await noteUnknownValues(published, request.filter, census?.roster) };
}

async function readNodeTotals(published: Published, name: string, range: SeriesRange): Promise<SeriesPage> {
  const census = name === CONCENTRATION ? await published.census() : undefined;
  return await published.reader.tables.read(
    [NODES_DAY_TOTALS],
    (view) => readDayTotals(view, name, range, census?.recountedDay),
  );
}

export async function readSeries(published: Published, request: SeriesRequest, pageItems = Infinity): Promise<Series> {
  const { name, step = "day", limit = Infinity, by } = request;
  const source = seriesNamed(name);
  const { definition, totals } = source;
  if (by !== undefined && totals !== NODES_DAYS) throw new UsageError(`by goes only with ${NODES_DAYS.name}`);
  const cursor = parseCursor(request.cursor);
  const from = cursor === undefined ? request.from : dateOfDay(Math.min(LAST_DAY, cursor.start));
  const range = { ...periodFrom(from, request.to), step, limit, pageItems };
  // A condition on a dimension chooses the nodes that are counted, and any other chooses among the items.
  const { onNodes = [], onItems = [] } = Object.groupBy(
    parseWhere(request.where),
    ([key]) => totals === NODES_DAYS && key !== "complete" ? "onNodes" : "onItems",
  );
  const ofCoins = { ...range, conditions: onItems };
  let page: SeriesPage & Partial<IndexSeriesPage>;
  if (totals === CHAIN_DAYS) page = await readIndexSeries(published, source, ofCoins, cursor);
  else if (totals === NODES_DAYS) page = await readNodeCounts(published, range, { by, conditions: onNodes });
  else if (totals === NODES_DAY_TOTALS) page = await readNodeTotals(published, name, range);
  else page = await readSnapshotSeries(published.reader, source, ofCoins);

  const { block, nextDate, anchor = NO_ANCHOR } = page;
  const { items, note: noMatch } = keepMatching(page.items, onItems);
  // Another page may have what this one lacks.
  const isWholeSeries = cursor === undefined && nextDate === null;
  const note = page.note ?? (isWholeSeries ? noMatch : undefined);
  const next_cursor = nextDate && cursorText({ start: dayOfDate(nextDate), skip: 0, anchor });
  return { name, definition, step, ...block, items, ...note !== undefined && { note }, next_cursor };
}

export const SERIES = declareQuestion({
  summary: "one figure over time",
  command: {
    usage: SERIES_USAGE,
    examples: [
      "supply_sat --step year",
      "chain_day_bands --step year --where floor_btc=1",
      "chain_day_spent_ages --step year --where min_age_days=1825",
      "pools --step month --pools-file pools-v2.json",
      "nodes_days --by client_version --where client=Knots",
    ],
  },
  route: {
    id: "getSeries",
    path: "/v1/series/{name}",
    group: "Rich lists and series",
    keys: "camelCase",
    cost: "large",
    pageSize: { default: STEPS_PER_PAGE, max: STEPS_PER_PAGE },
  },
  usesGeo: true,
  usesPools: true,
  input: INPUT,
  output: OUTPUT,
  display: {
    rows: ({ items }) => items,
    notes: ({ items, note, next_cursor }) => [
      note ??
        (items.length === 0 && next_cursor === null
          ? "Nothing that was asked for was measured between those dates"
          : undefined),
    ],
  },
  answer: ({ published, limits }, input, name: string) => readSeries(published, { ...input, name }, limits.seriesItems),
  // The build, the block and the list of pools decide every figure of the index.
  async version({ index, published }, name) {
    const tip = seriesNamed(name).totals === CHAIN_DAYS ? await tipOf(index) : undefined;
    return tip && `${tip.buildId} ${tip.hash} ${published.pools.version()}`;
  },
});
