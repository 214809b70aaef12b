/** A figure over time, from the index's daily tables, the rich list's runs or the census's days. */
import { UsageError } from "../base/errors.ts";
import { CHAIN_BLOCKS } from "../figures/blocks.ts";
import type { Row } from "../store/declaration.ts";
import type { Condition } from "../store/query.ts";
import type { View } from "../store/view.ts";
import { NODES_CENSUS } from "../tables/census.ts";
import { NODES_DAY_GROUPS, NODES_DAY_TOTALS, NODES_DAYS, NODES_OPERATORS } from "../tables/census_past.ts";
import { CHAIN_DAYS } from "../tables/chain_figures.ts";
import { type IndexedBlock, indexedBlockOf, readFigures } from "./index/figures.ts";
import { type IndexReader, type IndexView, tipOf } from "./index/reader.ts";
import { CONCENTRATION, readDayTotals } from "./series/node_totals.ts";
import type { TrendRange } from "./nodes/steps.ts";
import { asksForPlaces, parseTrendRequest, readTrend, type TrendRequest } from "./series/node_counts.ts";
import { noteUnknownValues } from "./nodes/unknown_values.ts";
import { ANCHOR_PATTERN, anchorAt, badCursorError, checkAnchor } from "./paging.ts";
import { emptiedTableError, NotPublishedError } from "./parts.ts";
import { periodFrom, periodOf, type Step } from "./periods.ts";
import type { Published } from "./published.ts";
import { type Group, itemsOf } from "./series/items.ts";
import { type SeriesName, seriesNamed, type SeriesSource } from "./series/list.ts";
import { readStaleHashes } from "./stale_blocks.ts";
import type { StoreReader } from "./store_reader.ts";

/** The first date of the page, and for a series of the index its anchor. */
const CURSOR = new RegExp(String.raw`^(\d{4}-\d\d-\d\d)(?:-(${ANCHOR_PATTERN}))?$`);

export interface SeriesRequest extends TrendRequest {
  readonly name: string;
  /** A year, a month or a date. Both ends are included. */
  readonly from?: string;
  readonly to?: string;
  readonly step: Step;
  /** The most steps to give. */
  readonly limit?: number;
  /** Ends the page after the step that brings it to about this many items. */
  readonly pageItems?: number;
  /** An earlier page's `next_from`. */
  readonly cursor?: string;
}

/** docs/series.md explains the items' keys. A series of snapshots has no indexed block. */
export interface Series extends SeriesName, Partial<IndexedBlock> {
  readonly step: Step;
  readonly items: readonly Row[];
  /** Set if `where` has a value that no node has had, or the index was built without a figure. */
  readonly note?: string;
  /** Where to go on from, if the page is not the last. */
  readonly next_from: string | null;
}

/** The days must follow one another by height, up to the indexed block. */
function checkWhole(days: readonly Row[], height: number): void {
  const linked = days.every((row, index) => row.first_height === (days[index - 1]?.last_height as number ?? 0) + 1);
  if (!linked || (days.at(-1)?.last_height ?? 0) !== height) throw emptiedTableError(CHAIN_DAYS.name, "index --full");
}

/** A series of the census. Naming its table of runs has ClickHouse read again if a run is committed meanwhile. */
async function readNodeSeries(
  published: Published,
  { name, totals }: SeriesSource,
  request: TrendRequest,
  range: TrendRange & { pageItems: number },
): Promise<Pick<Series, "items" | "note" | "next_from">> {
  const { tables } = published.reader;
  if (totals === NODES_DAY_TOTALS) {
    const census = name === CONCENTRATION ? await published.census() : undefined;
    return await tables.read([totals], (view) => readDayTotals(view, name, range, census?.placedDay));
  }
  const parsed = parseTrendRequest(request);
  const census = asksForPlaces(parsed) ? await published.census() : undefined;
  const page = await tables.read(
    [NODES_CENSUS, NODES_DAYS, NODES_DAY_GROUPS, NODES_OPERATORS],
    (view) => readTrend(view, parsed, range, census?.placedDay),
  );
  const note = page.items.length === 0 ? await noteUnknownValues(published, parsed.filter, census?.roster) : undefined;
  return { ...page, ...note !== undefined && { note } };
}

