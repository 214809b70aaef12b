/**
 * The server's main thread answers lookups and health checks itself. It queues every other request for the thread that
 * runs the whole site, so that no slow request can delay a lookup.
 */
import type { Context } from "hono";
import { UsageError } from "../base/errors.ts";
import { BusyError, Queue } from "../base/queue.ts";
import type { Cost } from "../queries/question.ts";
import { Api, type ApiSettings, type Handler, type HonoEnv } from "./api.ts";
import { type Failure, failureOf } from "./failures.ts";
import { methodNotAllowed, wantsPage } from "./responses.ts";
import { ROUTES } from "./routes/catalog.ts";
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

/** A request and its response pass between threads as this plain data. */
export interface PlainRequest {
  readonly url: string;
  readonly method: string;
  readonly headers: [name: string, value: string][];
  readonly body?: string;
  /** The request has already been refused, and the site only draws the page that says so. */
  readonly failure?: Failure;
}

export interface PlainResponse {
  readonly status: number;
  readonly headers: [name: string, value: string][];
  readonly body: Uint8Array<ArrayBuffer> | null;
  readonly transfer: ArrayBuffer[];
}

function costOfPage(path: string, body = ""): QueuedCost {
  if (path === "/search" && body.length > SHORT_SEARCH_LENGTH_MAX) return "wallet";
  return /^\/(address\/|status$|about$|api$|openapi\.json$)/.test(path) ? "small" : "large";
}

export function createFront(
  services: Services,
  settings: ApiSettings,
  askSite: (request: PlainRequest) => Promise<PlainResponse>,
): Handler {
  const api = new Api(services, settings);
  const transfers = new Transfers();
  const queues = new Map<QueuedCost, Queue>();

  async function askInTurn(context: Context, request: PlainRequest, given?: QueuedCost): Promise<PlainResponse> {
    // The body is read first, so that a client which never finishes it takes no turn.
    const body = request.method === "POST" ? await transfers.receive(context) : undefined;
    const cost = given ?? costOfPage(context.req.path, body);
    const queue = queues.getOrInsertComputed(cost, () => new Queue(QUEUES[cost]));
    const waitTimeout = new AbortController();
    const timer = setTimeout(() => waitTimeout.abort(new BusyError()), WAIT_MS_MAX);
    return await queue.run(() => askSite({ ...request, body }), waitTimeout.signal).finally(() => clearTimeout(timer));
  }

  /** A route is `given` its cost. Anything else is a page. */
  async function forwardToSite(context: Context<HonoEnv>, given?: QueuedCost): Promise<Response> {
    const { raw } = context.req;
    const request = { url: raw.url, method: raw.method, headers: [...raw.headers] };
    const { status, headers, body: bytes } = await askInTurn(context, request, given).catch(async (error) => {
      if (given !== undefined || !wantsPage(context) || !(error instanceof UsageError || error instanceof BusyError)) {
        throw error;
      }
      return await askSite({ ...request, failure: await failureOf(error, services) });
    });
    const response = new Response(bytes && transfers.send(bytes), { status, headers });
    if (bytes) response.headers.set("content-length", String(bytes.length));
    return response;
  }

  for (const route of ROUTES) {
    const { cost, isSlow } = route;
    const fileCost = isSlow ? "wallet" : "large";
    if (cost === "lookup") api.add(route);
    // A CSV file may hold a whole list. One that is read from the node must not hold up the large queue.
    else api.on(route, (context) => forwardToSite(context, context.req.query("format") ? fileCost : cost));
  }
  api.app.notFound((context) =>
    ["GET", "HEAD", "POST"].includes(context.req.method) ? forwardToSite(context) : methodNotAllowed()
  );
  return api.fetch;
}
