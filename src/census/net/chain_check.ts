/** Works out from a peer's headers whether it follows the operator's chain. Proof of work is not checked. */
import { encodeGetHeaders, HEADERS_MAX, type HeadersReply, LOCATOR_MAX } from "../../bitcoin/p2p/headers.ts";
import type { ChainAgreement } from "../../tables/census.ts";

/** The block that is asked for is this far below our tip, so that a peer which is a little slow has it too. */
const TARGET_DEPTH = 6;
/** Each follow-up narrows the search a hundredfold, and a reply covers 2,000 blocks. So two are enough for mainnet. */
const FOLLOW_UPS_MAX = 3;

export interface ChainVerdict {
  readonly chain: ChainAgreement;
  /** For a peer on another chain, this is the height of the last block that it shares with ours. */
  readonly forkHeight?: number;
}

interface HeadersRequest {
  /** These are the heights of the locator's blocks, highest first. */
  readonly heights: readonly number[];
  readonly hashes: readonly string[];
  readonly payload: Uint8Array;
}

/** Sends a `getheaders` payload to the peer. Resolves to undefined if the peer does not answer. */
export type AskHeaders = (payload: Uint8Array) => Promise<HeadersReply | undefined>;

/** Holds the operator's chain as it was when the run began, to compare peers with. */
export class OwnChain {
  /** The first request is the same for every peer. */
  firstRequest!: HeadersRequest;
  readonly #targetHeight: number;
  readonly #protocolVersion: number;
  readonly #fetchHashes: (heights: readonly number[]) => Promise<string[]>;
  readonly #hashes = new Map<number, string>();

  private constructor(
    targetHeight: number,
    protocolVersion: number,
    fetchHashes: (heights: readonly number[]) => Promise<string[]>,
  ) {
    this.#targetHeight = targetHeight;
    this.#protocolVersion = protocolVersion;
    this.#fetchHashes = fetchHashes;
  }

  /** `tipHeight` must be at least 1. `fetchHashes` returns the operator's block hashes at the given heights. */
  static async open(
    tipHeight: number,
    protocolVersion: number,
    fetchHashes: (heights: readonly number[]) => Promise<string[]>,
  ): Promise<OwnChain> {
    const targetHeight = Math.max(1, tipHeight - TARGET_DEPTH);
    const chain = new OwnChain(targetHeight, protocolVersion, fetchHashes);
    const heights: number[] = [];
    for (let back = 1; back < targetHeight; back *= 4) heights.push(targetHeight - back);
    chain.firstRequest = await chain.#buildRequest([...heights, 0], targetHeight);
    return chain;
  }

  /** `reply` is the peer's answer to `firstRequest`. Returns undefined if the peer gives no clear answer. */
  async verdictOf(reply: HeadersReply | undefined, ask: AskHeaders): Promise<ChainVerdict | undefined> {
    for (let request = this.firstRequest, followUps = 0; reply !== undefined; followUps++) {
      if (reply.count === 0) {
        // Either the peer's tip is in the locator, or the peer has too little work to serve any headers. Asking for
        // block 1 tells the two apart.
        const first = await ask((await this.#buildRequest([0], 1)).payload);
        return first?.count && first.hashAt(0) === this.#hashes.get(1) ? { chain: "behind" } : undefined;
      }
      const locatorIndex = request.hashes.indexOf(reply.parent!);
      const start = request.heights[locatorIndex];
      if (start === undefined) return undefined;
      const count = Math.min(reply.count, this.#targetHeight - start);
      const shared = start + await this.#countSharedHeaders(reply, start, count);
      if (shared === this.#targetHeight) return { chain: "same" };
      if (shared < start + count) return { chain: "other", forkHeight: shared };
      if (reply.count < HEADERS_MAX) return { chain: "behind" };
      if (followUps === FOLLOW_UPS_MAX) return undefined;
      // The peer has the block at height `shared`, and lacks the next higher block of the locator.
      const lacked = Math.max(shared + 1, request.heights[locatorIndex - 1] ?? this.#targetHeight);
      const step = Math.ceil((lacked - shared) / LOCATOR_MAX);
      const heights = Array.from({ length: Math.ceil((lacked - shared) / step) }, (_, index) => shared + index * step);
      request = await this.#buildRequest(heights.reverse(), this.#targetHeight);
      reply = await ask(request.payload);
    }
    return undefined;
  }

  /** Counts how many of the reply's first `count` headers, which follow height `start`, are on our chain. */
  async #countSharedHeaders(reply: HeadersReply, start: number, count: number): Promise<number> {
    let ours = 0;
    let foreign = count + 1;
    for (let tried = count; foreign - ours > 1; tried = ours + foreign >> 1) {
      if (reply.hashAt(tried - 1) === (await this.#hashesAt([start + tried]))[0]) ours = tried;
      else foreign = tried;
    }
    return ours;
  }

  async #buildRequest(heights: readonly number[], stopHeight: number): Promise<HeadersRequest> {
    const [stop, ...hashes] = await this.#hashesAt([stopHeight, ...heights]);
    return { heights, hashes, payload: encodeGetHeaders(this.#protocolVersion, hashes, stop!) };
  }

  async #hashesAt(heights: readonly number[]): Promise<string[]> {
    const missing = heights.filter((height) => !this.#hashes.has(height));
    if (missing.length > 0) {
      (await this.#fetchHashes(missing)).forEach((hash, index) => this.#hashes.set(missing[index]!, hash));
    }
    return heights.map((height) => this.#hashes.get(height)!);
  }
}
