/** Opens the store, the worker and the caches that questions are answered from. */
import { VersionedCache } from "../base/cache.ts";
import { Queue } from "../base/queue.ts";
import type { GeoFiles } from "../geo/geo.ts";
import { locateNode } from "../node/config/locate.ts";
import { lookUpAddresses } from "../queries/addresses/totals.ts";
import { WalletWorker } from "../queries/wallets/worker.ts";
import type { NodeReport, QuestionContext } from "../queries/context.ts";
import { LOCAL_LIMITS } from "../queries/limits.ts";
import { Published } from "../queries/published.ts";
import { openStoreReader } from "../queries/store_reader.ts";
import { askNode } from "./ask_node.ts";
import type { JobContext } from "./context.ts";
import { cachedGeo } from "./geo_cache.ts";
import type { NodeSettings } from "./settings/node_settings.ts";
import type { StorageLocation } from "./settings/places.ts";

/** The node's answer is reused for this long, however many requests arrive. */
const NODE_INTERVAL_MS = 2000;

/** This is plain data, so that another thread can be given a copy. */
export interface ReaderSettings extends Pick<StorageLocation, "network" | "target" | "dataFolder" | "networkFolder"> {
  readonly node: NodeSettings;
  /** Without geo files, a node keeps the place that was stored with it. */
  readonly geoFiles?: GeoFiles;
  readonly poolsFile?: string;
}

export function openQuestionContext(
  { network, target, node, geoFiles, poolsFile }: ReaderSettings,
  context: JobContext,
  resources: AsyncDisposableStack,
): QuestionContext {
  const reader = resources.use(openStoreReader(target, network.id));
  const nodeReports = new VersionedCache<NodeReport>({ count: 1, ageMs: NODE_INTERVAL_MS });
  // The node serves few connections, so it is asked one thing at a time.
  const nodeTurns = new Queue({ atOnce: 1, waiting: Infinity });
  return {
    signal: context.signal,
    reporter: context.reporter,
    published: new Published(reader, geoFiles && cachedGeo(geoFiles, context), poolsFile),
    index: reader.index,
    network,
    limits: LOCAL_LIMITS,
    worker: resources.use(new WalletWorker()),
    lookUp: async (address, at) => (await lookUpAddresses(reader.index, [address], at))?.totals[0],
    askNode: (blocks) =>
      nodeReports.get(
        "node",
        JSON.stringify(blocks),
        () => nodeTurns.run(() => askNode(node, network, context, blocks), context.signal),
      ),
    locateNode: () => locateNode(node, network),
  };
}
