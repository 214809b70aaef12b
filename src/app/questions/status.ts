import { type Status, statusOf } from "../../ops/status.ts";
import { lastRunIn } from "../../queries/nodes/past_roster.ts";
import { Published } from "../../queries/published.ts";
import { IS_WHOLE } from "../../queries/record/day_runs.ts";
import { readStats, type StatsReading } from "../../queries/stats.ts";
import { openStoreReader } from "../../queries/store_reader.ts";
import { describeTarget } from "../../store/target.ts";
import { NODES_CENSUS } from "../../tables/census.ts";
import { askNode } from "../ask_node.ts";
import type { JobContext } from "../context.ts";
import { ageLimitOf, type STATUS_OPTIONS } from "../options/ops_options.ts";
import type { Values } from "../../base/options.ts";
import { noteOtherResults } from "../other_stores.ts";
import { nodeSettingsOf } from "../settings/node_settings.ts";
import { findPlaces, storageSettingsOf } from "../settings/places.ts";

export interface StatusReport {
  /** What `status --json` prints. */
  readonly summary: Status & {
    readonly network: string;
    readonly store: string;
    readonly elsewhere: readonly string[];
  };
  /** The figures behind it, for the metrics. */
  readonly reading: StatsReading;
}

export async function statusWith(options: Values<typeof STATUS_OPTIONS>, context: JobContext): Promise<StatusReport> {
  const thresholds = { agesMsMax: new Map(options.maxAge.map(ageLimitOf)), lagBlocksMax: options.maxLag };
  const storage = storageSettingsOf(options);
  const node = nodeSettingsOf(options, storage.namedNetwork);
  const places = await findPlaces(storage);
  const { network, dataFolder, networkFolder, target } = places;

  await using reader = openStoreReader(target, network.id);
  const elsewhere = noteOtherResults(places, context.reporter);
  const reading = await readStats(new Published(reader), (blocks) => askNode(node, network, context, blocks));
  const folders = { data: dataFolder, network: networkFolder };
  const complete = reading.stats.census &&
    await reader.tables.read([NODES_CENSUS], (view) => lastRunIn(view, 0, Infinity, IS_WHOLE));
  const status = statusOf(reading, {
    ...thresholds,
    folders,
    completeCensusAt: complete?.finished_at,
    nowMs: Date.now(),
  });
  return { summary: { network: network.id, store: describeTarget(target), ...status, elsewhere }, reading };
}
