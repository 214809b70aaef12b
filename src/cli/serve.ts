import { once } from "node:events";
import { BitcensusError, messageOf } from "../base/errors.ts";
import { toJson } from "../base/json.ts";
import { formatEndpoint } from "../bitcoin/endpoint.ts";
import { Published } from "../web/published.ts";
import type { Command } from "./command.ts";
import { NODE_OPTIONS } from "./common_options.ts";
import { OPENBITCOIN_ENV_FILES } from "./connect.ts";
import { integer, text, withVariables } from "./options.ts";
import { PAGE_OPTIONS } from "./report.ts";
import { nodeHeightIfUp, openResults, READER_OPTIONS } from "./results.ts";

/** However many ask the server, the node is asked no more often. */
const NODE_INTERVAL_MS = 2000;

const SERVE_OPTIONS = {
  ...withVariables("BITCENSUS_SERVE", {
    host: text("address", "the address to listen on", { fallback: "127.0.0.1" as string }),
    port: integer("the port to listen on; 0 takes a free one", { fallback: 8380, max: 65535 }),
  }),
  ...PAGE_OPTIONS,
  ...READER_OPTIONS,
  ...NODE_OPTIONS,
};

function throttled<T>(ask: () => Promise<T>): () => Promise<T> {
  let last: { atMs: number; answer: Promise<T> } | undefined;
  return () => {
    const atMs = performance.now();
    if (last === undefined || atMs - last.atMs > NODE_INTERVAL_MS) last = { atMs, answer: ask() };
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

export const serveCommand: Command<typeof SERVE_OPTIONS> = {
  usage: "serve",
  help: "serve the report, a JSON API and metrics, read-only",
  options: SERVE_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context) {
    const { createSite } = await import("../web/site.ts");
    await using results = await openResults(options);
    const { network, description } = results;
    const nodeHeight = throttled(() => nodeHeightIfUp(options, network, context));
    const site = createSite({
      ...context,
      published: new Published(results),
      network,
      title: options.title,
      nodeHeight,
    });
    await using server = listen(options.host, options.port, site);
    const url = `http://${formatEndpoint({ host: server.addr.hostname, port: server.addr.port })}/`;
    context.printLine(toJson({ network: network.id, store: description, url }, 0));
    if (!context.signal.aborted) await once(context.signal, "abort");
    return undefined;
  },
};
