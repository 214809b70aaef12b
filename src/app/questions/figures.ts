import type { Network } from "../../bitcoin/networks.ts";
import { type Ranks, readRanks } from "../../queries/index/figures.ts";
import { type NodeHistory, parseNodeAddress, readNode } from "../../queries/nodes/node.ts";
import { readRichListPage, type RichListPage } from "../../queries/holdings.ts";
import { findNodes, type RosterPage } from "../../queries/nodes/roster.ts";
import { NotPublishedError } from "../../queries/parts.ts";
import { Published } from "../../queries/published.ts";
import { readStats, type Stats } from "../../queries/stats.ts";
import { readSeries, type Series } from "../../queries/series.ts";
import { openStoreReader, type StoreReader } from "../../queries/store_reader.ts";
import { askNode } from "../ask_node.ts";
import type { JobContext } from "../context.ts";
import { cachedGeo } from "../geo_cache.ts";
import type { GEO_OPTIONS } from "../options/common_options.ts";
import type { Values } from "../../base/options.ts";
import type {
  NODE_HISTORY_OPTIONS,
  ROSTER_OPTIONS,
  SERIES_RANGE_OPTIONS,
  STATS_OPTIONS,
} from "../options/output_options.ts";
import type { READER_OPTIONS } from "../options/store_options.ts";
import { noteOtherResults } from "../other_stores.ts";
import { geoFilesOf } from "../settings/geo_files.ts";
import { nodeSettingsOf } from "../settings/node_settings.ts";
import { findPlaces, storageSettingsOf } from "../settings/places.ts";

export type Roster = Pick<RosterPage, "run" | "complete" | "note" | "nodes">;
export type RichListSnapshot = Omit<RichListPage, "total" | "limit" | "offset" | "next_cursor">;

export interface StatsSummary extends Stats {
  readonly network: string;
  /** By part, why it is null. */
  readonly unreadable: Readonly<Partial<Record<string, string>>>;
}

/** Every question about nodes is asked of this, so that all give a node the same place. */
export function publishedWithGeo(
  reader: StoreReader,
  options: Values<typeof READER_OPTIONS> & Values<typeof GEO_OPTIONS>,
  context: JobContext,
): Published {
  return new Published(reader, cachedGeo(geoFilesOf(options, () => storageSettingsOf(options).dataFolder), context));
}

async function ask<T>(
  options: Values<typeof READER_OPTIONS>,
  { reporter }: JobContext,
  question: (reader: StoreReader, network: Network) => Promise<T>,
): Promise<T> {
  const places = await findPlaces(storageSettingsOf(options));
  await using reader = openStoreReader(places.target, places.network.id);
  try {
    return await question(reader, places.network);
  } catch (error) {
    if (error instanceof NotPublishedError) noteOtherResults(places, reporter);
    throw error;
  }
}

export function seriesWith(
  options: Values<typeof SERIES_RANGE_OPTIONS>,
  context: JobContext,
  name: string,
): Promise<Series> {
  const { from, to, step, by, where } = options;
  return ask(
    options,
    context,
    (reader) => readSeries(publishedWithGeo(reader, options, context), { name, from, to, step, by, where }),
  );
}

export function nodeWith(
  options: Values<typeof NODE_HISTORY_OPTIONS>,
  context: JobContext,
  address: string,
): Promise<NodeHistory> {
  return ask(
    options,
    context,
    (reader, network) =>
      readNode(publishedWithGeo(reader, options, context), parseNodeAddress(address, network), options),
  );
}

export function ranksWith(options: Values<typeof READER_OPTIONS>, context: JobContext): Promise<Ranks> {
  return ask(options, context, ({ index }) => readRanks(index));
}

export async function nodesWith(options: Values<typeof ROSTER_OPTIONS>, context: JobContext): Promise<Roster> {
  const { peerNetwork: network, version: client_version, service, asn } = options;
  const filters = { network, client_version, service: service?.toString(), asn: asn?.toString() };
  const { run, complete, note, nodes } = await ask(
    options,
    context,
    (reader) => findNodes(publishedWithGeo(reader, options, context), { ...options, ...filters, limit: Infinity }),
  );
  return { run, complete, ...note !== undefined && { note }, nodes };
}

export function snapshotWith(options: Values<typeof READER_OPTIONS>, context: JobContext): Promise<RichListSnapshot> {
  return ask(options, context, async (reader) => {
    const { snapshot_height, snapshot_time, stale, rows, distribution, unreadable } = await readRichListPage(
      new Published(reader),
      { limit: Infinity },
    );
    return { snapshot_height, snapshot_time, stale, rows, distribution, unreadable };
  });
}

export async function statsWith(options: Values<typeof STATS_OPTIONS>, context: JobContext): Promise<StatsSummary> {
  const node = nodeSettingsOf(options, storageSettingsOf(options).namedNetwork);
  return await ask(options, context, async (reader, network) => {
    const { stats, failures } = await readStats(
      new Published(reader),
      (blocks) => askNode(node, network, context, blocks),
    );
    return { network: network.id, ...stats, unreadable: failures.publicReasons() };
  });
}
