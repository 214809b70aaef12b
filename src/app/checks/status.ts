import { readStatus, type Status } from "../../ops/status.ts";
import type { StatsReading } from "../../queries/stats.ts";
import { describeTarget } from "../../store/target.ts";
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
    const elsewhere = noteOtherResults(location, context.reporter);
    const { status, reading } = await readStatus(results, { ...thresholds, folders: location });
    const summary = { network: location.network.id, store: describeTarget(location.target), ...status, elsewhere };
    return { summary, reading };
  });
}
