/** Reads a series of the coins, from the index's daily tables or the rich list's snapshots. */
import { CHAIN_BLOCKS } from "../../figures/blocks.ts";
import type { Row } from "../../store/declaration.ts";
import type { Condition } from "../../store/query.ts";
import type { View } from "../../store/view.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import { type IndexedBlock, indexedBlockOf, readFigures } from "../index/figures.ts";
import type { IndexView } from "../index/reader.ts";
import { anchorAt, checkAnchor, type Cursor } from "../paging.ts";
import { emptiedTableError, NotPublishedError } from "../parts.ts";
import { readStaleHashes } from "../stale_blocks.ts";
import type { StoreReader } from "../store_reader.ts";
import { itemsOf, type StepRows } from "./items.ts";
import { type SeriesColumn, seriesNamed, type SeriesSource } from "./list.ts";
import { groupByStep, periodFrom } from "./periods.ts";
import type { SeriesPage, SeriesRange } from "./steps.ts";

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
  const figures = parts ? ["supply_sat", parts.total] : shown.map(({ name }) => name);
  return view.select(totals, { columns: ["day", ...own, ...figures] });
}

/** `headOf` gives the fields that each of a step's items starts with, from its last row and whether it is complete. */
async function pageOfTotals(
  view: View,
  source: SeriesSource,
  { all, range }: { all: readonly Row[]; range: SeriesRange },
  headOf: (lastRow: Row, complete: boolean) => Row,
): Promise<SeriesPage> {
  const { first, last, step, limit, pageItems } = range;
  const count = Math.min(limit, Math.ceil(pageItems / (source.parts?.parts.length ?? 1)));
  const steps = groupByStep(all.filter(({ day }) => day! >= first && day! <= last), step);
  const groups = steps.slice(0, count).map(({ rows, ...period }): StepRows => {
    const complete = first <= period.first && period.last <= last && period.last < all.at(-1)!.day!;
    return { rows, head: { period: period.first, ...headOf(rows.at(-1)!, complete) } };
  });
  return { items: await itemsOf(view, source, groups, step), nextDate: steps[count]?.first ?? null };
}

/** The days must follow one another by height, up to the indexed block. */
function checkDaysAreContiguous(days: readonly Row[], height: number): void {
  const linked = days.every((row, index) => row.first_height === (days[index - 1]?.last_height as number ?? 0) + 1);
  if (!linked || (days.at(-1)?.last_height ?? 0) !== height) throw emptiedTableError(CHAIN_DAYS.name, "index --full");
}

async function indexPage(
  view: IndexView,
  source: SeriesSource,
  range: SeriesRange,
  cursor: Cursor | undefined,
): Promise<IndexSeriesPage> {
  const { tables, tip } = view;
  const { built = [], unbuilt } = Object.groupBy(
    source.columns,
    ({ since = 1 }) => since > tip.format ? "unbuilt" : "built",
  );
  const all = await readTotals(tables, source, ["first_height", "last_height"], built);
  checkDaysAreContiguous(all, tip.height);
  await checkAnchor(tables, cursor);
  let lastHeight = 0;
  const page = await pageOfTotals(tables, source, { all, range }, (lastRow, complete) => {
    lastHeight = lastRow.last_height as number;
    return { height: lastHeight, complete };
  });
  const anchor = page.nextDate === null ? undefined : await anchorAt(tables, lastHeight);
  if (page.nextDate !== null && anchor === undefined) throw emptiedTableError(CHAIN_BLOCKS.name, "index --full");
  const lacking = unbuilt?.map(({ name }) => name).join(", ");
  const note = lacking && `This index was built without ${lacking}. Run: bitcensus index --full`;
  return { ...page, note, block: indexedBlockOf(view), anchor };
}

const tablesOf = ({ totals, parts }: SeriesSource): SeriesSource["totals"][] =>
  parts ? [totals, parts.table] : [totals];

export function readIndexSeries(
  { index }: StoreReader,
  source: SeriesSource,
  range: SeriesRange,
  cursor: Cursor | undefined,
): Promise<IndexSeriesPage> {
  return readFigures(index, tablesOf(source), (view) => indexPage(view, source, range, cursor));
}

export async function readSnapshotSeries(
  { tables }: StoreReader,
  source: SeriesSource,
  range: SeriesRange,
): Promise<SeriesPage> {
  const stale = await readStaleHashes(tables);
  return await tables.read(tablesOf(source), async (view) => {
    const runs = await readTotals(view, source, ["height", "block_hash"], source.columns);
    const all = runs.filter(({ block_hash }) => !stale.has(block_hash as string));
    if (all.length === 0) throw new NotPublishedError("kept rich list", "rich-list");
    return await pageOfTotals(view, source, { all, range }, ({ day, height }) => ({ day: day!, height: height! }));
  });
}

/** Gives the first and the last day of a series that lie between `from` and `to`, or none if it has no rows there. */
export async function readFirstAndLastDay(
  reader: StoreReader,
  { name, from, to }: { name: string; from?: string; to?: string },
): Promise<string[]> {
  const { totals } = seriesNamed(name);
  const period = periodFrom(from, to);
  const where: Condition[] = [["day", ">=", period.first], ["day", "<=", period.last]];
  const endsIn = (view: View): Promise<Row[][]> =>
    Array.fromAsync([false, true], (last) => view.select(totals, { columns: ["day"], where, last, limit: 1 }));
  const ends = totals === CHAIN_DAYS
    ? await reader.index.read(({ tables }) => endsIn(tables)) ?? []
    : await reader.tables.read([totals], endsIn);
  return ends.flat().map(({ day }) => day as string);
}
