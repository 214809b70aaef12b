/**
 * Lets another process make a few calls to the node without holding its login. The node's cookie also opens its wallets
 * over RPC, so a process that reads strangers' input must not have it.
 */
import { hash } from "node:crypto";
import * as z from "zod";
import { messageOf } from "../../base/errors.ts";
import { Queue } from "../../base/queue.ts";
import type { NodeAddress } from "../config/locate.ts";
import { LoginRefusedError, MethodForbiddenError } from "../errors.ts";
import { CALL_TIMEOUT_MS, RpcClient } from "./client.ts";
import type { HttpReply } from "./http.ts";

const REST_PATH = /^\/rest\/(block|spenttxouts)\/[\da-f]{64}\.bin$/;
const CALL = z.object({ jsonrpc: z.literal("2.0"), id: z.number(), method: z.string(), params: z.array(z.unknown()) });
const CALLS = CALL.or(z.array(CALL).min(1));
/** The node serves 16 connections to all of its clients together. */
const TURNS = { atOnce: 4, waiting: 64 };

const digestOf = (authorization: string): string => hash("sha256", authorization);

export class NodeProxy implements AsyncDisposable {
  readonly #locate: () => NodeAddress;
  readonly #methodsByLogin = new Map<string, readonly string[]>();
  readonly #turns = new Queue(TURNS);
  readonly #stop = new AbortController();
  readonly #server: Deno.HttpServer<Deno.NetAddr>;

  /** `locate` gives the node's address, or throws the reason why there is none. */
  constructor(locate: () => NodeAddress) {
    this.#locate = locate;
    this.#server = Deno.serve(
      { hostname: "127.0.0.1", port: 0, automaticCompression: false, onListen(): void {} },
      (request) => this.#answer(request),
    );
  }

  /** Returns an RPC address, with a new login that may call only these methods. */
  urlFor(methods: readonly string[]): string {
    const login = `bitcensus:${crypto.getRandomValues(new Uint8Array(16)).toHex()}`;
    this.#methodsByLogin.set(digestOf(`Basic ${btoa(login)}`), methods);
    return `http://${login}@127.0.0.1:${this.#server.addr.port}/`;
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort(new Error("bitcensus is stopping"));
    return this.#server.shutdown();
  }

  async #answer(request: Request): Promise<Response> {
    const { signal } = this.#stop;
    const { pathname } = new URL(request.url);
    if (request.method === "GET" && REST_PATH.test(pathname)) {
      return await this.#ask((rpc) =>
        rpc.http.request({ path: pathname.slice(1), timeoutMs: CALL_TIMEOUT_MS, signal })
      );
    }
    const methods = this.#methodsByLogin.get(digestOf(request.headers.get("authorization") ?? ""));
    if (methods === undefined) return new Response(null, { status: 401 });
    // Only what has been parsed is sent on, so that the node cannot read another method from the same text.
    const { data } = CALLS.safeParse(await request.json().catch(() => undefined));
    const calls = [data ?? []].flat();
    if (data === undefined || !calls.every(({ method }) => methods.includes(method))) {
      return new Response(null, { status: 403 });
    }
    return await this.#ask((rpc) => rpc.forward(calls[0]!.method, data, signal));
  }

  async #ask(send: (rpc: RpcClient) => Promise<HttpReply>): Promise<Response> {
    try {
      const { status, body } = await this.#turns.run(async () => {
        using rpc = new RpcClient(this.#locate());
        return await send(rpc);
      }, this.#stop.signal);
      return new Response(body as Uint8Array<ArrayBuffer>, { status });
    } catch (error) {
      const status = error instanceof LoginRefusedError ? 401 : error instanceof MethodForbiddenError ? 403 : 503;
      return new Response(messageOf(error), { status });
    }
  }
}
