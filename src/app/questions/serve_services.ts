/** Opens what one of the server's threads answers from. */
import { locateNode } from "../../node/config/locate.ts";
import { AddressWorker } from "../../queries/addresses/worker.ts";
import { Published } from "../../queries/published.ts";
import type { AskNode, NodeReport } from "../../queries/stats.ts";
import { openStoreReader } from "../../queries/store_reader.ts";
import { type Services, servicesOf } from "../../web/services.ts";
import { askNode } from "../ask_node.ts";
import type { JobContext } from "../context.ts";
import { cachedGeo } from "../geo_cache.ts";
import type { NodeSettings } from "../settings/node_settings.ts";
import type { Places } from "../settings/places.ts";
import type { GeoFiles } from "../../geo/geo.ts";

/** The node's answer is reused for this long, however many requests arrive. */
const NODE_INTERVAL_MS = 2000;

/** Plain data, since another thread gets a copy. */
export interface ServiceSettings extends Pick<Places, "network" | "target"> {
  readonly node: NodeSettings;
  readonly geoFiles: GeoFiles;
}

/** It asks one question at a time, since the node serves few connections. */
function throttled(ask: AskNode): AskNode {
  let last: { answeredMs: number; question: string; answer: Promise<NodeReport> } | undefined;
  return (blocks) => {
    const question = JSON.stringify(blocks);
    if (last?.question !== question || performance.now() - last.answeredMs > NODE_INTERVAL_MS) {
      const answer = Promise.allSettled([last?.answer]).then(() => ask(blocks))
        .finally(() => own.answeredMs = performance.now());
      const own = last = { answeredMs: Infinity, question, answer };
    }
    return last.answer;
  };
}

export function openServices(
  { network, target, node, geoFiles }: ServiceSettings,
  context: JobContext,
  resources: AsyncDisposableStack,
): Services {
  const [reader, heavyReader] = [1, 2].map(() => resources.use(openStoreReader(target, network.id)));
  return servicesOf({
    published: new Published(reader!, cachedGeo(geoFiles, context)),
    network,
    askNode: throttled((blocks) => askNode(node, network, context, blocks)),
    reporter: context.reporter,
    heavy: {
      reader: heavyReader!.index,
      worker: resources.use(new AddressWorker()),
      locateNode: () => locateNode(node, network),
    },
  });
}
