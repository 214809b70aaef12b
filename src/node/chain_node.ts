import { BitcensusError } from "../base/errors.ts";
import { grouped, quoted } from "../base/text.ts";
import { type Network, NETWORKS, signetOf } from "../bitcoin/networks.ts";
import { MethodUnavailableError, RpcError } from "./errors.ts";
import type { HttpReply } from "./http.ts";
import type { NodeAddress } from "./locate.ts";
import type { Patience } from "./patience.ts";
import { CALL_TIMEOUT_MS, RpcClient } from "./rpc.ts";

const UNKNOWN_BLOCK = -5;
const OUT_OF_RANGE = -8;
/** A node this close to its headers is merely fetching the latest blocks. */
const BLOCKS_BEHIND_MAX = 24;
const CALLS_PER_BATCH = 2000;

export interface BlockId {
  readonly height: number;
  readonly hash: string;
}

export interface HeaderInfo extends BlockId {
  readonly previousblockhash?: string;
  readonly time: number;
  readonly nTx: number;
}

export interface ChainInfo {
  readonly blocks: number;
  readonly headers: number;
  readonly initialblockdownload: boolean;
  readonly pruned: boolean;
  readonly pruneheight?: number;
  readonly signet_challenge?: string;
  readonly backgroundvalidation?: unknown;
}

export interface ChainTip extends BlockId {
  readonly branchlen: number;
  readonly status: string;
}

function unless<T>(rpcCode: number, call: Promise<T>): Promise<T | undefined> {
  return call.catch((error) => {
    if (error instanceof RpcError && error.rpcCode === rpcCode) return undefined;
    throw error;
  });
}

function checkedHash(hash: unknown): string {
  if (typeof hash === "string" && /^[\da-f]{64}$/.test(hash)) return hash;
  throw new BitcensusError(`The node gave ${quoted(String(hash))} as a block hash`);
}

/** The node's view of the chain, asked patiently. Only `getblockcount`, `getblockhash` and `getblock` must be allowed. */
export class ChainNode implements Disposable {
  readonly address: NodeAddress;
  readonly patience: Patience;
  readonly signal: AbortSignal;
  readonly #rpc: RpcClient;
  /** Each refusal is a line in the node's log, so a method is tried once. */
  readonly #unavailable = new Set<string>();

  constructor(address: NodeAddress, patience: Patience, signal: AbortSignal) {
    this.address = address;
    this.patience = patience;
    this.signal = signal;
    this.#rpc = new RpcClient(address);
  }

  call<Result>(method: string, ...parameters: unknown[]): Promise<Result> {
    return this.patience.retry(() => this.#send<Result>(method, parameters), this.signal);
  }

  /** For a call that must not run twice: it is sent again only if the node turned it away. */
  callOnce<Result>(method: string, parameters: readonly unknown[], timeoutMs?: number): Promise<Result> {
    const send = (): Promise<Result> => this.#send<Result>(method, parameters, timeoutMs);
    return this.patience.retry(send, this.signal, ["down", "stalled", "cut"]);
  }

  #send<Result>(method: string, parameters: readonly unknown[], timeoutMs?: number): Promise<Result> {
    return this.#rpc.call<Result>(method, parameters, { signal: this.signal, timeoutMs });
  }

  /** Undefined if the node lacks the method or forbids it. */
  optional<Result>(method: string, ...parameters: unknown[]): Promise<Result | undefined> {
    return this.#ifAvailable(method, () => this.call<Result>(method, ...parameters));
  }

  rest(path: string): Promise<HttpReply> {
    const request = { path: `rest/${path}`, timeoutMs: CALL_TIMEOUT_MS, signal: this.signal };
    return this.patience.retry(() => this.#rpc.http.request(request), this.signal);
  }

  /** The first contact. With `wait`, a node that is not up yet is waited for. */
  async network({ wait = false } = {}): Promise<Network> {
    // A node that is not there is otherwise more likely a wrong address.
    const genesis = await this.patience.retry(() => this.#send("getblockhash", [0]), this.signal, wait ? [] : ["down"]);
    const network = Object.values(NETWORKS).find(({ genesisHash }) => genesisHash === genesis);
    if (network === undefined) {
      throw new BitcensusError(`The node's first block, ${checkedHash(genesis)}, is not Bitcoin's`);
    }
    const challenge = network.name === "signet" ? (await this.info())?.signet_challenge : undefined;
    return challenge === undefined ? network : signetOf(challenge);
  }

  info(): Promise<ChainInfo | undefined> {
    return this.optional("getblockchaininfo");
  }

  async checkSynced(network: Network): Promise<void> {
    const { blocks = 0, headers = 0, initialblockdownload } = await this.info() ?? {};
    // A regtest node calls itself syncing whenever its tip is a day old.
    if (headers - blocks <= BLOCKS_BEHIND_MAX && (!initialblockdownload || network.name === "regtest")) return;
    const progress = `block ${grouped(blocks)} of ${grouped(headers)}`;
    throw new BitcensusError(`The node is still syncing: ${progress}. Run this once it has caught up`);
  }

  async height(): Promise<number> {
    const height = await this.call<number>("getblockcount");
    if (Number.isInteger(height)) return height;
    throw new BitcensusError(`The node gave ${quoted(String(height))} as its height`);
  }

  /** Undefined above the tip. */
  async hashAt(height: number): Promise<string | undefined> {
    const hash = await unless(OUT_OF_RANGE, this.call("getblockhash", height));
    return hash === undefined ? undefined : checkedHash(hash);
  }

  async isActive({ height, hash }: BlockId): Promise<boolean> {
    return await this.hashAt(height) === hash;
  }

  /** Undefined if any is above the tip. A reorg can fall between two of them: check their parents. */
  async hashesAt(heights: readonly number[]): Promise<string[] | undefined> {
    return (await unless(OUT_OF_RANGE, this.#batch("getblockhash", heights.map((height) => [height]))))?.map(
      checkedHash,
    );
  }

  /** Undefined for a block that the node has never heard of. */
  async header(hash: string): Promise<HeaderInfo | undefined> {
    return (await unless(UNKNOWN_BLOCK, this.headers([hash])))?.[0];
  }

  async headers(hashes: readonly string[]): Promise<HeaderInfo[]> {
    const calls = hashes.map((hash) => [hash]);
    const headers = await this.#ifAvailable("getblockheader", () => this.#batch<HeaderInfo>("getblockheader", calls)) ??
      [];
    // One at a time, since each of these lists its transactions.
    for (const hash of hashes.slice(headers.length)) {
      const { height, previousblockhash, time, nTx } = await this.call<HeaderInfo>("getblock", hash, 1);
      headers.push({ hash, height, previousblockhash, time, nTx });
    }
    return headers;
  }

  [Symbol.dispose](): void {
    this.#rpc[Symbol.dispose]();
  }

  async #batch<Result>(method: string, calls: readonly unknown[][]): Promise<Result[]> {
    const results: Result[] = [];
    for (let start = 0; start < calls.length; start += CALLS_PER_BATCH) {
      const batch = calls.slice(start, start + CALLS_PER_BATCH);
      results.push(
        ...await this.patience.retry(
          () => this.#rpc.batch<Result>(method, batch, { signal: this.signal }),
          this.signal,
        ),
      );
    }
    return results;
  }

  async #ifAvailable<Result>(method: string, call: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return this.#unavailable.has(method) ? undefined : await call();
    } catch (error) {
      if (!(error instanceof MethodUnavailableError)) throw error;
      this.#unavailable.add(method);
      return undefined;
    }
  }
}
