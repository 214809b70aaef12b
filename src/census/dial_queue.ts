import type { Endpoint } from "../bitcoin/endpoint.ts";
import type { Outcome } from "./outcome.ts";

/** Sources that are not peers. The first two are dialled before all else. */
export const LAST_RUN = "last run";
export const SEED = "seed";
export const DNS = "dns";
export const OWN_NODE = "own node";
export const HISTORY = "history";
export const BOOTSTRAP_SOURCES: ReadonlySet<string> = new Set([LAST_RUN, SEED, DNS, OWN_NODE, HISTORY]);
/** A peer may add a tenth of the cap, and at least this many: ten whole replies. */
const PEER_SHARE_MIN = 10_000;

export interface Candidate extends Endpoint {
  readonly id: number;
  /** Who named it first. */
  readonly source: string;
  readonly heardAt: number;
  outcome: Outcome | undefined;
}

interface Source {
  /** Oldest first, so the freshest is popped. */
  readonly queue: Candidate[];
  added: number;
  inRotation: boolean;
}

/** The order in which to dial one group of networks: sources take turns, each giving its freshest. */
export class DialQueue {
  size = 0;
  /** An address was turned away or evicted. */
  capped = false;
  readonly dialled: boolean;

  readonly #capacity: number;
  readonly #sources = new Map<string, Source>();
  readonly #first: Candidate[] = [];
  readonly #rotation: Source[] = [];
  #turn = 0;

  /** One that is not `dialled` only counts. */
  constructor(capacity: number, dialled: boolean) {
    this.#capacity = capacity;
    this.dialled = dialled;
  }

  get hasNext(): boolean {
    return this.#first.length > 0 || this.#rotation.some((source) => source.queue.length > 0);
  }

  hasRoomFor(sourceName: string): boolean {
    return this.size < this.#capacity && this.#shareLeft(sourceName) > 0;
  }

  /** Call `order` after a batch of these. */
  keep(candidate: Candidate): void {
    const source = this.#source(candidate.source);
    source.added++;
    this.size++;
    if (!this.dialled || candidate.outcome !== undefined) return;
    (candidate.source === LAST_RUN || candidate.source === SEED ? this.#first : source.queue).push(candidate);
  }

  /** Puts one source's addresses in order, or all sources'. */
  order(sourceName?: string): void {
    for (const source of sourceName === undefined ? this.#sources.values() : [this.#source(sourceName)]) {
      source.queue.sort((a, b) => a.heardAt - b.heardAt);
      if (!source.inRotation) this.#rotation.push(source);
      source.inRotation = true;
    }
  }

  next(): Candidate | undefined {
    if (this.#first.length > 0) return this.#first.pop();
    while (this.#rotation.length > 0) {
      this.#turn %= this.#rotation.length;
      const source = this.#rotation[this.#turn]!;
      if (source.queue.length > 0) {
        this.#turn++;
        return source.queue.pop();
      }
      source.inRotation = false;
      this.#rotation.splice(this.#turn, 1);
    }
    return undefined;
  }

  /** At the cap, the source with the most waiting gives up its stalest, until the two would be level. Returns those. */
  makeRoom(sourceName: string, count: number): Candidate[] {
    const [newcomer, room] = [this.#source(sourceName), this.#capacity - this.size];
    const wanted = Math.min(count, this.#shareLeft(sourceName));
    if (wanted <= room) return [];
    const longest = this.#rotation.reduce((a, b) => b.queue.length > a.queue.length ? b : a, newcomer);
    const surplus = Math.floor((longest.queue.length - newcomer.queue.length - room) / 2);
    const evicted = longest.queue.splice(0, Math.min(wanted - room, surplus));
    this.size -= evicted.length;
    this.capped ||= evicted.length > 0;
    return evicted;
  }

  #shareLeft(sourceName: string): number {
    if (BOOTSTRAP_SOURCES.has(sourceName)) return Infinity;
    return Math.max(PEER_SHARE_MIN, this.#capacity / 10) - this.#source(sourceName).added;
  }

  #source(name: string): Source {
    if (!this.#sources.has(name)) this.#sources.set(name, { queue: [], added: 0, inRotation: false });
    return this.#sources.get(name)!;
  }
}
