import { once } from "node:events";
import { NEVER, withTimeout } from "../../base/abort.ts";
import { BitcensusError, messageOf } from "../../base/errors.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import { readPoolsFile } from "../../queries/pools_file.ts";
import { describeTarget } from "../../store/target.ts";
import type { JobContext } from "../context.ts";
import type { Values } from "../../base/options.ts";
import type { SERVE_OPTIONS } from "../options/output_options.ts";
import { noteOtherResults } from "../other_stores.ts";
import { geoFilesOf } from "../settings/geo_files.ts";
import { findStorageLocation } from "../find_network.ts";
import { storageSettingsOf } from "../settings/places.ts";
import { storeNamingOf } from "../settings/store_naming.ts";
import { SiteWorker } from "./site_worker.ts";

/** Requests that are under way get this long to finish, once the server is told to stop. */
const STOP_MS_MAX = 3000;

function listen(host: string, port: number, handler: Deno.ServeHandler): Deno.HttpServer<Deno.NetAddr> {
  try {
    return Deno.serve({ hostname: host, port, automaticCompression: false, onListen(): void {} }, handler);
  } catch (cause) {
    const where = formatEndpoint({ host, port });
    throw new BitcensusError(`Cannot listen on ${where}: ${messageOf(cause)}. Check --host and --port`, { cause });
  }
}

export interface ServeSummary {
  readonly network: string;
  readonly store: string;
  readonly url: string;
}

export interface ServeContext extends JobContext {
  /** This is called once the server accepts requests. */
  onListen(summary: ServeSummary): void;
}

/** Serves until the signal is aborted. */
export async function runServer(options: Values<typeof SERVE_OPTIONS>, context: ServeContext): Promise<void> {
  const { host, port, title, poolsFile } = options;
  // The operator learns of a wrong file now, and not from a visitor.
  if (poolsFile !== undefined) readPoolsFile(poolsFile);
  const pathPrefix = options.pathPrefix?.replace(/^\/?/, "/").replace(/\/$/, "") ?? "";
  const storage = storageSettingsOf(options);
  const node = storage.node;
  const geoFiles = geoFilesOf(options, () => storage.dataFolder);
  const location = await findStorageLocation(storage);
  const { network, target } = location;
  noteOtherResults(location, context.reporter);

  // The routes and their libraries are loaded only by this command.
  const { createFront } = await import("../../web/front.ts");
  const { openServices } = await import("./services.ts");
  await using resources = new AsyncDisposableStack();
  const settings = { ...location, node, geoFiles, poolsFile };
  const note = (text: string): void => context.reporter.note(text);
  const site = resources.use(new SiteWorker({ ...settings, title, pathPrefix, store: storeNamingOf(location) }, note));
  const corsOrigins = options.corsOrigin.map((origin) => origin === "*" ? origin : new URL(origin).origin);
  const services = openServices(settings, context, resources);
  const server = listen(
    host,
    port,
    createFront(services, { pathPrefix, corsOrigins }, (request) => site.answer(request)),
  );
  resources.defer(() => withTimeout(STOP_MS_MAX, NEVER, () => server.shutdown()).catch(() => {}));
  const url = `http://${formatEndpoint({ host: server.addr.hostname, port: server.addr.port })}${pathPrefix}/`;
  context.onListen({ network: network.id, store: describeTarget(target), url });
  if (!context.signal.aborted) await once(context.signal, "abort");
}
