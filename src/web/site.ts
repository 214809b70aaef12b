import { unescape } from "node:querystring";
import { NEVER, withTimeout } from "../base/abort.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { toJson } from "../base/json.ts";
import type { Reporter } from "../base/reporter.ts";
import type { Network } from "../bitcoin/networks.ts";
import { AddressLookups } from "./address_lookups.ts";
import { addressReply, nodesReply, NotPublishedError, richListReply } from "./api.ts";
import { metricsOf } from "./metrics.ts";
import { nodesFeed } from "./nodes_feed.ts";
import { renderPage } from "./page.ts";
import type { Published } from "./published.ts";
import { readStats } from "./stats.ts";

const STORE_TIMEOUT_MS = 20_000;
const ADDRESS_ROUTE = "/v1/address/";

export interface SiteParts {
  readonly published: Published;
  readonly network: Network;
  readonly title: string;
  readonly nodeHeight: () => Promise<number | undefined>;
  readonly reporter: Reporter;
}

function respond(body: string, type: string, status = 200, more: Record<string, string> = {}): Response {
  const headers = { "content-type": type, "x-content-type-options": "nosniff", "cache-control": "no-cache", ...more };
  return new Response(body, { status, headers });
}

function json(body: object, status = 200, headers: Record<string, string> = {}): Response {
  return respond(toJson(body, 0), "application/json", status, headers);
}

function routesOf(parts: SiteParts): Map<string, (parameters: URLSearchParams) => Promise<Response>> {
  const { published, network, nodeHeight } = parts;
  return new Map([
    ["/", async () => respond(await renderPage({ ...parts, live: true }), "text/html; charset=utf-8")],
    ["/nodes", async () => json(nodesFeed(await published.census()))],
    ["/v1/nodes", async (parameters: URLSearchParams) => json(await nodesReply(published, parameters))],
    ["/v1/rich-list", async (parameters) => json(await richListReply(published, parameters))],
    ["/v1/stats", async () => json({ network: network.id, ...await readStats(published, nodeHeight) })],
    ["/healthz", () => published.heartbeats().then(() => json({ ok: true }))],
    ["/metrics", async () => respond(metricsOf(await readStats(published, nodeHeight)), "text/plain; version=0.0.4")],
  ]);
}

/** Answers requests from the published tables, and writes nothing. */
export function createSite(parts: SiteParts): (request: Request) => Promise<Response> {
  const routes = routesOf(parts);
  const lookups = new AddressLookups(parts.published.reader.index, STORE_TIMEOUT_MS);
  let lastFailure = "";

  const failure = (error: unknown): Response => {
    if (error instanceof UsageError) return json({ error: error.message }, 400);
    // Not a 404, which a client could take for an address that was never used.
    if (error instanceof NotPublishedError) return json({ error: error.message }, 503);
    // The cause names the store's host and user, which are not for callers.
    if (messageOf(error) !== lastFailure) parts.reporter.note(lastFailure = messageOf(error));
    return json({ error: "The store cannot be read. The server's log has the cause" }, 503, { "retry-after": "5" });
  };

  return async (request) => {
    if (request.method !== "GET" && request.method !== "HEAD") {
      return json({ error: "This server only reads: use GET" }, 405, { allow: "GET, HEAD" });
    }
    const url = URL.parse(request.url);
    if (url === null) return json({ error: "The request's path or Host header is malformed" }, 400);
    try {
      if (url.pathname.startsWith(ADDRESS_ROUTE)) {
        return json(await addressReply(lookups, unescape(url.pathname.slice(ADDRESS_ROUTE.length)), parts.network));
      }
      const route = routes.get(url.pathname);
      if (route !== undefined) return await withTimeout(STORE_TIMEOUT_MS, NEVER, () => route(url.searchParams));
      return json({
        error: `There is no such route. There are: ${[...routes.keys()].join(", ")}, ${ADDRESS_ROUTE}ADDRESS`,
      }, 404);
    } catch (error) {
      return failure(error);
    }
  };
}
