import type { Endpoint, PeerNetwork } from "../bitcoin/endpoint.ts";
import { type Gossip, type Ipv4Key, ipv4KeyOf } from "../bitcoin/p2p_addr.ts";
import type { Outcome } from "./outcome.ts";

/** Sources that are not peers. The first two are dialled before all else. */
export const LAST_RUN = "last run";
export const SEED = "seed";
export const DNS = "dns";
export const OWN_NODE = "own node";
const BOOTSTRAP_SOURCES: ReadonlySet<string> = new Set([LAST_RUN, SEED, DNS, OWN_NODE]);
/** A peer may add a tenth of the cap, and at least this many: ten whole replies. */
const PEER_SHARE_MIN = 10_000;

export interface Candidate extends Endpoint {
  readonly id: number;
  /** Who named it first. */
  readonly source: string;
  readonly heardAt: number;
  outcome: Outcome | undefined;
}

export function cameFromPeer({ source }: Candidate): boolean {
  return !BOOTSTRAP_SOURCES.has(source);
}

interface Source {
  /** Oldest first, so the freshest is popped. */
  readonly queue: Candidate[];
  added: number;
  inRotation: boolean;
}

export interface FrontierChanges {
  readonly saved: readonly Candidate[];
  readonly evicted: readonly Candidate[];
}

function keyOf(endpoint: Endpoint): string | Ipv4Key {
  return endpoint.network === "ipv4" ? ipv4KeyOf(endpoint) : `${endpoint.host} ${endpoint.port}`;
}

/** Every address of a run, and the order in which to dial them: sources take turns, each giving its freshest. */
export class Frontier {
  /** An address that could have been dialled was turned away or evicted. */
  capped = false;
  /** An address of a network that is only counted was turned away. */
  countCapped = false;
  dialable = 0;

  readonly #capacity: number;
  readonly #dialled: ReadonlySet<PeerNetwork>;
  readonly #all = new Map<string | Ipv4Key, Candidate>();
  readonly #sources = new Map<string, Source>();
  readonly #first: Candidate[] = [];
  readonly #rotation: Source[] = [];
  #turn = 0;
  #nextId = 1;
  #changed = new Set<Candidate>();
  #evicted: Candidate[] = [];

  /** The networks that are only counted get a second `capacity` to share. */
  constructor(capacity: number, dialled: Iterable<PeerNetwork>) {
    this.#capacity = capacity;
    this.#dialled = new Set(dialled);
  }

  get hasNext(): boolean {
    return this.#first.length > 0 || this.#rotation.some((source) => source.queue.length > 0);
  }

  candidates(): Iterable<Candidate> {
    return this.#all.values();
  }

  isDialled({ network }: Endpoint): boolean {
    return this.#dialled.has(network);
  }

  has(endpoint: Endpoint): boolean {
    return this.#all.has(keyOf(endpoint));
  }

  hasIpv4(key: Ipv4Key): boolean {
    return this.#all.has(key);
  }

  restore(saved: Iterable<Candidate>): void {
    for (const candidate of saved) this.#keep(candidate);
    for (const source of this.#sources.values()) this.#order(source);
  }

  add(sourceName: string, entries: readonly Gossip[]): void {
    const source = this.#source(sourceName);
    const share = BOOTSTRAP_SOURCES.has(sourceName) ? Infinity : Math.max(PEER_SHARE_MIN, this.#capacity / 10);
    const fresh = entries.filter((entry) => !this.has(entry)).sort((a, b) => b.time - a.time);
    this.#makeRoom(source, Math.min(fresh.filter((entry) => this.isDialled(entry)).length, share - source.added));
    for (const entry of fresh) {
      if (this.has(entry)) continue;
      const dialled = this.isDialled(entry);
      if (source.added >= share || (dialled ? this.dialable : this.#all.size - this.dialable) >= this.#capacity) {
        this[dialled ? "capped" : "countCapped"] = true;
        continue;
      }
      const { network, host, port, time: heardAt } = entry;
      const candidate = { id: this.#nextId, network, host, port, source: sourceName, heardAt, outcome: undefined };
      this.#keep(candidate);
      this.#changed.add(candidate);
    }
    if (fresh.length > 0) this.#order(source);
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

  settle(candidate: Candidate, outcome: Outcome): void {
    candidate.outcome = outcome;
    this.#changed.add(candidate);
  }

  /** What a checkpoint must write since the last call. */
  takeChanges(): FrontierChanges {
    const changes = { saved: [...this.#changed], evicted: this.#evicted };
    this.#changed = new Set();
    this.#evicted = [];
    return changes;
  }

  #source(name: string): Source {
    if (!this.#sources.has(name)) this.#sources.set(name, { queue: [], added: 0, inRotation: false });
    return this.#sources.get(name)!;
  }

  #keep(candidate: Candidate): void {
    const source = this.#source(candidate.source);
    this.#all.set(keyOf(candidate), candidate);
    this.#nextId = Math.max(this.#nextId, candidate.id + 1);
    source.added++;
    if (!this.isDialled(candidate)) return;
    this.dialable++;
    if (candidate.outcome !== undefined) return;
    (candidate.source === LAST_RUN || candidate.source === SEED ? this.#first : source.queue).push(candidate);
  }

  #order(source: Source): void {
    source.queue.sort((a, b) => a.heardAt - b.heardAt);
    if (source.inRotation) return;
    source.inRotation = true;
    this.#rotation.push(source);
  }

  /** At the cap, the source with the most waiting gives up its stalest, until the two would be level. */
  #makeRoom(newcomer: Source, wanted: number): void {
    const room = this.#capacity - this.dialable;
    if (wanted <= room) return;
    const longest = this.#rotation.reduce((a, b) => b.queue.length > a.queue.length ? b : a, newcomer);
    const surplus = Math.floor((longest.queue.length - newcomer.queue.length - room) / 2);
    for (const candidate of longest.queue.splice(0, Math.min(wanted - room, surplus))) {
      this.#all.delete(keyOf(candidate));
      this.#changed.delete(candidate);
      this.#evicted.push(candidate);
      this.dialable--;
      this.capped = true;
    }
  }
}
