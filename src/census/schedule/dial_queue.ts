import type { Endpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { Outcome } from "../net/outcome.ts";

/** Sources that are not peers. The first two are dialled before all else. */
export const LAST_RUN = "last run";
export const SEED = "seed";
export const DNS = "dns";
export const OWN_NODE = "own node";
export const HISTORY = "history";
/** Rows of a DNS seeder's dump that are not marked good. Nearly all are dead, so they are dialled last. */
export const STALE_SEED = "stale seed";
export const BOOTSTRAP_SOURCES: ReadonlySet<string> = new Set([LAST_RUN, SEED, DNS, OWN_NODE, HISTORY, STALE_SEED]);
/** The sources whose addresses are taken to be live nodes. */
export const NODE_SOURCES: ReadonlySet<string> = new Set([LAST_RUN, SEED, DNS, HISTORY]);
/** One peer may supply a tenth of the queue's capacity, but never less than this, which is ten full replies. */
const PEER_SHARE_MIN = 10_000;
/**
 * An address goes ahead of others each time that its mentions reach one of these. A real address is named by many nodes,
 * and a reply holds only 1,000, so a flood that repeats itself is that much smaller.
 */
const MENTION_LEVELS = [2, 4, 8, 16];
export const MENTIONS_MAX: number = MENTION_LEVELS.at(-1)!;

export interface Candidate extends Endpoint {
  readonly id: number;
  /** The peer or bootstrap that first supplied the address. */
  readonly source: string;
  readonly heardAt: number;
  outcome: Outcome | undefined;
  /** How often it has been named. Undefined for a seed or a node of the last run, and once it has been dialled. */
  mentions?: number;
}

const isNamedOnce = ({ mentions }: Candidate): boolean => mentions === 1;

interface Source {
  /** Oldest first, so the freshest is popped. Those that have been named again since are skipped. */
  queue: Candidate[];
  /** How many of them have not. */
  waiting: number;
  added: number;
  inRotation: boolean;
}

/**
 * The order in which to dial one group of networks: the seeds, then the last run's nodes, then the addresses that were
 * named most often, then the other sources in round robin, each with its most recent address first. Stale seeds come last.
 */
export class DialQueue {
  size = 0;
  /** True once an address has been rejected or evicted for lack of room. */
  capped = false;
  readonly dialled: boolean;

  readonly #capacity: number;
  readonly #sources = new Map<string, Source>();
  readonly #seeds: Candidate[] = [];
  readonly #lastRun: Candidate[] = [];
  readonly #stale = this.#source(STALE_SEED);
  /** For each of `MENTION_LEVELS`. One that has moved up, and so has been dialled first, is skipped. */
  readonly #repeated = MENTION_LEVELS.map(() => [] as Candidate[]);
  #repeatedCount = 0;
  readonly #rotation: Source[] = [];
  #turn = 0;
  #seedsTaken = 0;
  #staleOpen = false;

  /** If `dialled` is false, addresses are counted but never queued. */
  constructor(capacity: number, dialled: boolean) {
    this.#capacity = capacity;
    this.dialled = dialled;
  }

  get hasNext(): boolean {
    return this.#seedsTaken < this.#seeds.length || this.#lastRun.length > 0 ||
      this.#repeatedCount > 0 || (this.#staleOpen && this.#stale.waiting > 0) ||
      this.#rotation.some((source) => source.waiting > 0);
  }

  /** The limit on stale seeds, which may fill half of the queue. */
  get staleSeedsMax(): number {
    return Math.floor(this.#capacity / 2);
  }

  /** Releases the stale seeds; call it once no other address is left. Returns true if there are any to release. */
  openStaleSeeds(): boolean {
    if (this.#staleOpen || this.#stale.waiting === 0) return false;
    return this.#staleOpen = true;
  }

  hasRoomFor(sourceName: string): boolean {
    return this.size < this.#capacity && this.#shareLeft(sourceName) > 0;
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
    const level = MENTION_LEVELS.indexOf(++candidate.mentions);
    this.#repeated[level]?.push(candidate);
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
      for (let candidate; (candidate = this.#repeated[level]!.pop());) {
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
    return this.#staleOpen && this.#stale.waiting > 0 ? this.#takeFreshest(this.#stale) : undefined;
  }

  /**
   * Makes room for `count` addresses from a source, and returns the candidates evicted. Stale seeds go first. Then the
   * source with the longest queue loses its oldest addresses, until the two sources would have equal queues. An address that
   * has been named twice stays.
   */
  makeRoom(sourceName: string, count: number): Candidate[] {
    const [newcomer, free] = [this.#source(sourceName), this.#capacity - this.size];
    const wanted = Math.min(count, this.#shareLeft(sourceName));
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

  #takeFreshest(source: Source): Candidate {
    source.queue.length = source.queue.findLastIndex(isNamedOnce) + 1;
    const candidate = source.queue.pop()!;
    candidate.mentions = undefined;
    source.waiting--;
    return candidate;
  }

  #evictOldest(source: Source, count: number): Candidate[] {
    if (count <= 0 || source.waiting === 0) return [];
    if (source.queue.length > source.waiting) source.queue = source.queue.filter(isNamedOnce);
    const evicted = source.queue.splice(0, count);
    source.waiting -= evicted.length;
    return evicted;
  }

  #shareLeft(sourceName: string): number {
    if (sourceName === STALE_SEED) return this.staleSeedsMax - this.#source(sourceName).added;
    if (BOOTSTRAP_SOURCES.has(sourceName)) return Infinity;
    return Math.max(PEER_SHARE_MIN, this.#capacity / 10) - this.#source(sourceName).added;
  }

  #source(name: string): Source {
    if (!this.#sources.has(name)) this.#sources.set(name, { queue: [], waiting: 0, added: 0, inRotation: false });
    return this.#sources.get(name)!;
  }
}
