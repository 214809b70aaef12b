/** Charts the flows that have parts: spent coins by age, fee rates, pools and version bits. */
import { sum } from "../../base/counts.ts";
import { FEE_RATES } from "../../figures/flows/fee_rates.ts";
import { SPENT_AGES } from "../../figures/flows/spent_ages.ts";
import { POOLS } from "../../figures/mining/pools.ts";
import { VERSION_BITS } from "../../figures/mining/version_bits.ts";
import { PoolsFileError } from "../../queries/pools_file.ts";
import type { Row, Value } from "../../store/declaration.ts";
import { ageWords } from "../widgets/words.ts";
import type { ChartFigures, CoinChart, CoinSeries } from "./coin_series.ts";
import { type Amount, csvOfItems, type Point, pointsOf, type Steps } from "./points.ts";

const SPENT_AGE_LINES = [365, 730, 1825, 3650];
const LINES_MAX = 6;
const PERCENTILES = FEE_RATES.percentiles!;

async function spentAgeFigures(series: CoinSeries): Promise<ChartFigures> {
  const read = await series.read(SPENT_AGES.table.name);
  const valuesOf = (items: readonly Row[]): Amount[] =>
    SPENT_AGE_LINES.map((days) => items.find((item) => item.min_age_days === days)!.spent_or_more_sat as Amount);
  return {
    lines: SPENT_AGE_LINES.map((days) => ({ name: `${ageWords(days)} or more` })),
    points: pointsOf(read, valuesOf, true),
    unit: "bitcoins",
    csv: () => csvOfItems(read.steps.flat()),
    note: `Spent coins by whole days since their block's day, added up over each ${read.step}.`,
  };
}

/** The median comes first, since a headline quotes the first line. */
async function feeRateFigures(series: CoinSeries): Promise<ChartFigures> {
  const read = await series.read(PERCENTILES.name);
  const keys = Object.entries(PERCENTILES.keys).sort(([, a], [, b]) => Number(b === 50) - Number(a === 50));
  return {
    lines: keys.map(([, percent]) => ({ name: percent === 50 ? "Median" : `${percent}th percentile` })),
    points: pointsOf(read, ([item]) => keys.map(([key]) => item![key] as Amount), true),
    unit: "feeRate",
    note: `Defined as ${PERCENTILES.definition}; shown for each ${read.step} as a whole.`,
  };
}

/** Returns the values of `key` that have the largest shares, summed over the steps. */
function commonest(items: readonly Row[], key: string): Value[] {
  const shares = new Map<Value, number>();
  for (const item of items) shares.set(item[key]!, (shares.get(item[key]!) ?? 0) + (item.share as number));
  return [...shares].sort((a, b) => b[1] - a[1]).slice(0, LINES_MAX).map(([label]) => label);
}

/**
 * Each line has the share of the items that pass its test. A step has no item for a label that none of its blocks has,
 * so the steps are taken from `totals`.
 */
function sharePoints(totals: Steps, items: readonly Row[], tests: ((item: Row) => boolean)[]): Point[] {
  const byPeriod = Map.groupBy(items, ({ period }) => period);
  // Blocks are summed before they are divided, since shares that add up to one may fall just short of it.
  const valuesOf = ([total]: readonly Row[]): Amount[] => {
    const own = byPeriod.get(total!.period) ?? [];
    return tests.map((test) => sum(own.filter(test).map(({ blocks }) => Number(blocks))) / Number(total!.blocks));
  };
  return pointsOf(totals, valuesOf, true);
}

async function poolFigures({ published, read, totals }: CoinSeries): Promise<ChartFigures> {
  const without = (empty: string): ChartFigures => ({ lines: [], points: [], empty });
  if (published.pools.path === undefined) return without("This needs a list of pools, given with --pools-file");
  const found = await read(POOLS.name).catch((error) => error instanceof PoolsFileError ? null : Promise.reject(error));
  if (found === null) return without("The list of pools that was given with --pools-file cannot be read");
  const items = found.steps.flat();
  const labels = commonest(items, "pool");
  const isOther = ({ pool }: Row): boolean => !labels.includes(pool!);
  const lines = [
    ...labels.map((label) => ({ name: String(label), test: ({ pool }: Row) => pool === label })),
    ...items.some(isOther) ? [{ name: "Other", test: isOther }] : [],
  ];
  return {
    lines,
    points: sharePoints(totals, items, lines.map(({ test }) => test)),
    unit: "share",
    csv: () => csvOfItems(items),
    note:
      `The largest pools' shares in each ${totals.step}; the CSV has all. A pool is known by its coinbase's tag or address, which is the miner's own claim.`,
  };
}

async function versionBitFigures({ read, totals }: CoinSeries): Promise<ChartFigures> {
  const items = (await read(VERSION_BITS.name)).steps.flat();
  const labels = commonest(items.filter(({ rolled }) => !rolled), "bit");
  return {
    lines: labels.map((bit) => ({ name: `Bit ${bit}` })),
    points: labels.length === 0 ? [] : sharePoints(totals, items, labels.map((label) => ({ bit }) => bit === label)),
    unit: "share",
    empty: "No block signalled a bit in this period",
    csv: () => csvOfItems(items),
    note:
      `Defined as ${VERSION_BITS.definition}. The commonest others are shown, as shares of each ${totals.step}'s blocks.`,
  };
}

export const FLOW_CHARTS: readonly CoinChart[] = [
  { id: "spent-ages", title: "Old coins spent", subject: "holders", figuresIn: spentAgeFigures },
  { id: "fee-rates", title: "Fee rates", subject: "fees", figuresIn: feeRateFigures },
  { id: "pools", title: "Pools' shares of the blocks", subject: "mining", figuresIn: poolFigures },
  { id: "version-bits", title: "Version bits signalled", subject: "mining", figuresIn: versionBitFigures },
];