export async function readSeries(
  published: Published,
  { name, from, to, step, limit = Infinity, pageItems = Infinity, cursor, by, where }: SeriesRequest,
): Promise<Series> {
  const source = seriesNamed(name), { definition, totals, parts, columns } = source;
  const [, resumeAt, anchor] = CURSOR.exec(cursor ?? "") ?? [];
  if (cursor !== undefined && resumeAt === undefined) throw badCursorError(cursor);
  const { first, last } = periodFrom(resumeAt ?? from, to);
  if ((by ?? where) !== undefined && totals !== NODES_DAYS) {
    throw new UsageError(`by and where go only with ${NODES_DAYS.name}`);
  }
  if (totals === NODES_DAYS || totals === NODES_DAY_TOTALS) {
    const range = { first, last, step, limit, pageItems };
    return { name, definition, step, ...await readNodeSeries(published, source, { by, where }, range) };
  }
  const reader = published.reader.tables;
  const stale = totals === CHAIN_DAYS ? undefined : await readStaleHashes(reader);
  const count = Math.min(limit, Math.ceil(pageItems / (parts?.parts.length ?? 1)));
  const work = async (view: View, index?: IndexView): Promise<Series> => {
    const block = index && indexedBlockOf(index);
    const { kept = [], unbuilt } = Object.groupBy(
      columns,
      ({ since = 1 }) => since > (index?.tip.format ?? 1) ? "unbuilt" : "kept",
    );
    const always = block ? ["day", "first_height", "last_height"] : ["day", "height", "block_hash"];
    const all = (await view.select(totals, {
      columns: [...always, ...parts ? ["supply_sat", parts.total] : kept.map(({ name }) => name)],
    })).filter(({ block_hash }) => !stale?.has(block_hash as string));
    if (block !== undefined) checkWhole(all, block.indexed_height);
    else if (all.length === 0) throw new NotPublishedError("kept rich list", "rich-list");
    const within = all.filter(({ day }) => day! >= first && day! <= last);
    const steps = [...Map.groupBy(within, ({ day }) => periodOf(day as string, step).first)];
    const groups = steps.slice(0, count).map(([period, rows]): Group => {
      const [end, lastRow] = [periodOf(period, step).last, rows.at(-1)!];
      const complete = first <= period && end <= last && end < all.at(-1)!.day!;
      return {
        rows,
        head: block
          ? { period, height: lastRow.last_height!, complete }
          : { period, day: lastRow.day!, height: lastRow.height! },
      };
    });
    let next = steps[count]?.[0] ?? null;
    if (block !== undefined) {
      await checkAnchor(view, anchor);
      if (next !== null) {
        const shown = await anchorAt(view, groups.at(-1)!.head.height as number);
        if (shown === undefined) throw emptiedTableError(CHAIN_BLOCKS.name, "index --full");
        next += `-${shown}`;
      }
    }
    return {
      name,
      definition,
      step,
      ...block,
      items: await itemsOf(view, source, groups, step),
      ...unbuilt && {
        note: `This index was built without ${unbuilt.map(({ name }) => name).join(", ")}. Run: bitcensus index --full`,
      },
      next_from: next,
    };
  };
  const tables = parts ? [totals, parts.table] : [totals];
  if (totals !== CHAIN_DAYS) return await reader.read(tables, work);
  return await readFigures(published.reader.index, tables, (view) => work(view.tables, view));
}

/** For one of the index's series, the build and the block, which decide all of its figures. */
export async function seriesVersion(index: IndexReader, name: string): Promise<string | undefined> {
  const tip = seriesNamed(name).totals === CHAIN_DAYS ? await tipOf(index) : undefined;
  return tip && `${tip.buildId} ${tip.hash}`;
}

/** The first and the last day of a series that lie between `from` and `to`. None if it has no rows there. */
export async function readEnds(
  reader: StoreReader,
  { name, from, to }: Pick<SeriesRequest, "name" | "from" | "to">,
): Promise<string[]> {
  const { totals } = seriesNamed(name), period = periodFrom(from, to);
  const where: Condition[] = [["day", ">=", period.first], ["day", "<=", period.last]];
  const endsIn = (view: View): Promise<Row[][]> =>
    Array.fromAsync([false, true], (last) => view.select(totals, { columns: ["day"], where, last, limit: 1 }));
  const ends = totals === CHAIN_DAYS
    ? await reader.index.read(({ tables }) => endsIn(tables)) ?? []
    : await reader.tables.read([totals], endsIn);
  return ends.flat().map(({ day }) => day as string);
}
