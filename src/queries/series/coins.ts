/** Reads a series of the coins, from the index's daily tables or the rich list's snapshots. */
import { CHAIN_BLOCKS } from "../../figures/blocks.ts";
import type { Row } from "../../store/declaration.ts";
import type { Condition } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import {
  checkBuiltWith,
  type FiguresState,
  type IndexedBlock,
  indexedBlockOf,
  readFigures,
  REBUILD_WITH_HEIGHTS,
} from "../index/figures.ts";
import type { IndexView } from "../index/reader.ts";
import { anchorAt, checkAnchor, type Cursor } from "../paging.ts";
import { emptiedTableError, NotPublishedError } from "../parts.ts";
import type { Published } from "../published.ts";
import { readStaleHashes } from "../stale_blocks.ts";
import type { StoreReader } from "../store_reader.ts";
import { readBlockItems } from "./block_items.ts";
import { totalsItem } from "./items.ts";
import { type SeriesColumn, seriesNamed, type SeriesSource } from "./list.ts";
import { readPartItems, wantedParts } from "./part_items.ts";
import { readPercentileItems } from "./percentile_items.ts";
import { groupByStep, periodFrom } from "./periods.ts";
import type { SeriesPage, SeriesRange, StepRows } from "./steps.ts";
import type { ItemCondition } from "./where.ts";

/** A step of mainnet has about this many pools, or version bits. */
const LABELS_PER_STEP = 20;

export interface CoinSeriesRequest extends SeriesRange {
  /** The caller applies these conditions. A page holds more steps if they ask for only some of a figure's parts. */
  readonly conditions: readonly ItemCondition[];
}

export interface IndexSeriesPage extends SeriesPage {
  readonly block: IndexedBlock;
  /** Names the last block that the page drew on, if another page follows. */
  readonly anchor: string | undefined;
}

function readTotals(
  view: View,
  { totals, parts }: SeriesSource,
  own: string[],
  shown: readonly SeriesColumn[],
): Promise<Row[]> {
  const stored = shown.filter(({ compute }) => compute === undefined).map(({ name }) => name);
  const figures = parts ? [parts.total, parts.share.whole ?? []].flat() : stored;
  return view.select(totals, { columns: ["day", ...own, ...figures] });
}

function itemsPerStep({ parts, percentiles, blocks }: SeriesSource, { conditions }: CoinSeriesRequest): number {
  if (blocks !== undefined) return LABELS_PER_STEP;
  return parts === undefined || percentiles ? 1 : wantedParts(parts, conditions).length;
}

/** `headOf` gives the fields that each of a step's items starts with, from its last row and whether it is complete. */
function pageOfSteps(
  source: SeriesSource,
  { all, request }: { all: readonly Row[]; request: CoinSeriesRequest },
  headOf: (lastRow: Row, complete: boolean) => Row,
): { steps: StepRows[]; nextDate: string | null } {
  const { first, last, step, limit, pageItems } = request;
  const count = Math.min(limit, Math.ceil(pageItems / itemsPerStep(source, request)));
  const periods = groupByStep(all.filter(({ day }) => day! >= first && day! <= last), step);
  const steps = periods.slice(0, count).map(({ rows, first: start, last: end }): StepRows => {
    const complete = first <= start && end <= last && end < all.at(-1)!.day!;
    return { rows, head: { period: start, ...headOf(rows.at(-1)!, complete) } };
  });
  return { steps, nextDate: periods[count]?.first ?? null };
}

async function readItems(
  view: View,
  source: SeriesSource,
  { steps, request }: { steps: readonly StepRows[]; request: CoinSeriesRequest },
): Promise<Row[]> {
  const { parts, percentiles, columns } = source;
  if (parts === undefined || steps.length === 0) return steps.map((step) => totalsItem(step, columns, request.step));
  if (percentiles) return await readPercentileItems(view, parts, steps);
  return await readPartItems(view, source, { steps, wanted: wantedParts(parts, request.conditions) });
}

/** The days must follow one another by height, up to the indexed block. */
function checkDaysAreContiguous(days: readonly Row[], height: number): void {
  const linked = days.every((row, index) => row.first_height === (days[index - 1]?.last_height as number ?? 0) + 1);
  if (!linked || (days.at(-1)?.last_height ?? 0) !== height) throw emptiedTableError(CHAIN_DAYS.name, "index --full");
}

