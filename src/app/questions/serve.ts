import { once } from "node:events";
import { BitcensusError, messageOf } from "../../base/errors.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import { locateNode } from "../../node/config/locate.ts";
import { AddressWorker } from "../../queries/addresses/worker.ts";
import { Published } from "../../queries/published.ts";
import type { AskNode, NodeReport } from "../../queries/stats.ts";
import { describeTarget } from "../../store/target.ts";
import { openStoreReader } from "../../tables/store.ts";
import { askNode } from "../ask_node.ts";
import type { JobContext } from "../context.ts";
import { cachedGeo } from "../geo_cache.ts";
import type { Values } from "../options/options.ts";
import type { SERVE_OPTIONS } from "../options/output_options.ts";
import { noteOtherResults } from "../other_stores.ts";
import { geoFilesOf } from "../settings/geo_files.ts";
import { nodeSettingsOf } from "../settings/node_settings.ts";
import { findPlaces, storageSettingsOf } from "../settings/places.ts";
import { storeNamingOf } from "../settings/store_naming.ts";

/** The node's answer is reused for this long, however many requests arrive. */
const NODE_INTERVAL_MS = 2000;

function throttled(ask: AskNode): AskNode {
  let last: { atMs: number; question: string; answer: Promise<NodeReport> } | undefined;
  return (blocks) => {
    const [atMs, question] = [performance.now(), JSON.stringify(blocks)];
    if (last?.question !== question || atMs - last.atMs > NODE_INTERVAL_MS) {
      last = { atMs, question, answer: ask(blocks) };
    }
    return last.answer;
  };
}

function listen(host: string, port: number, handler: Deno.ServeHandler): Deno.HttpServer<Deno.NetAddr> {
  try {
    return Deno.serve({ hostname: host, port, onListen(): void {} }, handler);
  } catch (cause) {
    const where = formatEndpoint({ host, port });
    throw new BitcensusError(`Cannot listen on ${where}: ${messageOf(cause)}. Check --host and --port`, { cause });
  }
}

export interface ServeContext extends JobContext {
  /** Called once the server accepts requests. */
  onListen(summary: { readonly network: string; readonly store: string; readonly url: string }): void;
}

/** Serves until the signal is aborted. */
export async function serveWith(options: Values<typeof SERVE_OPTIONS>, context: ServeContext): Promise<void> {
  const { host, port, title } = options;
  const pathPrefix = options.pathPrefix?.replace(/^\/?/, "/").replace(/\/$/, "") ?? "";
  const storage = storageSettingsOf(options);
  const node = nodeSettingsOf(options, storage.namedNetwork);
  const geoFiles = geoFilesOf(options, () => storage.dataFolder);
  const places = await findPlaces(storage);
  const { network, target } = places;

  // The pages and their libraries are loaded only by the commands that show them.
  const { createSite } = await import("../../web/site.ts");
  await using reader = openStoreReader(target, network.id);
  await using heavyReader = openStoreReader(target, network.id);
  await using worker = new AddressWorker();
  noteOtherResults(places, context.reporter);
  const naming = storeNamingOf(places);
  const site = createSite({
    published: new Published(reader, cachedGeo(geoFiles, context)),
    network,
    title,
    store: { ...naming, own: /^(localhost|127\.[\d.]+|::1)$/.test(host) ? naming.own : undefined },
    pathPrefix,
    corsOrigins: options.corsOrigin.map((origin) => origin === "*" ? origin : new URL(origin).origin),
    askNode: throttled((blocks) => askNode(node, network, context, blocks)),
    reporter: context.reporter,
    heavy: { reader: heavyReader.index, worker, locateNode: () => locateNode(node, network) },
  });
  await using server = listen(host, port, site);
  const url = `http://${formatEndpoint({ host: server.addr.hostname, port: server.addr.port })}${pathPrefix}/`;
  context.onListen({ network: network.id, store: describeTarget(target), url });
  if (!context.signal.aborted) await once(context.signal, "abort");
}
