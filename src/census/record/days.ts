/** Computes the daily figures from the runs and the spans. */
import { type Counts, OTHERS, sum } from "../../base/counts.ts";
import { asRun, type Run } from "../../queries/census_tables.ts";
import { type DayFigures, dayFiguresOf } from "../../queries/record/day_figures.ts";
import {
  dayOfRun,
  type DayRun,
  finishedOn,
  readDayRun,
  RUN_HEAD,
  runOfDay,
  startOfDay,
} from "../../queries/record/day_runs.ts";
import type { Scopes } from "../../queries/record/scope.ts";
import { readSpansOfRun } from "../../queries/record/spans.ts";
import { TableError } from "../../store/shape.ts";
import { changesBetween, type TableChanges, type View, type Writer } from "../../store/view.ts";
import { type NodeRow, NODES_CENSUS, type StoredRun } from "../../tables/census.ts";
import {
  type DayTotalsRow,
  type Dimension,
  DIMENSIONS,
  NODES_DAY_GROUPS,
  NODES_DAY_TOTALS,
  NODES_DAYS,
  NODES_OPERATORS,
  type SpanRow,
  UNKNOWN,
} from "../../tables/census_past.ts";
import type { CrawlSummary } from "../summary/summary.ts";

export const DAY_TABLES = [NODES_DAYS, NODES_DAY_GROUPS, NODES_DAY_TOTALS];

type Churn = Omit<DayTotalsRow, keyof DayFigures["totals"]>;

function churnOf(runs: readonly Pick<StoredRun, "nodes_joined" | "nodes_left">[]): Churn {
  const compared = runs.filter(({ nodes_joined }) => nodes_joined !== null);
  const total = (name: "nodes_joined" | "nodes_left"): number | null =>
    compared.length === 0 ? null : sum(compared.map((run) => run[name]!));
  return { runs: compared.length, nodes_joined: total("nodes_joined"), nodes_left: total("nodes_left") };
}

function readRunsOn(view: View, day: string): Promise<StoredRun[]> {
  return view.select(NODES_CENSUS, { columns: [...RUN_HEAD, "nodes_joined", "nodes_left"], where: finishedOn(day) });
}

/**
 * Takes a day's figures from the summary of a run that has no roster. A summary lists only the commonest values, and a
 * run from another crawler has no summary.
 */
function figuresFromSummary({ day, run, complete }: DayRun): DayFigures {
  const summary = run.summary as Partial<CrawlSummary>;
  const { asns, countries, storage } = summary.diversity ?? {};
  const withRemainder = (counts: Counts = {}, name: string, total: number): Counts => {
    const counted = sum(Object.values(counts));
    return counted === 0 || counted >= total ? counts : { ...counts, [name]: total - counted };
  };
  const listed = Object.fromEntries(asns?.top.map(({ key, nodes }) => [key, nodes]) ?? []);
  const networks = Object.entries(summary.by_network ?? {}).filter(([, { reachable }]) => reachable !== null);
  const counts: Partial<Record<Dimension, Counts>> = {
    network: Object.fromEntries(networks.map(([name, { reachable }]) => [name, reachable!])),
    client: summary.clients,
    client_version: summary.client_releases ?? summary.client_versions,
    country: withRemainder(summary.countries, UNKNOWN, run.reachable),
    asn: withRemainder(withRemainder(listed, OTHERS, asns?.known ?? 0), UNKNOWN, run.reachable),
    service: summary.service_bits,
    chain: withRemainder(summary.chains, UNKNOWN, run.reachable),
    tag: summary.client_tags,
    storage: Object.fromEntries(Object.entries(storage ?? {}).filter(([, nodes]) => nodes > 0)),
  };
  const rows = DIMENSIONS.flatMap((dimension) =>
    Object.entries(counts[dimension] ?? {}).map(([value, nodes]) => ({ day, dimension, value, nodes, complete }))
  );
  const totals = {
    day,
    run_id: run.run_id,
    complete,
    nodes: run.reachable,
    nodes_with_asn: asns?.known ?? null,
    asns_for_half: asns?.fewest_for_half ?? null,
    nodes_with_country: countries?.known ?? null,
    countries_for_half: countries?.fewest_for_half ?? null,
  };
  const operators = new Map(asns?.top.flatMap(({ key, name }) => name === null ? [] : [[key, name] as const]));
  return { day, counts: rows, groups: undefined, operators, totals };
}

