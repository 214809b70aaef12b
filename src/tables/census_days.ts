/** How runs fill `nodes_days`, and how old ones are dropped. */
import type { Counts } from "../base/counts.ts";
import type { View, Writer } from "../store/view.ts";
import { type CensusRow, type NodeRow, NODES_CENSUS, type StoredRun } from "./census.ts";
import { type Dimension, DIMENSIONS, type NodeDayRow, NODES_DAY_GROUPS, NODES_DAYS, UNKNOWN } from "./census_past.ts";
import { countGroups, groupsOf } from "./node_groups.ts";

/** What any release's summary may have. A run that was imported from another crawler has none of it. */
interface SummaryCounts {
  readonly by_network?: Readonly<Record<string, { readonly reachable: number | null }>>;
  readonly clients?: Counts;
  readonly client_versions?: Counts;
  readonly client_releases?: Counts;
  readonly countries?: Counts;
  readonly service_bits?: Counts;
  readonly chains?: Counts;
  readonly diversity?: {
    readonly asns: { readonly known: number; readonly top: readonly { key: string; nodes: number }[] };
  };
}

export type RunHead = Pick<StoredRun, "run_id" | "finished_at" | "complete" | "has_spans">;
export const RUN_HEAD: readonly string[] = ["run_id", "finished_at", "complete", "has_spans"];

export const dayOfRun = ({ finished_at }: Pick<RunHead, "finished_at">): string => finished_at.slice(0, 10);

/** Each day's last complete run, or else its last. `runs` are in order. */
export function dailyRuns(runs: readonly RunHead[]): RunHead[] {
  return Array.from(Map.groupBy(runs, dayOfRun).values(), (own) => own.findLast((run) => run.complete) ?? own.at(-1)!);
}

/** A dimension in which nothing is known has no rows, and nor has a network that was not dialled. */
function rowsOf(run: CensusRow, more: Partial<Record<Dimension, Counts>> = {}): NodeDayRow[] {
  const summary: SummaryCounts = run.summary, { known = 0, top = [] } = summary.diversity?.asns ?? {};
  const withRest = (counts: Counts = {}, name: string, total: number): Counts => {
    const sum = Object.values(counts).reduce((all, nodes) => all + nodes, 0);
    return sum === 0 || sum >= total ? counts : { ...counts, [name]: total - sum };
  };
  const listed = withRest(Object.fromEntries(top.map(({ key, nodes }) => [key, nodes])), "(other)", known);
  const networks = Object.entries(summary.by_network ?? {}).filter(([, { reachable }]) => reachable !== null);
  const counts: Record<Dimension, Counts | undefined> = {
    network: Object.fromEntries(networks.map(([name, { reachable }]) => [name, reachable!])),
    client: summary.clients,
    client_version: more.client_version ?? summary.client_releases ?? summary.client_versions,
    country: withRest(summary.countries, UNKNOWN, run.reachable),
    asn: known === 0 ? undefined : more.asn ?? withRest(listed, UNKNOWN, run.reachable),
    service: summary.service_bits,
    chain: withRest(summary.chains, UNKNOWN, run.reachable),
  };
  const [day, { complete }] = [dayOfRun(run), run];
  return DIMENSIONS.flatMap((dimension) =>
    Object.entries(counts[dimension] ?? {}).map(([value, nodes]) => ({ day, dimension, value, nodes, complete }))
  );
}

async function replaceDay(writer: Writer, day: string, rows: readonly NodeDayRow[]): Promise<void> {
  const keyOf = ({ dimension, value }: NodeDayRow): string => `${dimension} ${value}`;
  const stored = await writer.select(NODES_DAYS, { where: [["dimension", "in", DIMENSIONS], ["day", "=", day]] });
  const [left, measured] = [new Map(stored.map((row) => [keyOf(row), row])), new Set(rows.map((row) => row.dimension))];
  const changed = rows.filter((row) => {
    const old = left.get(keyOf(row));
    left.delete(keyOf(row));
    return old?.nodes !== row.nodes || old.complete !== row.complete;
  });
  // Deleting is slow in ClickHouse. So a value that an earlier run of the day had is kept with a true zero, if there is one.
  for (const [dimension, gone] of Map.groupBy(left.values(), (row) => row.dimension)) {
    if (dimension !== "network" && measured.has(dimension)) {
      const { complete } = rows[0]!;
      changed.push(
        ...gone.filter((row) => row.nodes > 0 || row.complete !== complete).map((row) => ({
          ...row,
          nodes: 0,
          complete,
        })),
      );
    } else {
      const values = gone.map(({ value }) => value);
      await writer.delete(NODES_DAYS, [["dimension", "=", dimension], ["day", "=", day], ["value", "in", values]]);
    }
  }
  await writer.upsert(NODES_DAYS, changed);
}

/** Makes the run its day's, unless it is incomplete and an earlier one of that day is complete. */
export async function recordDay(writer: Writer, run: CensusRow, roster: readonly NodeRow[]): Promise<void> {
  const day = dayOfRun(run);
  const better = run.complete ? [] : await writer.select(NODES_CENSUS, {
    columns: ["run_id"],
    where: [["finished_at", ">=", `${day}T00:00:00.000Z`], ["finished_at", "<=", run.finished_at], () => "complete"],
    limit: 1,
  });
  if (better.length > 0) return;
  const groups = groupsOf(roster);
  // A summary lists only the commonest of these.
  const all = (name: Dimension): Counts =>
    Object.fromEntries(countGroups(groups, [name]).map(([[value], nodes]) => [value, nodes]));
  await replaceDay(writer, day, rowsOf(run, { asn: all("asn"), client_version: all("client_version") }));
  await writer.upsert(NODES_DAY_GROUPS, [{ day, groups_json: JSON.stringify(groups) }]);
}

export async function wholeRuns(view: View, heads: readonly RunHead[]): Promise<(CensusRow & RunHead)[]> {
  if (heads.length === 0) return [];
  const where = [["run_id", "in", heads.map(({ run_id }) => run_id)]] as const;
  const rows = await view.select(NODES_CENSUS, { where, limit: heads.length });
  return rows.map((row) => ({ ...row, summary: JSON.parse(row.summary) }));
}

/** Fills the days whose run has no spans from its summary, from the day of `since` on. */
export async function fillDaysFromSummaries(writer: Writer, since: string | undefined): Promise<void> {
  const first = since?.slice(0, 10);
  const where = first === undefined ? [] : [["finished_at", ">=", `${first}T00:00:00.000Z`] as const];
  const chosen = dailyRuns(await writer.select(NODES_CENSUS, { columns: RUN_HEAD, where })).filter((run) =>
    !run.has_spans
  );
  if (chosen.length > 0 && dayOfRun(chosen[0]!) === first) {
    for (const table of [NODES_DAYS, NODES_DAY_GROUPS]) await writer.delete(table, [["day", "=", first]]);
  }
  await writer.upsert(NODES_DAYS, (await wholeRuns(writer, chosen)).flatMap((run) => rowsOf(run)));
}
