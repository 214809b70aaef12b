import { type Status, statusOf } from "../../ops/status.ts";
import { lastRunIn } from "../../queries/nodes/past_roster.ts";
import { IS_FULL_COUNT } from "../../queries/record/day_runs.ts";
import { readStats, type StatsReading } from "../../queries/stats.ts";
import { describeTarget } from "../../store/target.ts";
import { NODES_CENSUS } from "../../tables/census.ts";
import { withResults } from "../ask.ts";
import type { JobContext } from "../context.ts";
import { ageLimitOf, type STATUS_OPTIONS } from "../options/ops_options.ts";
import type { Values } from "../../base/options.ts";
import { noteOtherResults } from "../other_stores.ts";

export interface StatusReport {
  /** `status --json` prints this. */
  readonly summary: Status & {
    readonly network: string;
    readonly store: string;
    readonly elsewhere: readonly string[];
  };
  /** The metrics are made from these figures. */
  readonly reading: StatsReading;
}

export function readStatusReport(options: Values<typeof STATUS_OPTIONS>, context: JobContext): Promise<StatusReport> {
  const thresholds = { agesMsMax: new Map(options.maxAge.map(ageLimitOf)), lagBlocksMax: options.maxLag };
  return withResults(options, context, async (results, location) => {
    const { network, dataFolder, networkFolder, target } = location;
    const elsewhere = noteOtherResults(location, context.reporter);
    const reading = await readStats(results);
    const complete = reading.stats.census &&
      await results.published.reader.tables.read([NODES_CENSUS], (view) => lastRunIn(view, 0, Infinity, IS_FULL_COUNT));
    const status = statusOf(reading, {
      ...thresholds,
      folders: { data: dataFolder, network: networkFolder },
      completeCensusAt: complete?.finished_at,
      nowMs: Date.now(),
    });
    return { summary: { network: network.id, store: describeTarget(target), ...status, elsewhere }, reading };
  });
}
