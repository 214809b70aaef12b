import http from "node:http";
import https from "node:https";
import { withTimeout } from "../../base/abort.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import { printable } from "../../base/text.ts";
import { concat } from "../../bitcoin/bytes.ts";
import { NodeUnavailableError } from "../errors.ts";

/** This is below Core's 30 s, so that we close an idle connection before the node does. */
const IDLE_TIMEOUT_MS = 20_000;
/** This is below V8's limit on the length of a string, because replies are decoded to text. */
const REPLY_BYTES_MAX = 400_000_000;

export interface HttpReply {
  readonly status: number;
  readonly body: Uint8Array;
}

export interface HttpRequest {
  readonly path?: string;
  readonly body?: string;
  readonly authorization?: string;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

export function replyText(reply: HttpReply): string {
  return printable(new TextDecoder().decode(reply.body.subarray(0, 200)).trim());
}

/** Tells a status 500 sent by Core (a JSON-RPC error, or a REST read error) from one sent by a proxy. */
function isNodesOwnError(reply: HttpReply): boolean {
  if (reply.status !== 500) return false;
  try {
    return JSON.parse(new TextDecoder().decode(reply.body))?.error?.code < 0;
  } catch {
    return replyText(reply).startsWith("I/O error");
  }
}

/**
 * Tells whether a retry may help. 501 is permanent: a proxy that forwards only RPC returns it for every REST request.
 */
export function isTransientStatus(status: number): boolean {
  return status === 429 || (status >= 500 && status !== 501);
}

/**
 * Sends HTTP requests to the node's port, which serves both RPC and REST. `fetch` is avoided, because it would send the
 * node's credentials through `HTTP_PROXY`, even for loopback.
 */
export class NodeHttp implements Disposable {
  readonly url: URL;
  readonly #agent: http.Agent;

  constructor(url: string) {
    this.url = new URL(url);
    // Core serves 16 connections to all of its clients together, so requests take turns on one.
    this.#agent = new (this.#httpModule.Agent)({ keepAlive: true, maxSockets: 1, timeout: IDLE_TIMEOUT_MS });
  }

  get #httpModule(): typeof http | typeof https {
    return this.url.protocol === "https:" ? https : http;
  }

  async request(request: HttpRequest): Promise<HttpReply> {
    let reply: HttpReply;
    try {
      reply = await withTimeout(request.timeoutMs, request.signal, (signal) => this.#exchange({ ...request, signal }));
    } catch (cause) {
      request.signal.throwIfAborted();
      if (cause instanceof NodeUnavailableError) throw cause;
      // From version 32, Core hangs up on an address that it does not allow.
      const remedy = /^(ECONNRESET|EPIPE)$/.test(codeOf(cause) ?? "")
        ? "It hung up. If it is not restarting, check that its rpcallowip allows this box"
        : "Check that bitcoind runs there with server=1";
      throw new NodeUnavailableError(
        `Cannot reach the node at ${this.url}: ${messageOf(cause)}. ${remedy}`,
        cause instanceof DOMException ? "stalled" : "down",
        { cause },
      );
    }
    if (isTransientStatus(reply.status) && !isNodesOwnError(reply)) {
      const answer = `HTTP ${reply.status} ${replyText(reply)}`.trim();
      const remedy = request.path === undefined ? "" : ". If a proxy never lets REST through, use --source rpc";
      throw new NodeUnavailableError(`The node at ${this.url} is busy or out of reach: ${answer}${remedy}`, "busy");
    }
    return reply;
  }

  [Symbol.dispose](): void {
    this.#agent.destroy();
  }

  #exchange({ path = "", body, authorization, signal }: HttpRequest): Promise<HttpReply> {
    const headers = authorization === undefined ? {} : { authorization };
    const options = { method: body === undefined ? "GET" : "POST", headers, agent: this.#agent, signal };
    return new Promise((resolve, reject) => {
      this.#httpModule.request(new URL(path, this.url), options, (response) => {
        const chunks: Uint8Array[] = [];
        let length = 0;
        response.on("error", (cause) => {
          reject(
            new NodeUnavailableError(`The node's reply was cut short: ${messageOf(cause)}`, "truncated", { cause }),
          );
        });
        response.on("end", () => resolve({ status: response.statusCode!, body: concat(chunks) }));
        response.on("data", (chunk: Uint8Array) => {
          chunks.push(chunk);
          length += chunk.length;
          if (length > REPLY_BYTES_MAX) response.destroy(new Error("its reply is over 400 MB"));
        });
      }).on("error", reject).end(body);
    });
  }
}
