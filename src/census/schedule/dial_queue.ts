import type { Endpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { Outcome } from "../net/outcome.ts";

/** These sources of addresses are not peers. The first two are dialled before all others. */
export const LAST_RUN = "last run";
export const SEED = "seed";
export const DNS = "dns";
export const OWN_NODE = "own node";
export const HISTORY = "history";
/**
 * Stale seeds are the rows of a DNS seeder's dump that are not marked good. Nearly all are dead, so they are dialled
 * last.
 */
export const STALE_SEED = "stale seed";
export const BOOTSTRAP_SOURCES: ReadonlySet<string> = new Set([LAST_RUN, SEED, DNS, OWN_NODE, HISTORY, STALE_SEED]);
/** The addresses from these sources are taken to be live nodes. */
export const NODE_SOURCES: ReadonlySet<string> = new Set([LAST_RUN, SEED, DNS, HISTORY]);
/** One peer may supply a tenth of the queue's capacity, but never less than this, which is ten full replies. */
const PEER_QUOTA_MIN = 10_000;
/**
 * An address moves ahead in the queue each time that its mentions reach one of these counts. Many nodes name a real
 * address. A reply holds only 1,000, so an attacker who repeats fake addresses can send that many fewer.
 * The counts are of mentions, not of distinct peers, and a resumed run starts them again.
 */
const MENTION_LEVELS = [2, 4, 8, 16];
export const MENTIONS_MAX: number = MENTION_LEVELS.at(-1)!;

export interface Candidate extends Endpoint {
  readonly id: number;
  /** The source is the peer or bootstrap that first supplied the address. */
  readonly source: string;
  readonly heardAt: number;
  outcome: Outcome | undefined;
  /**
   * This counts how often the address has been named. It is undefined for a seed, for a node of the last run, and once
   * the address has been dialled.
   */
  mentions?: number;
}

const isNamedOnce = ({ mentions }: Candidate): boolean => mentions === 1;

interface SourceQueue {
  /** The queue is sorted oldest first, so that the freshest is popped. Candidates that were named again are skipped. */
  queue: Candidate[];
  /** This many candidates in the queue have been named only once. */
  waiting: number;
  added: number;
  inRotation: boolean;
}

/**
 * Orders the dials of one group of networks: the seeds, then the last run's nodes, then the addresses that were named
 * most often, then the other sources in round robin, each with its most recent address first. Stale seeds come last.
 */
export class DialQueue {
  size = 0;
  /** This is true once an address has been rejected or evicted for lack of room. */
  capped = false;
  readonly dialled: boolean;

  readonly #capacity: number;
  readonly #sources = new Map<string, SourceQueue>();
  readonly #seeds: Candidate[] = [];
  readonly #lastRun: Candidate[] = [];
  readonly #stale = this.#source(STALE_SEED);
  /**
   * There is one list for each of `MENTION_LEVELS`. A candidate that was already dialled from a higher level is
   * skipped.
   */
  readonly #byMentionLevel = MENTION_LEVELS.map(() => [] as Candidate[]);
  #repeatedCount = 0;
  readonly #rotation: SourceQueue[] = [];
  #turn = 0;
  #seedsTaken = 0;
  #staleReleased = false;

  /** If `dialled` is false, addresses are counted but never queued. */
  constructor(capacity: number, dialled: boolean) {
    this.#capacity = capacity;
    this.dialled = dialled;
  }

  get hasNext(): boolean {
    return this.#seedsTaken < this.#seeds.length || this.#lastRun.length > 0 ||
      this.#repeatedCount > 0 || (this.#staleReleased && this.#stale.waiting > 0) ||
      this.#rotation.some((source) => source.waiting > 0);
  }

  /** Stale seeds may fill half of the queue. */
  get staleSeedsMax(): number {
    return Math.floor(this.#capacity / 2);
  }

  /** Lets the stale seeds be dialled, for when no other address is left. Returns true if this call released any. */
  releaseStaleSeeds(): boolean {
    if (this.#staleReleased || this.#stale.waiting === 0) return false;
    this.#staleReleased = true;
    return true;
  }

  hasRoomFor(sourceName: string): boolean {
    return this.size < this.#capacity && this.#quotaLeft(sourceName) > 0;
  }

  /** Adds a candidate. Call `sort` after adding a batch. */
  add(candidate: Candidate): void {
    const source = this.#source(candidate.source);
    source.added++;
    this.size++;
    if (!this.dialled || candidate.outcome !== undefined) return;
    if (candidate.source === SEED) this.#seeds.push(candidate);
    else if (candidate.source === LAST_RUN) this.#lastRun.push(candidate);
    else {
      candidate.mentions = 1;
      source.queue.push(candidate);
      source.waiting++;
    }
  }

  /** Counts one more mention of a candidate. */
  mention(candidate: Candidate): void {
    if (candidate.mentions === undefined) return;
    candidate.mentions++;
    const level = MENTION_LEVELS.indexOf(candidate.mentions);
    this.#byMentionLevel[level]?.push(candidate);
    if (level !== 0) return;
    this.#source(candidate.source).waiting--;
    this.#repeatedCount++;
  }

  /** Sorts one source's addresses by time, or every source's if none is named. */
  sort(sourceName?: string): void {
    for (const source of sourceName === undefined ? this.#sources.values() : [this.#source(sourceName)]) {
      source.queue.sort((a, b) => a.heardAt - b.heardAt);
      if (source === this.#stale) continue;
      if (!source.inRotation) this.#rotation.push(source);
      source.inRotation = true;
    }
  }

  next(): Candidate | undefined {
    if (this.#seedsTaken < this.#seeds.length) return this.#seeds[this.#seedsTaken++];
    if (this.#lastRun.length > 0) return this.#lastRun.pop();
    for (let level = MENTION_LEVELS.length - 1; level >= 0 && this.#repeatedCount > 0; level--) {
      const candidates = this.#byMentionLevel[level]!;
      while (candidates.length > 0) {
        const candidate = candidates.pop()!;
        if (candidate.mentions === undefined) continue;
        candidate.mentions = undefined;
        this.#repeatedCount--;
        return candidate;
      }
    }
    while (this.#rotation.length > 0) {
      this.#turn %= this.#rotation.length;
      const source = this.#rotation[this.#turn]!;
      if (source.waiting > 0) {
        this.#turn++;
        return this.#takeFreshest(source);
      }
      source.inRotation = false;
      source.queue = [];
      this.#rotation.splice(this.#turn, 1);
    }
    return this.#staleReleased && this.#stale.waiting > 0 ? this.#takeFreshest(this.#stale) : undefined;
  }

  /**
   * Makes room for `count` addresses from a source, and returns the candidates evicted. Stale seeds go first. Then the
   * source with the longest queue loses its oldest addresses, until the two sources would have equal queues. An address
   * that has been named twice stays.
   */
  makeRoom(sourceName: string, count: number): Candidate[] {
    const newcomer = this.#source(sourceName);
    const free = this.#capacity - this.size;
    const wanted = Math.min(count, this.#quotaLeft(sourceName));
    if (wanted <= free || sourceName === STALE_SEED) return [];
    const stale = this.#evictOldest(this.#stale, wanted - free);
    const room = free + stale.length;
    const longest = this.#rotation.reduce((a, b) => b.waiting > a.waiting ? b : a, newcomer);
    const surplus = Math.floor((longest.waiting - newcomer.waiting - room) / 2);
    const evicted = stale.concat(this.#evictOldest(longest, Math.min(wanted - room, surplus)));
    this.size -= evicted.length;
    this.capped ||= evicted.length > 0;
    return evicted;
  }

  #takeFreshest(source: SourceQueue): Candidate {
    source.queue.length = source.queue.findLastIndex(isNamedOnce) + 1;
    const candidate = source.queue.pop()!;
    candidate.mentions = undefined;
    source.waiting--;
    return candidate;
  }

  #evictOldest(source: SourceQueue, count: number): Candidate[] {
    if (count <= 0 || source.waiting === 0) return [];
    if (source.queue.length > source.waiting) source.queue = source.queue.filter(isNamedOnce);
    const evicted = source.queue.splice(0, count);
    source.waiting -= evicted.length;
    return evicted;
  }

  #quotaLeft(sourceName: string): number {
    if (sourceName === STALE_SEED) return this.staleSeedsMax - this.#source(sourceName).added;
    if (BOOTSTRAP_SOURCES.has(sourceName)) return Infinity;
    return Math.max(PEER_QUOTA_MIN, this.#capacity / 10) - this.#source(sourceName).added;
  }

  #source(name: string): SourceQueue {
    if (!this.#sources.has(name)) this.#sources.set(name, { queue: [], waiting: 0, added: 0, inRotation: false });
    return this.#sources.get(name)!;
  }
}
