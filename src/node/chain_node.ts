import type { Clock } from "../base/clock.ts";
import { BitcensusError } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import { backoffMs, retry } from "../base/retry.ts";
import { grouped, quoted } from "../base/text.ts";
import { type Network, NETWORKS, signetOf } from "../bitcoin/networks.ts";
import { MethodUnavailableError, type NodeCondition, NodeUnavailableError, RpcError } from "./errors.ts";
import type { HttpReply } from "./rpc/http.ts";
import type { NodeAddress } from "./config/locate.ts";
import { CALL_TIMEOUT_MS, RpcClient } from "./rpc/client.ts";

const UNKNOWN_BLOCK = -5;
const OUT_OF_RANGE = -8;
/** A node at most this far behind its headers counts as synced: it is only fetching the latest blocks. */
const BLOCKS_BEHIND_MAX = 24;
const CALLS_PER_BATCH = 2000;
const RETRY_DELAY_MS = { first: 50, max: 5000 };
/** A restart truncates one reply. Give up if the same request is truncated more often than this. */
const TRUNCATIONS_MAX = 3;
const NOTE_AFTER_MS = 1000;

export interface ChainNodeOptions {
  /** A call is retried for this long while the node is down, starting or busy. */
  readonly waitMs: number;
  readonly clock: Clock;
  readonly reporter: Pick<Reporter, "note">;
  readonly signal: AbortSignal;
}

export interface BlockId {
  readonly height: number;
  readonly hash: string;
}

