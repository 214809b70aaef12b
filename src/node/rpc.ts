import { BitcensusError, messageOf } from "../base/errors.ts";
import { printable } from "../base/text.ts";
import { MethodForbiddenError, MethodUnavailableError, NodeUnavailableError, RpcError } from "./errors.ts";
import { type HttpReply, NodeHttp, replyText } from "./http.ts";
import type { NodeAddress } from "./locate.ts";

const WARMING_UP = -28;
const METHOD_NOT_FOUND = -32601;
/** Long, because a node that writes a UTXO snapshot answers nothing for minutes. */
export const CALL_TIMEOUT_MS = 600_000;

export interface CallOptions {
  readonly signal: AbortSignal;
  readonly timeoutMs?: number;
}

export interface Rpc {
  call<Result>(method: string, parameters: readonly unknown[], options: CallOptions): Promise<Result>;
  /** One method for each list of parameters, in one request. Fails if any of them does. */
  batch<Result>(method: string, calls: readonly (readonly unknown[])[], options: CallOptions): Promise<Result[]>;
}

interface RpcReply {
  readonly id?: number;
  readonly result?: unknown;
  readonly error?: { readonly code: number; readonly message: string } | null;
}

export function rpcFailure(method: string, code: number, message: string): BitcensusError {
  const text = printable(message);
  if (code === WARMING_UP) return new NodeUnavailableError(`The node is still starting: ${text}`, "busy");
  if (code === METHOD_NOT_FOUND) return new MethodUnavailableError(`The node has no ${method}. Upgrade Bitcoin Core`);
  return new RpcError(`The node refused ${method}: ${text} (error ${code})`, code);
}

function resultOf<Result>(method: string, reply: RpcReply | null | undefined): Result {
  if (reply?.error) throw rpcFailure(method, reply.error.code, String(reply.error.message));
  if (reply?.result === undefined) throw new BitcensusError(`The node's reply to ${method} holds no result`);
  return reply.result as Result;
}

/** JSON-RPC to Bitcoin Core, one attempt a call. */
export class RpcClient implements Rpc, Disposable {
  readonly http: NodeHttp;
  readonly #address: NodeAddress;
  #authorization: string | undefined;

  constructor(address: NodeAddress) {
    this.#address = address;
    this.http = new NodeHttp(address.url);
  }

  async call<Result>(method: string, params: readonly unknown[], options: CallOptions): Promise<Result> {
    return resultOf(method, await this.#post(method, { jsonrpc: "2.0", id: 1, method, params }, options) as RpcReply);
  }

  async batch<Result>(method: string, calls: readonly (readonly unknown[])[], options: CallOptions): Promise<Result[]> {
    if (calls.length === 0) return [];
    const replies = await this.#post(
      method,
      calls.map((params, id) => ({ jsonrpc: "2.0", id: id + 1, method, params })),
      options,
    );
    const byId = new Map((Array.isArray(replies) ? replies as RpcReply[] : []).map((reply) => [reply?.id, reply]));
    return calls.map((_, id) => resultOf(method, byId.get(id + 1)));
  }

  [Symbol.dispose](): void {
    this.http[Symbol.dispose]();
  }

  async #post(method: string, request: object, { signal, timeoutMs = CALL_TIMEOUT_MS }: CallOptions): Promise<unknown> {
    const send = (authorization: string): Promise<HttpReply> =>
      this.http.request({ body: JSON.stringify(request), authorization, timeoutMs, signal });
    const used = this.#authorization ??= this.#readAuthorization();
    let reply = await send(used);
    // A restarted node has a new cookie.
    if (reply.status === 401 && (this.#authorization = this.#readAuthorization()) !== used) {
      reply = await send(this.#authorization);
    }
    if (reply.status === 401) {
      const remedy = "cookiePath" in this.#address ? `the cookie ${this.#address.cookiePath}` : "the user and password";
      throw new BitcensusError(`The node at ${this.http.url} refused the credentials. Check ${remedy}`);
    }
    if (reply.status === 403) {
      throw new MethodForbiddenError(
        `The node does not let this user call ${method}. Add it to rpcwhitelist, and check rpcallowip`,
      );
    }
    try {
      return JSON.parse(new TextDecoder().decode(reply.body));
    } catch (cause) {
      const found = reply.status === 200 ? "broken JSON" : `HTTP ${reply.status} ${replyText(reply)}`;
      throw new BitcensusError(`${this.http.url} answered ${method} with ${found}. Is it a node's RPC port?`, {
        cause,
      });
    }
  }

  #readAuthorization(): string {
    const address = this.#address;
    const credentials = "cookiePath" in address
      ? readCookie(address.cookiePath)
      : `${address.user}:${address.password}`;
    return `Basic ${new TextEncoder().encode(credentials).toBase64()}`;
  }
}

function readCookie(path: string): string {
  try {
    return Deno.readTextFileSync(path).trim();
  } catch (cause) {
    if (cause instanceof Deno.errors.NotFound) {
      throw new NodeUnavailableError(
        `There is no RPC cookie at ${path}. Start bitcoind, or name it with --bitcoin-dir, --rpc-cookie or --rpc-url`,
        "down",
      );
    }
    throw new BitcensusError(
      `Cannot read the RPC cookie: ${messageOf(cause)}. Set rpccookieperms=group on the node and join its group`,
      { cause },
    );
  }
}
