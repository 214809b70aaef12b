import { withTimeout } from "../base/abort.ts";
import { messageOf } from "../base/errors.ts";
import { printable } from "../base/text.ts";
import { NodeUnavailableError } from "./errors.ts";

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

/** Requests to the node's one port, which serves both RPC and REST. */
export class NodeHttp implements Disposable {
  readonly url: URL;
  readonly #client: Deno.HttpClient;

  constructor(url: string) {
    this.url = new URL(url);
    // Left to itself, fetch would hand the node's credentials to HTTP_PROXY. Naming the node as the hop prevents that.
    const hostname = this.url.hostname.replace(/^\[|\]$/g, "");
    const proxy = { transport: "tcp", hostname, port: Number(this.url.port || 80) } as const;
    this.#client = Deno.createHttpClient(this.url.protocol === "http:" ? { proxy } : {});
  }

  async request({ path = "", body, authorization, timeoutMs, signal }: HttpRequest): Promise<HttpReply> {
    let reply: HttpReply;
    try {
      reply = await withTimeout(timeoutMs, signal, async (limited) => {
        const response = await fetch(new URL(path, this.url), {
          method: body === undefined ? "GET" : "POST",
          headers: authorization === undefined ? {} : { authorization },
          body,
          redirect: "manual",
          client: this.#client,
          signal: limited,
        });
        return { status: response.status, body: await response.bytes() };
      });
    } catch (cause) {
      signal.throwIfAborted();
      const reason = messageOf((cause as Error).cause ?? cause).split(": ").at(-1);
      throw new NodeUnavailableError(
        `Cannot reach the node at ${this.url}: ${reason}. Check that bitcoind runs there with server=1`,
        { cause },
      );
    }
    if (reply.status === 503) throw new NodeUnavailableError(`The node at ${this.url} is busy: ${replyText(reply)}`);
    return reply;
  }

  [Symbol.dispose](): void {
    this.#client.close();
  }
}