export interface HeaderInfo extends BlockId {
  readonly previousblockhash?: string;
  readonly time: number;
  readonly mediantime: number;
  readonly nTx: number;
  readonly version: number;
  /** These two are in hex. */
  readonly bits: string;
  readonly chainwork: string;
  readonly difficulty: number;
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

/** Lists the heights from `first` up to and including `last`. */
export function heightsFrom(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

function undefinedOnRpcError<T>(rpcCode: number, call: Promise<T>): Promise<T | undefined> {
  return call.catch((error) => {
    if (error instanceof RpcError && error.rpcCode === rpcCode) return undefined;
    throw error;
  });
}

function checkedHash(hash: unknown): string {
  if (typeof hash === "string" && /^[\da-f]{64}$/.test(hash)) return hash;
  throw new BitcensusError(`The node gave ${quoted(String(hash))} as a block hash`);
}

/** Queries the node's chain, with retries. Only `getblockcount`, `getblockhash` and `getblock` must be allowed. */
export class ChainNode implements Disposable {
  readonly waitMs: number;
  readonly signal: AbortSignal;
  readonly #clock: Clock;
  readonly #reporter: Pick<Reporter, "note">;
  readonly #rpc: RpcClient;
  /** The node lacks or forbids these methods. They are not called again, because the node logs each refusal. */
  readonly #unavailable = new Set<string>();
  /** Calls that wait through the same outage share one note. */
  #outageNoted = false;

  /** If `address` is an `RpcClient`, its connection is shared. */
  constructor(address: NodeAddress | RpcClient, { waitMs, clock, reporter, signal }: ChainNodeOptions) {
    this.waitMs = waitMs;
    this.signal = signal;
    this.#clock = clock;
    this.#reporter = reporter;
    this.#rpc = address instanceof RpcClient ? address : new RpcClient(address);
  }

  /** This is the address that answered or, until one has, the first that will be tried. */
  get address(): NodeAddress {
    return this.#rpc.address;
  }

  /** Repeats `call` while the node is unavailable, for up to `waitMs`. A condition in `failOn` is not retried. */
  async retry<T>(call: () => Promise<T>, { failOn }: { failOn?: NodeCondition } = {}): Promise<T> {
    let truncations = 0;
    let waited = false;
    const result = await retry(call, {
      clock: this.#clock,
      signal: this.signal,
      delayMs: ({ error, attempt, elapsedMs }) => {
        if (!(error instanceof NodeUnavailableError) || error.condition === failOn) return undefined;
        if (elapsedMs >= this.waitMs) return undefined;
        if (error.condition === "truncated") truncations++;
        if (truncations > TRUNCATIONS_MAX) return undefined;
        if (!this.#outageNoted && elapsedMs >= NOTE_AFTER_MS) {
          this.#outageNoted = true;
          this.#reporter.note(`Waiting for the node. ${error.message}`);
        }
        waited = true;
        return backoffMs(attempt, RETRY_DELAY_MS.first, RETRY_DELAY_MS.max);
      },
    });
    if (waited) this.#outageNoted = false;
    return result;
  }

  call<Result>(method: string, ...parameters: unknown[]): Promise<Result> {
    return this.retry(() => this.callOnce<Result>(method, parameters));
  }

  /** Makes a single attempt, for a caller that decides what may be repeated. */
  callOnce<Result>(method: string, parameters: readonly unknown[], timeoutMs?: number): Promise<Result> {
    return this.#rpc.call<Result>(method, parameters, { signal: this.signal, timeoutMs });
  }

  /** Calls a method, and returns undefined if the node lacks it or forbids it. */
  optional<Result>(method: string, ...parameters: unknown[]): Promise<Result | undefined> {
    return this.#ifAvailable(method, () => this.call<Result>(method, ...parameters));
  }

  rest(path: string): Promise<HttpReply> {
    const request = { path: `rest/${path}`, timeoutMs: CALL_TIMEOUT_MS, signal: this.signal };
    return this.retry(() => this.#rpc.http.request(request));
  }

  /** Identifies the node's network from its genesis block. With `wait`, a node that is not up yet is waited for. */
  async network({ wait = false } = {}): Promise<Network> {
    // On the first call, a connection failure more likely means a wrong address than a restart, so fail at once.
    const genesis = await this.retry(() => this.callOnce("getblockhash", [0]), wait ? {} : { failOn: "down" });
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

  /** Tells whether the node began from a UTXO snapshot, and is still fetching the blocks below it. */
  async lacksOldBlocks(): Promise<boolean> {
    if ((await this.info())?.backgroundvalidation !== undefined) return true;
    const states = await this.optional<{ chainstates: { validated: boolean }[] }>("getchainstates");
    return states?.chainstates.some(({ validated }) => !validated) ?? false;
  }

  /** Says how far a syncing node has got, such as `block 5 of 9`. Returns undefined if it is synced. */
  async syncProgress(network: Network): Promise<string | undefined> {
    const { blocks = 0, headers = 0, initialblockdownload } = await this.info() ?? {};
    // Core also reports initial block download when its tip is merely a day old, so compare blocks with headers too. At
    // block 0 that proves nothing: the node may have received no headers yet.
    const caughtUp = !initialblockdownload || network.name === "regtest" || (blocks > 0 && blocks >= headers);
    if (caughtUp && headers - blocks <= BLOCKS_BEHIND_MAX) return undefined;
    return `block ${grouped(blocks)} of ${grouped(headers)}`;
  }

  async checkSynced(network: Network): Promise<void> {
    const progress = await this.syncProgress(network);
    if (progress === undefined) return;
    throw new BitcensusError(`The node is still syncing: ${progress}. Run this once it has caught up`);
  }

  async height(): Promise<number> {
    const height = await this.call<number>("getblockcount");
    if (Number.isInteger(height)) return height;
    throw new BitcensusError(`The node gave ${quoted(String(height))} as its height`);
  }

  /** Returns undefined for a height above the tip. */
  async hashAt(height: number): Promise<string | undefined> {
    const hash = await undefinedOnRpcError(OUT_OF_RANGE, this.call("getblockhash", height));
    return hash === undefined ? undefined : checkedHash(hash);
  }

  async isActive({ height, hash }: BlockId): Promise<boolean> {
    return await this.hashAt(height) === hash;
  }

  /**
   * Returns undefined if any height is above the tip. A reorg can happen mid-call, so callers must check parent hashes.
   */
  async hashesAt(heights: readonly number[]): Promise<string[] | undefined> {
    const calls = heights.map((height) => [height]);
    const hashes = await undefinedOnRpcError(OUT_OF_RANGE, this.#batch("getblockhash", calls));
    return hashes?.map(checkedHash);
  }

  /** Returns undefined for a block that the node has never heard of. */
  async header(hash: string): Promise<HeaderInfo | undefined> {
    return (await undefinedOnRpcError(UNKNOWN_BLOCK, this.headers([hash])))?.[0];
  }

  async headers(hashes: readonly string[]): Promise<HeaderInfo[]> {
    const calls = hashes.map((hash) => [hash]);
    const headers = await this.#ifAvailable("getblockheader", () => this.#batch<HeaderInfo>("getblockheader", calls)) ??
      [];
    // Fall back to `getblock`, unbatched because each reply lists all of the block's transactions.
    for (const hash of hashes.slice(headers.length)) {
      const { tx: _, ...header } = await this.call<HeaderInfo & { tx: unknown }>("getblock", hash, 1);
      headers.push(header);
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
      results.push(...await this.retry(() => this.#rpc.batch<Result>(method, batch, { signal: this.signal })));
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
