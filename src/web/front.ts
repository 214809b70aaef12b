/**
 * What the server's main thread does. It answers lookups and health checks itself, and queues every other request for
 * the thread that runs the whole site, so that no request can hold those up.
 */
import type { Context } from "hono";
import { BusyError, Queue } from "../base/queue.ts";
import { Api, type ApiSettings, type Handler, type Site } from "./api.ts";
import { onlyReads } from "./responses.ts";
import { ROUTES } from "./routes/catalog.ts";
import type { Cost } from "./routes/route.ts";
import type { Services } from "./services.ts";
import { Transfers } from "./transfers.ts";

type QueuedCost = Exclude<Cost, "lookup">;

/** Each cost has its own queue, so that the large requests delay no small one. They set the bound on memory. */
const QUEUES: Readonly<Record<QueuedCost, { atOnce: number; waiting: number }>> = {
  // Up to 17 of these may be waiting for the node.
  small: { atOnce: 24, waiting: 256 },
  large: { atOnce: 1, waiting: 256 },
  wallet: { atOnce: 2, waiting: 32 },
};
const WAIT_MS_MAX = 60_000;
/** A search that is longer holds a wallet's key, or several addresses. */
const SHORT_SEARCH_LENGTH_MAX = 100;

/** A request and its response, as data that can pass between threads. */
export interface PlainRequest {
  readonly url: string;
  readonly method: string;
  readonly headers: [name: string, value: string][];
  readonly body: string | undefined;
}

export interface PlainResponse {
  readonly status: number;
  readonly headers: [name: string, value: string][];
  readonly body: Uint8Array<ArrayBuffer> | null;
  readonly transfer: ArrayBuffer[];
}

function costOfPage(path: string, body = ""): QueuedCost {
  if (path === "/search" && body.length > SHORT_SEARCH_LENGTH_MAX) return "wallet";
  return /^\/(address\/|about$|api$|openapi\.json$)/.test(path) ? "small" : "large";
}

export function createFront(
  services: Services,
  settings: ApiSettings,
  askSite: (request: PlainRequest) => Promise<PlainResponse>,
): Handler {
  const [api, transfers, queues] = [new Api(services, settings), new Transfers(), new Map<QueuedCost, Queue>()];

  async function passOn({ req: { raw, path } }: Context<Site>, given?: QueuedCost): Promise<Response> {
    // The body is read first, so that a client which never finishes it takes no turn.
    const body = raw.method === "POST" ? await transfers.receive(raw) : undefined;
    const cost = given ?? costOfPage(path, body),
      queue = queues.getOrInsertComputed(cost, () => new Queue(QUEUES[cost]));
    const request = { url: raw.url, method: raw.method, headers: [...raw.headers], body };
    const patience = new AbortController(), timer = setTimeout(() => patience.abort(new BusyError()), WAIT_MS_MAX);
    const { status, headers, body: bytes } = await queue.run(() => askSite(request), patience.signal)
      .finally(() => clearTimeout(timer));
    const response = new Response(bytes && transfers.send(bytes), { status, headers });
    if (bytes) response.headers.set("content-length", String(bytes.length));
    return response;
  }

  for (const route of ROUTES) {
    const { cost = "large" } = route;
    api.add(route, cost === "lookup" ? undefined : (context) => passOn(context, cost));
  }
  api.app.notFound((context) => ["GET", "HEAD", "POST"].includes(context.req.method) ? passOn(context) : onlyReads());
  return api.fetch;
}