async function changesToStore(
  view: View,
  { day, counts, groups, operators, totals }: DayFigures,
  churn: Churn,
): Promise<TableChanges[]> {
  const where = [["day", "=", day]] as const;
  const storedCounts = await view.select(NODES_DAYS, { where: [["dimension", "in", DIMENSIONS], ...where] });
  const groupRows = groups === undefined ? [] : [{ day, groups_json: JSON.stringify(groups) }];
  const storedNames = (await view.select(NODES_OPERATORS)).filter(({ value }) => operators.has(value));
  return [
    changesBetween(NODES_OPERATORS, storedNames, Array.from(operators, ([value, as_name]) => ({ value, as_name }))),
    changesBetween(NODES_DAYS, storedCounts, counts),
    changesBetween(NODES_DAY_GROUPS, await view.select(NODES_DAY_GROUPS, { where }), groupRows),
    changesBetween(NODES_DAY_TOTALS, await view.select(NODES_DAY_TOTALS, { where }), [{ ...totals, ...churn }]),
  ];
}

/** Returns the changes that a new latest run makes to its day's figures. */
export async function dayChangesOf(
  view: View,
  run: StoredRun,
  { roster, scopes }: { roster: readonly NodeRow[]; scopes: Scopes },
): Promise<TableChanges[]> {
  const day = dayOfRun(run);
  const runs = [...await readRunsOn(view, day), run];
  const dayRun = runOfDay(runs, scopes);
  if (dayRun.run === run) {
    return await changesToStore(view, dayFiguresOf({ ...dayRun, run: asRun(run) }, roster), churnOf(runs));
  }
  const totals = await view.select(NODES_DAY_TOTALS, { where: [["day", "=", day]] });
  return [
    [NODES_OPERATORS, []],
    [NODES_DAYS, []],
    [NODES_DAY_GROUPS, []],
    changesBetween(NODES_DAY_TOTALS, totals, totals.map((row) => ({ ...row, ...churnOf(runs) }))),
  ];
}

/** Returns undefined if the run's roster is not kept, or if some of its spans were deleted by hand. */
async function rosterIfKept(view: View, run: Run): Promise<SpanRow[] | undefined> {
  if (!run.has_spans) return undefined;
  return await readSpansOfRun(view, run).catch((error) =>
    error instanceof TableError ? undefined : Promise.reject(error)
  );
}

/** Recomputes a day's figures. They stay as they are if the day's roster has expired. */
export async function recountDay(writer: Writer, day: string): Promise<void> {
  const dayRun = (await readDayRun(writer, day))!;
  const roster = await rosterIfKept(writer, dayRun.run);
  const where = [["day", "=", day]] as const;
  const [totals] = await writer.select(NODES_DAY_TOTALS, { where });
  if (roster === undefined && totals?.run_id === dayRun.run.run_id) return;
  const hasGroups = async (): Promise<boolean> =>
    (await writer.select(NODES_DAY_GROUPS, { columns: ["day"], where })).length > 0;
  if (roster === undefined && totals === undefined && await hasGroups()) {
    // An earlier release dropped the day's other runs with its spans, so its churn is not known.
    return await writer.change([NODES_DAY_TOTALS, [{
      after: { ...figuresFromSummary(dayRun).totals, ...churnOf([]) },
    }]]);
  }
  const figures = roster === undefined ? figuresFromSummary(dayRun) : dayFiguresOf(dayRun, roster);
  for (const changes of await changesToStore(writer, figures, churnOf(await readRunsOn(writer, day)))) {
    await writer.change(changes);
  }
}

/** Lists, in order, each day from `first` on that has a run. */
export async function daysFrom(view: View, first: string): Promise<Set<string>> {
  const days = new Set<string>();
  const where = [["finished_at", ">=", startOfDay(first)]] as const;
  for await (const page of view.pages(NODES_CENSUS, { columns: ["finished_at"], where })) {
    for (const run of page) days.add(dayOfRun(run));
  }
  return days;
}
