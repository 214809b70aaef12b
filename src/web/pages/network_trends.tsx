/** Charts the census over time. */
import type { Child } from "hono/jsx";
import { grouped } from "../../base/text.ts";
import { PEER_NETWORKS } from "../../bitcoin/p2p/endpoint.ts";
import type { CensusTables, Run } from "../../queries/census_tables.ts";
import { ifPublished } from "../../queries/parts.ts";
import { type Facet, nameOf } from "../../queries/nodes/names.ts";
import { rosterIndexOf } from "../../queries/nodes/roster_index.ts";
import { stepsOf } from "../../queries/series/steps.ts";
import { readTopValues } from "../../queries/series/node_counts.ts";
import { periodFrom, type Step } from "../../queries/series/periods.ts";
import type { LatestCensus } from "../../queries/published.ts";
import type { Dimension } from "../../tables/census_past.ts";
import { Chart } from "../widgets/chart.tsx";
import { GeoCredit } from "../widgets/notices.tsx";
import { chartStep, type Range, RangeForm, withGaps } from "../widgets/range.tsx";
import type { Markup, Query, Visit } from "../widgets/visit.ts";

const LINES = 5;
const TRENDS: readonly (readonly [Dimension, words: string])[] = [
  ["client", "client"],
  ["client_version", "version"],
  ["country", "country"],
  ["asn", "operator"],
  ["chain", "chain"],
];

export const filterFor = (facet: Facet, value: string): Query => ({
  [facet === "client_version" ? "version" : facet]: value,
});

/** This chart is drawn from the runs themselves, because every store has those. */
export async function historyChart(
  visit: Visit,
  { run }: CensusTables,
  range: Range,
): Promise<{ chart: Markup; step: Step }> {
  const { first, last } = periodFrom(range.from, range.to);
  const days = await visit.published.dayRuns();
  const step = chartStep(range, days.map(({ day }) => day).filter((day) => day >= first && day <= last));
  const shown = stepsOf(days, { first, last, step }).map(({ shown }) => shown);
  const runs = shown.map(({ run }) => run);
  const lines = [
    ...PEER_NETWORKS.map((network) => ({
      name: nameOf("network", network),
      filter: { network },
      valueIn: ({ summary }: Run) => summary.by_network?.[network]?.reachable ?? null,
    })),
    {
      name: "IPv4 and IPv6, from another crawler",
      valueIn: ({ summary, reachable }: Run) => summary.by_network ? null : reachable,
    },
  ].filter(({ valueIn }) => runs.some((each) => valueIn(each) !== null));
  const points = shown.map(({ day, run, complete }) => ({
    when: day,
    partial: !complete,
    values: lines.map(({ valueIn }) => valueIn(run)),
    filter: run.has_spans ? { at: day } : undefined,
  }));
  const others = runs.filter(({ summary }) => summary.settings_id !== run.summary.settings_id).length;
  const caveat = ` ${grouped(others)} of these ${grouped(runs.length)} ran with other settings than the last, ` +
    "so a rise may not be growth.";
  const note =
    `The last complete run of the widest scope in each ${step}. A network that was not dialled has no value.` +
    (others > 0 ? caveat : "");
  return {
    step,
    chart: (
      <Chart
        id="history"
        title="Reachable nodes over time"
        wide
        lines={lines}
        points={withGaps(points, step)}
        note={note}
      />
    ),
  };
}

export async function networkTrends(visit: Visit, census: LatestCensus, range: Range): Promise<Child> {
  const { chart, step } = await historyChart(visit, census, range);
  const period = periodFrom(range.from, range.to);
  const charts: Child[] = [];
  for (const [dimension, words] of TRENDS) {
    const trend = await ifPublished(
      readTopValues(visit.published.reader.tables, dimension, {
        ...period,
        step,
        count: LINES,
        recountedDay: census.recountedDay,
      }),
    );
    if (trend === undefined || trend.values.length === 0) continue;
    const names = new Map(rosterIndexOf(census.roster).countBy(dimension).map(({ value, name }) => [value, name]));
    const lines = trend.values.map((value) => ({
      name: names.get(value) ?? nameOf(dimension, value),
      filter: filterFor(dimension, value),
    }));
    const points = trend.days.map(({ day, complete, nodes }) => ({ when: day, partial: !complete, values: nodes }));
    const note = (
      <>
        Reachable nodes in the same run of each{" "}
        {step}, for the most common values. A network that is newly dialled adds its nodes.{" "}
        {(dimension === "country" || dimension === "asn") && <GeoCredit run={census.run} />}
      </>
    );
    charts.push(
      <Chart id={`trend-${words}`} title={`By ${words}`} lines={lines} points={withGaps(points, step)} note={note} />,
    );
  }
  return [<RangeForm step={step} />, chart, charts];
}
