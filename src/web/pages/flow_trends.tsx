/** Charts the flows that have parts: spent coins by age, fee rates, pools and version bits. */
import type { Child } from "hono/jsx";
import { FEE_RATES } from "../../figures/flows/fee_rates.ts";
import { SPENT_AGES } from "../../figures/flows/spent_ages.ts";
import { POOLS } from "../../figures/mining/pools.ts";
import { VERSION_BITS } from "../../figures/mining/version_bits.ts";
import { PoolsFileError } from "../../queries/pools_file.ts";
import type { Row, Value } from "../../store/declaration.ts";
import { Card } from "../widgets/cards.tsx";
import { Chart, type Point } from "../widgets/chart.tsx";
import { drawSection } from "../widgets/notices.tsx";
import { type Amount, csvOfItems, pointsOf, type Steps } from "../widgets/series.ts";
import type { Visit } from "../widgets/visit.ts";
import { ageWords } from "../widgets/words.ts";

const SPENT_AGE_LINES = [365, 730, 1825, 3650];
const LINES_MAX = 6;
const PERCENTILES = FEE_RATES.percentiles!;
const POOLS_CARD = { id: POOLS.name, title: "Pools' shares of the blocks", wide: true };

function spentAgeChart(read: Steps): Child {
  const valuesOf = (items: readonly Row[]): Amount[] =>
    SPENT_AGE_LINES.map((days) => items.find((item) => item.min_age_days === days)!.spent_or_more_sat as Amount);
  return (
    <Chart
      id="spent-ages"
      title="Coins spent after"
      wide
      unit="bitcoins"
      lines={SPENT_AGE_LINES.map((days) => ({ name: `${ageWords(days)} or more` }))}
      points={pointsOf(read, valuesOf, true)}
      csv={() => csvOfItems(read.steps.flat())}
      note={`Spent coins by whole days since their block's day, added up over each ${read.step}.`}
    />
  );
}

function feeRateChart(read: Steps): Child {
  const keys = Object.entries(PERCENTILES.keys);
  return (
    <Chart
      id="fee-rates"
      title="Fee rates"
      wide
      unit="feeRate"
      lines={keys.map(([, percent]) => ({ name: `${percent}th percentile` }))}
      points={pointsOf(read, ([item]) => keys.map(([key]) => item![key] as Amount), true)}
      note={`Defined as ${PERCENTILES.definition}; shown for each ${read.step} as a whole.`}
    />
  );
}

/** Returns the values of `key` that have the largest shares, summed over the steps. */
function commonest(items: readonly Row[], key: string): Value[] {
  const shares = new Map<Value, number>();
  for (const item of items) shares.set(item[key]!, (shares.get(item[key]!) ?? 0) + (item.share as number));
  return [...shares].sort((a, b) => b[1] - a[1]).slice(0, LINES_MAX).map(([label]) => label);
}

/** A step has no item for a label that none of its blocks has, so the steps are taken from `totals`. */
function sharePoints(totals: Steps, items: readonly Row[], { key, labels }: { key: string; labels: Value[] }): Point[] {
  const byPeriod = Map.groupBy(items, ({ period }) => period);
  const valuesOf = ([total]: readonly Row[]): Amount[] =>
    labels.map((label) => byPeriod.get(total!.period)?.find((item) => item[key] === label)?.share as Amount ?? 0);
  return pointsOf(totals, valuesOf, true);
}

function poolChart(read: Steps, totals: Steps): Child {
  const items = read.steps.flat();
  const labels = commonest(items, "pool");
  return (
    <Chart
      {...POOLS_CARD}
      unit="share"
      lines={labels.map((name) => ({ name: String(name) }))}
      points={sharePoints(totals, items, { key: "pool", labels })}
      csv={() => csvOfItems(items)}
      note={`The largest pools' shares in each ${read.step}; the CSV has all. A pool is known by its coinbase's tag or address, which is the miner's own claim.`}
    />
  );
}

function versionBitChart(read: Steps, totals: Steps): Child {
  const items = read.steps.flat();
  const labels = commonest(items.filter(({ rolled }) => !rolled), "bit");
  const card = {
    id: "version-bits",
    title: "Version bits that are signalled",
    wide: true,
    csv: items.length === 0 ? undefined : () => csvOfItems(items),
    note:
      `Defined as ${VERSION_BITS.definition}. The commonest others are shown, as shares of each ${read.step}'s blocks.`,
  };
  if (labels.length === 0) {
    return (
      <Card {...card}>
        <p class="empty">No block signalled a bit in this period.</p>
      </Card>
    );
  }
  const lines = labels.map((bit) => ({ name: `Bit ${bit}` }));
  return <Chart {...card} unit="share" lines={lines} points={sharePoints(totals, items, { key: "bit", labels })} />;
}

/** `totals` are the steps of `chain_days`, and `read` gives those of another series for the same period. */
export async function flowCharts(visit: Visit, totals: Steps, read: (name: string) => Promise<Steps>): Promise<Child> {
  const withoutPools = (text: string): Child => (
    <Card {...POOLS_CARD}>
      <p class="empty">{text}</p>
    </Card>
  );
  const pools = async (): Promise<Child> => {
    if (visit.published.pools.path === undefined) {
      return withoutPools("This needs a list of pools, given with --pools-file.");
    }
    try {
      return poolChart(await read(POOLS.name), totals);
    } catch (error) {
      if (!(error instanceof PoolsFileError)) throw error;
      return withoutPools("The list of pools that was given with --pools-file cannot be read.");
    }
  };
  return [
    await drawSection(visit, "index", async () => spentAgeChart(await read(SPENT_AGES.table.name))),
    await drawSection(visit, "index", async () => feeRateChart(await read(PERCENTILES.name))),
    await drawSection(visit, "index", pools),
    await drawSection(visit, "index", async () => versionBitChart(await read(VERSION_BITS.name), totals)),
  ];
}
