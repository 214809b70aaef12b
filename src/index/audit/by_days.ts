/** Checks the daily figures against the node's own statistics and header of each block. */
import { CHAIN_BLOCKS } from "../../figures/blocks.ts";
import type { TableFigure } from "../../figures/daily_figure.ts";
import { FEE_RATES } from "../../figures/flows/fee_rates.ts";
import { SPENT_AGES } from "../../figures/flows/spent_ages.ts";
import { heightsFrom } from "../../node/chain_node.ts";
import { checkCurrent } from "../../queries/index/figures.ts";
import type { IndexView } from "../../queries/index/reader.ts";
import { ifPublished } from "../../queries/parts.ts";
import { sumOf } from "../../queries/series/items.ts";
import type { Row, Table } from "../../store/declaration.ts";
import { CHAIN_DAYS, type DayRow } from "../../tables/chain_figures.ts";
import type { Findings } from "./findings.ts";
import { figuresIfKept, type NodeAuditJob } from "./job.ts";
import { type DayStatistics, expectedBlock, expectedDay, fetchStatistics, fetchSupply } from "./node_days.ts";

/** The node takes about a tenth of a second for each full block. */
const BLOCKS_MAX = 2500;

/** Holds what the index has of one day. */
interface StoredDay {
  readonly row: DayRow;
  /** The day must begin at this height, since the day before it ends just below. */
  readonly firstHeight: number;
  readonly format: number;
  readonly blocks: readonly Row[];
  /** A table that the index does not keep is not listed. */
  readonly parts: ReadonlyMap<TableFigure, readonly Row[]>;
}

/** Picks the newest day, and random others up to `BLOCKS_MAX` blocks. */
function pickDays(days: readonly DayRow[]): DayRow[] {
  const shuffled = days.slice(0, -1).map((row) => ({ row, sortKey: Math.random() })).sort((a, b) =>
    a.sortKey - b.sortKey
  );
  let blocks = 0;
  const picked = days.slice(-1);
  for (const { row } of shuffled) {
    blocks += row.last_height - row.first_height + 1;
    if (blocks <= BLOCKS_MAX) picked.push(row);
  }
  return picked;
}

async function readDays(view: IndexView): Promise<StoredDay[]> {
  const { tables, tip: { format } } = view;
  const days = await tables.select(CHAIN_DAYS);
  const startOf = new Map(days.map(({ day }, index) => [day, (days[index - 1]?.last_height ?? 0) + 1]));
  const picked = pickDays(days);
  const heights = picked.flatMap(({ day, last_height }) => heightsFrom(startOf.get(day)!, last_height));
  const blocks = await tables.select(CHAIN_BLOCKS, { where: [["height", "in", heights]] });
  const partRows = new Map<TableFigure, Row[]>();
  for (const figure of [SPENT_AGES, FEE_RATES]) {
    if (await ifPublished(checkCurrent(view, [figure.table])) === undefined) continue;
    partRows.set(figure, await tables.select(figure.table, { where: [["day", "in", picked.map(({ day }) => day)]] }));
  }
  return picked.map((row) => {
    const firstHeight = startOf.get(row.day)!;
    return {
      row,
      firstHeight,
      format,
      blocks: blocks.filter(({ height }) => height >= firstHeight && height <= row.last_height),
      parts: new Map([...partRows].map(([figure, rows]) => [figure, rows.filter(({ day }) => day === row.day)])),
    };
  });
}

/** The node knows only what each table's parts add up to. */
function compareParts({ row, parts }: StoredDay, stats: DayStatistics, findings: Findings): void {
  const { ins, total_out, totalfee, txs, total_weight } = stats;
  const spent_sat = total_out === undefined ? undefined : total_out + totalfee!;
  const transactions = txs! - BigInt(row.last_height - row.first_height + 1);
  const expectedSums = new Map<TableFigure, Partial<Row>>([
    [SPENT_AGES, { coins: ins, spent_sat }],
    [FEE_RATES, { transactions, weight: total_weight, fees_sat: totalfee }],
  ]);
  for (const [figure, rows] of parts) {
    const sums = Object.fromEntries(figure.values.map((name) => [name, sumOf(rows, name)]));
    const { day } = row;
    findings.compareRows({ ...figure.table, key: ["day"] }, [{ day, ...sums }], [{ day, ...expectedSums.get(figure) }]);
  }
}

/** Leaves out the columns that an index of this format was built without. */
function ofFormat({ columns }: Table, row: Partial<Row>, format: number): Partial<Row> {
  return Object.fromEntries(Object.entries(row).filter(([name]) => (columns[name]!.since ?? 1) <= format));
}

export async function auditDays(job: NodeAuditJob, findings: Findings): Promise<void> {
  const picked = await figuresIfKept(job, [CHAIN_DAYS, CHAIN_BLOCKS], readDays) ?? [];
  for (const [done, stored] of picked.entries()) {
    const { row, firstHeight, format, blocks } = stored;
    job.reporter.progress({ phase: "days", done, total: picked.length, unit: "days" });
    const hashes = await job.node.hashesAt(heightsFrom(firstHeight - 1, row.last_height));
    const end = blocks.find(({ height }) => height === row.last_height);
    // The follower has yet to undo a stale block.
    if (hashes === undefined || end !== undefined && hashes.at(-1) !== end.hash) continue;
    const stats = await fetchStatistics(job, hashes.slice(1));
    if (stats === undefined) {
      job.reporter.note("The days were not checked: the node does not answer getblockstats");
      return;
    }
    const [before, ...headers] = await job.node.headers(hashes);
    const supply = await fetchSupply(job, row.last_height);
    const expected = headers.length === 0
      ? { day: row.day, first_height: firstHeight }
      : expectedDay(row.day, { before: before!, headers, stats });
    findings.compareRows(CHAIN_DAYS, [row], [ofFormat(CHAIN_DAYS, { ...expected, ...supply }, format)]);
    findings.compareRows(
      CHAIN_BLOCKS,
      blocks,
      headers.map((header) => ofFormat(CHAIN_BLOCKS, expectedBlock(header), format)),
    );
    compareParts(stored, stats, findings);
    findings.figures.days++;
    if (supply !== undefined) findings.figures.supplies++;
  }
}