/** Reads the steps of a page from `chain_days`. If the index lacks some of the columns, the note names the rebuild. */
async function readIndexSteps(
  view: IndexView,
  { history }: FiguresState,
  { source, request, cursor }: { source: SeriesSource; request: CoinSeriesRequest; cursor: Cursor | undefined },
): Promise<Omit<IndexSeriesPage, "items"> & { steps: StepRows[] }> {
  const { tables, tip } = view;
  const lacksHeights = ({ needsHeights }: SeriesColumn): boolean => needsHeights === true && history !== "kept";
  const { built = [], unbuilt } = Object.groupBy(
    source.columns,
    (column) => (column.since ?? 1) > tip.format || lacksHeights(column) ? "unbuilt" : "built",
  );
  const all = await readTotals(tables, source, ["first_height", "last_height"], built);
  checkDaysAreContiguous(all, tip.height);
  await checkAnchor(tables, cursor);
  const headOf = ({ last_height }: Row, complete: boolean): Row => ({ height: last_height!, complete });
  const { steps, nextDate } = pageOfSteps(source, { all, request }, headOf);
  const anchor = nextDate === null ? undefined : await anchorAt(tables, steps.at(-1)!.head.height as number);
  if (nextDate !== null && anchor === undefined) throw emptiedTableError(CHAIN_BLOCKS.name, "index --full");
  const command = unbuilt?.some(lacksHeights) ? REBUILD_WITH_HEIGHTS : "index --full";
  const note = unbuilt &&
    `This index was built without ${unbuilt.map(({ name }) => name).join(", ")}. Run: bitcensus ${command}`;
  return { steps, nextDate, note, block: indexedBlockOf(view), anchor };
}

const tablesOf = ({ totals, parts }: SeriesSource): SeriesSource["totals"][] =>
  parts ? [totals, parts.table] : [totals];

export async function readIndexSeries(
  published: Published,
  source: SeriesSource,
  request: CoinSeriesRequest,
  cursor: Cursor | undefined,
): Promise<IndexSeriesPage> {
  const { blocks: figure } = source;
  const pools = figure?.usesPools && await published.pools.open();
  const { counted, ...page } = await readFigures(published.reader.index, tablesOf(source), async (view, state) => {
    const { steps, ...rest } = await readIndexSteps(view, state, { source, request, cursor });
    if (figure === undefined) {
      return { ...rest, items: await readItems(view.tables, source, { steps, request }), counted: undefined };
    }
    checkBuiltWith(view, figure);
    const found = await readBlockItems(view, figure, { steps, pools, earlier: published.countedDays.get(figure) });
    const hasNoLabels = steps.length > 0 && found.items.length === 0 && cursor === undefined && rest.nextDate === null;
    return { ...rest, ...found, note: hasNoLabels ? figure.noLabels : undefined };
  });
  // ClickHouse knows only at the end of a read that all its rows were of one block, so the counts are kept only now.
  if (counted !== undefined) published.countedDays.set(figure!, counted);
  return page;
}

export async function readSnapshotSeries(
  { tables }: StoreReader,
  source: SeriesSource,
  request: CoinSeriesRequest,
): Promise<SeriesPage> {
  const stale = await readStaleHashes(tables);
  return await tables.read(tablesOf(source), async (view) => {
    const runs = await readTotals(view, source, ["height", "block_hash"], source.columns);
    const all = runs.filter(({ block_hash }) => !stale.has(block_hash as string));
    if (all.length === 0) throw new NotPublishedError("kept rich list", "rich-list");
    const headOf = ({ day, height }: Row): Row => ({ day: day!, height: height! });
    const { steps, nextDate } = pageOfSteps(source, { all, request }, headOf);
    return { items: await readItems(view, source, { steps, request }), nextDate };
  });
}

/**
 * Gives the first and the last day of a series that lie between `from` and `to`, and that had ended by the block at
 * `height`. Gives none if it has no rows there.
 */
export async function readFirstAndLastDay(
  reader: StoreReader,
  { name, from, to, height }: { name: string; from?: string; to?: string; height?: number },
): Promise<string[]> {
  const { totals } = seriesNamed(name);
  const period = periodFrom(from, to);
  const where: Condition[] = [["day", ">=", period.first], ["day", "<=", period.last]];
  if (height !== undefined) where.push([totals === CHAIN_DAYS ? "last_height" : "height", "<=", height]);
  const endsIn = (view: View): Promise<Row[][]> =>
    Array.fromAsync([false, true], (last) => view.select(totals, { columns: ["day"], where, last, limit: 1 }));
  const ends = totals === CHAIN_DAYS
    ? await reader.index.read(({ tables }) => endsIn(tables)) ?? []
    : await reader.tables.read([totals], endsIn);
  return ends.flat().map(({ day }) => day as string);
}
