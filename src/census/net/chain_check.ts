/** Works out from a peer's headers whether it follows the operator's chain. It is the peer's claim: no work is checked. */
import { encodeGetHeaders, HEADERS_MAX, type HeadersReply, LOCATOR_MAX } from "../../bitcoin/p2p/headers.ts";
import type { ChainStanding } from "../../tables/census.ts";

/** The block that is asked for is this far below our tip, so that a peer which is a little slow has it too. */
const DEPTH = 6;
/** Each follow-up narrows the search a hundredfold, and a reply covers 2,000 blocks. So two are enough for mainnet. */
const FOLLOW_UPS_MAX = 3;

export interface ChainVerdict {
  readonly chain: ChainStanding;
  /** For another chain: the last block that it shares with ours. */
  readonly forkHeight?: number;
}

interface Question {
  /** The locator's heights, highest first. */
  readonly heights: readonly number[];
  readonly hashes: readonly string[];
  readonly payload: Uint8Array;
}

/** Undefined if the peer does not answer. */
export type AskHeaders = (payload: Uint8Array) => Promise<HeadersReply | undefined>;

/** The operator's chain, as it was when the run began. */
export class OwnChain {
  /** The first request is the same for every peer. */
  first!: Question;
  readonly #target: number;
  readonly #protocolVersion: number;
  readonly #fetch: (heights: readonly number[]) => Promise<string[]>;
  readonly #hashes = new Map<number, string>();

  private constructor(
    target: number,
    protocolVersion: number,
    fetch: (heights: readonly number[]) => Promise<string[]>,
  ) {
    this.#target = target;
    this.#protocolVersion = protocolVersion;
    this.#fetch = fetch;
  }

  /** `tipHeight` is at least 1. `fetch` gives our hashes. */
  static async open(
    tipHeight: number,
    protocolVersion: number,
    fetch: (heights: readonly number[]) => Promise<string[]>,
  ): Promise<OwnChain> {
    const target = Math.max(1, tipHeight - DEPTH), chain = new OwnChain(target, protocolVersion, fetch);
    const heights: number[] = [];
    for (let back = 1; back < target; back *= 4) heights.push(target - back);
    chain.first = await chain.#question([...heights, 0], target);
    return chain;
  }

  /** `reply` answers the first request. Undefined if there is no clear answer. */
  async verdictOf(reply: HeadersReply | undefined, ask: AskHeaders): Promise<ChainVerdict | undefined> {
    for (let question = this.first, followUps = 0; reply !== undefined; followUps++) {
      if (reply.count === 0) {
        // Its tip is in the locator, or it has too little work to answer at all. Only then is the first block withheld too.
        const first = await ask((await this.#question([0], 1)).payload);
        return first?.count && first.hashAt(0) === this.#hashes.get(1) ? { chain: "behind" } : undefined;
      }
      const place = question.hashes.indexOf(reply.parent!), start = question.heights[place];
      if (start === undefined) return undefined;
      const count = Math.min(reply.count, this.#target - start),
        shared = start + await this.#countOurs(reply, start, count);
      if (shared === this.#target) return { chain: "same" };
      if (shared < start + count) return { chain: "other", forkHeight: shared };
      if (reply.count < HEADERS_MAX) return { chain: "behind" };
      if (followUps === FOLLOW_UPS_MAX) return undefined;
      // The peer has `shared`, and lacks the locator's block above.
      const lacked = Math.max(shared + 1, question.heights[place - 1] ?? this.#target);
      const step = Math.ceil((lacked - shared) / LOCATOR_MAX);
      const heights = Array.from({ length: Math.ceil((lacked - shared) / step) }, (_, index) => shared + index * step);
      question = await this.#question(heights.reverse(), this.#target);
      reply = await ask(question.payload);
    }
    return undefined;
  }

  /** How many of the reply's first `count` headers are ours. They follow the height `start`. */
  async #countOurs(reply: HeadersReply, start: number, count: number): Promise<number> {
    let [ours, foreign] = [0, count + 1];
    for (let tried = count; foreign - ours > 1; tried = ours + foreign >> 1) {
      if (reply.hashAt(tried - 1) === (await this.#hashesAt([start + tried]))[0]) ours = tried;
      else foreign = tried;
    }
    return ours;
  }

  async #question(heights: readonly number[], stopHeight: number): Promise<Question> {
    const [stop, ...hashes] = await this.#hashesAt([stopHeight, ...heights]);
    return { heights, hashes, payload: encodeGetHeaders(this.#protocolVersion, hashes, stop!) };
  }

  async #hashesAt(heights: readonly number[]): Promise<string[]> {
    const missing = heights.filter((height) => !this.#hashes.has(height));
    if (missing.length > 0) {
      (await this.#fetch(missing)).forEach((hash, index) => this.#hashes.set(missing[index]!, hash));
    }
    return heights.map((height) => this.#hashes.get(height)!);
  }
}
