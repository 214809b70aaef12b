/** Counts the blocks of each step of a series by a label, such as their pool. */
import type { PoolList } from "../../bitcoin/pools.ts";
import type { BlockFigure, Label } from "../../figures/block_figure.ts";
import { CHAIN_BLOCKS } from "../../figures/blocks.ts";
import type { Row } from "../../store/declaration.ts";
import type { IndexView } from "../index/reader.ts";
import { anchorAt, anchorOf } from "../paging.ts";
import { emptiedTableError } from "../parts.ts";
import type { StepRows } from "./steps.ts";

type Counts = ReadonlyMap<Label, number>;

/** A server keeps this between requests, because counting all of mainnet's blocks takes seconds. */
export interface CountedDays {
  /** The counts hold as long as this block is on the chain, and the list of pools is the same. */
  readonly anchor: string;
  readonly pools: PoolList | undefined;
  /** Maps the first height of each day that is over to its counts. */
  readonly days: ReadonlyMap<number, Counts>;
}

const firstHeightOf = (day: Row): number => day.first_height as number;
const lastHeightOf = (day: Row): number => day.last_height as number;

/** `days` are consecutive rows of `chain_days`. */
async function countDays(
  { tables }: IndexView,
  figure: BlockFigure,
  { days, pools }: { days: readonly Row[]; pools: PoolList | undefined },
): Promise<Map<number, Counts>> {
  const counted = new Map<number, Map<Label, number>>();
  if (days.length === 0) return counted;
  const lastHeight = lastHeightOf(days.at(-1)!);
  let height = firstHeightOf(days[0]!);
  let counts!: Map<Label, number>;
  const where = [["height", ">=", height], ["height", "<=", lastHeight]] as const;
  for await (const page of tables.pages(CHAIN_BLOCKS, { columns: figure.reads, where })) {
    for (const block of page) {
      if (block[figure.reads[0]!] === null) throw emptiedTableError(CHAIN_BLOCKS.name, "index --full");
      if (height === days[counted.size]?.first_height) counts = counted.getOrInsert(height, new Map());
      for (const label of figure.labelsOf(block, pools)) counts.set(label, (counts.get(label) ?? 0) + 1);
      height++;
    }
  }
  if (height !== lastHeight + 1) throw emptiedTableError(CHAIN_BLOCKS.name, "index --full");
  return counted;
}

/** A label that no block of the step has gets no item. The commonest label comes first. */
function itemsOf(figure: BlockFigure, { rows, head }: StepRows, days: ReadonlyMap<number, Counts>): Row[] {
  const sums = new Map<Label, number>();
  for (const day of rows) {
    for (const [label, count] of days.get(firstHeightOf(day))!) sums.set(label, (sums.get(label) ?? 0) + count);
  }
  const total = lastHeightOf(rows.at(-1)!) - firstHeightOf(rows[0]!) + 1;
  return [...sums].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1)).map(([label, count]) =>
    Object.assign({}, head, figure.describe(label), { blocks: BigInt(count), total, share: count / total })
  );
}

/** Also returns what the next call should be given as `earlier`. */
export async function readBlockItems(
  view: IndexView,
  figure: BlockFigure,
  { steps, pools, earlier }: {
    steps: readonly StepRows[];
    pools: PoolList | undefined;
    earlier: CountedDays | undefined;
  },
): Promise<{ items: Row[]; counted: CountedDays }> {
  const isUsable = earlier !== undefined && earlier.pools === pools &&
    await anchorAt(view.tables, parseInt(earlier.anchor)) === earlier.anchor;
  const days = new Map(isUsable ? earlier.days : []);
  const wanted = steps.flatMap(({ rows }) => rows);
  const isMissing = (day: Row): boolean => !days.has(firstHeightOf(day));
  const missing = wanted.slice(wanted.findIndex(isMissing), wanted.findLastIndex(isMissing) + 1);
  for (const [first, counts] of await countDays(view, figure, { days: missing, pools })) days.set(first, counts);
  const items = steps.flatMap((step) => itemsOf(figure, step, days));
  for (const day of wanted.slice(-1)) if (lastHeightOf(day) === view.tip.height) days.delete(firstHeightOf(day));
  return { items, counted: { anchor: anchorOf(view.tip), pools, days } };
}
