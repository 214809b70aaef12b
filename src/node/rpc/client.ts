import { BitcensusError } from "../../base/errors.ts";
import { printable } from "../../base/text.ts";
import { LoginRefusedError, MethodUnavailableError, NodeUnavailableError, RpcError } from "../errors.ts";
import { type HttpReply, type NodeHttp, replyText } from "./http.ts";
import type { NodeAddress } from "../config/locate.ts";
import { type RpcRequest, RpcSession } from "./session.ts";

const WARMING_UP = -28;
const METHOD_NOT_FOUND = -32601;
/** The timeout is long, because a node that is writing a UTXO snapshot answers nothing for minutes. */
export const CALL_TIMEOUT_MS = 600_000;

export interface CallOptions {
  readonly signal: AbortSignal;
  readonly timeoutMs?: number;
}

export interface Rpc {
  call<Result>(method: string, parameters: readonly unknown[], options: CallOptions): Promise<Result>;
  /** Calls `method` once for each list of parameters, in a single request. Fails if any call fails. */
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

function isDown(error: unknown): boolean {
  return error instanceof NodeUnavailableError && error.condition === "down";
}

/** Calls Bitcoin Core over JSON-RPC, without retries. */
export class RpcClient implements Rpc, Disposable {
  /** There is one session for each address that the node may have, until one of them answers. */
  #sessions: readonly RpcSession[];

  constructor({ alternatives = [], ...address }: NodeAddress) {
    this.#sessions = [address, ...alternatives].map((each) => new RpcSession(each));
  }

  /** Once the node has answered, this is the address at which it did. */
  get address(): NodeAddress {
    return this.#sessions[0]!.address;
  }

  get http(): NodeHttp {
    return this.#sessions[0]!.http;
  }

  /** Tells whether the node refused the password login, so that its cookie was used instead. */
  get usedFallback(): boolean {
    return this.#sessions[0]!.usedFallback;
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

  /** Sends a request of another client's, and returns the reply unread. */
  forward(method: string, request: object, signal: AbortSignal): Promise<HttpReply> {
    return this.#send({ method, body: JSON.stringify(request), signal, timeoutMs: CALL_TIMEOUT_MS });
  }

  [Symbol.dispose](): void {
    for (const session of this.#sessions) session[Symbol.dispose]();
  }

  async #post(method: string, request: object, { signal, timeoutMs = CALL_TIMEOUT_MS }: CallOptions): Promise<unknown> {
    const reply = await this.#send({ method, body: JSON.stringify(request), signal, timeoutMs });
    try {
      return JSON.parse(new TextDecoder().decode(reply.body));
    } catch (cause) {
      const found = reply.status === 200 ? "broken JSON" : `HTTP ${reply.status} ${replyText(reply)}`;
      throw new BitcensusError(`${this.http.url} answered ${method} with ${found}. Is it a node's RPC port?`, {
        cause,
      });
    }
  }

  /** Tries each address in turn, and keeps the first that accepts the login, so that a job never switches nodes. */
  async #send(request: RpcRequest): Promise<HttpReply> {
    const failures: unknown[] = [];
    for (const session of this.#sessions) {
      try {
        const reply = await session.post(request);
        this.#keepOnly(session);
        return reply;
      } catch (error) {
        failures.push(error);
        if (isDown(error) || error instanceof LoginRefusedError) continue;
        this.#keepOnly(session);
        throw error;
      }
    }
    const [first] = failures;
    const others = new Set(this.#sessions.map(({ address }) => address.url)).difference(new Set([this.address.url]));
    if (first instanceof BitcensusError && others.size > 0) {
      first.message += `. No node took the login at ${[...others].join(" or ")} either`;
    }
    throw first;
  }

  #keepOnly(kept: RpcSession): void {
    for (const session of this.#sessions) if (session !== kept) session[Symbol.dispose]();
    this.#sessions = [kept];
  }
}
