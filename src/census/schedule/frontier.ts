import { type Endpoint, PEER_NETWORKS, type PeerNetwork } from "../../bitcoin/p2p/endpoint.ts";
import { type Gossip, type Ipv4Key, ipv4KeyOf } from "../../bitcoin/p2p/addr.ts";
import { type Candidate, DialQueue, MENTIONS_MAX } from "./dial_queue.ts";
import { groupOf, type NetworkGroup } from "../net/dialer.ts";
import type { Outcome } from "../net/outcome.ts";

export interface FrontierChanges {
  readonly saved: readonly Candidate[];
  readonly evicted: readonly Candidate[];
}

const CACHE_BITS = 20;

function cacheSlotOf(key: Ipv4Key): number {
  return Math.imul(key ^ Math.imul(key / 2 ** 32, 0x85ebca6b), 0x9e3779b1) >>> 32 - CACHE_BITS;
}

function keyOf(endpoint: Endpoint): string | Ipv4Key {
  return endpoint.network === "ipv4" ? ipv4KeyOf(endpoint) : `${endpoint.host} ${endpoint.port}`;
}

/**
 * Holds every address of a run. Each group of networks has its own queue and cap, so that none can crowd out another.
 */
export class Frontier {
  readonly #candidates = new Map<string | Ipv4Key, Candidate>();
  /**
   * This direct-mapped cache holds the IPv4 keys whose further mentions change nothing. Nearly all gossip is already
   * known, and `Map` lookups are slow for 48-bit numbers.
   */
  readonly #knownIpv4Cache = new Float64Array(2 ** CACHE_BITS).fill(NaN);
  readonly #queues: ReadonlyMap<NetworkGroup, DialQueue>;
  #nextId = 1;
  #changed = new Set<Candidate>();
  #evicted: Candidate[] = [];

  constructor(capacity: number, dialled: readonly PeerNetwork[]) {
    const groups = [...new Set(PEER_NETWORKS.map(groupOf))];
    this.#queues = new Map(
      groups.map((group) => [group, new DialQueue(capacity, dialled.map(groupOf).includes(group))]),
    );
  }

  get dialable(): number {
    return this.#queues.values().reduce((sum, { dialled, size }) => sum + (dialled ? size : 0), 0);
  }

  /** This count rises with each address that is added, even one that evicts another. */
  get everAdded(): number {
    return this.#nextId;
  }

  /** Lists the networks on which an address was rejected or evicted for lack of room. */
  get capped(): PeerNetwork[] {
    return PEER_NETWORKS.filter((network) => this.queue(groupOf(network)).capped);
  }

  queue(group: NetworkGroup): DialQueue {
    return this.#queues.get(group)!;
  }

  candidates(): Iterable<Candidate> {
    return this.#candidates.values();
  }

  has(endpoint: Endpoint): boolean {
    return this.#candidates.has(keyOf(endpoint));
  }

  /** If the address is known, counts one more mention of it and returns true. */
  mention(endpoint: Endpoint): boolean {
    return this.#mention(keyOf(endpoint)) !== undefined;
  }

  mentionIpv4(key: Ipv4Key): boolean {
    const slot = cacheSlotOf(key);
    if (this.#knownIpv4Cache[slot] === key) return true;
    const candidate = this.#mention(key);
    if (candidate === undefined) return false;
    if ((candidate.mentions ?? Infinity) >= MENTIONS_MAX) this.#knownIpv4Cache[slot] = key;
    return true;
  }

  #mention(key: string | Ipv4Key): Candidate | undefined {
    const candidate = this.#candidates.get(key);
    if (candidate?.mentions !== undefined) this.queue(groupOf(candidate.network)).mention(candidate);
    return candidate;
  }

  restore(saved: Iterable<Candidate>): void {
    for (const candidate of saved) this.#insert(candidate);
    for (const queue of this.#queues.values()) queue.sort();
  }

  add(source: string, entries: readonly Gossip[]): void {
    const fresh = entries.filter((entry) => !this.has(entry)).sort((a, b) => b.time - a.time);
    for (const [queue, queueEntries] of Map.groupBy(fresh, ({ network }) => this.queue(groupOf(network)))) {
      for (const candidate of queue.makeRoom(source, queueEntries.length)) {
        this.#candidates.delete(keyOf(candidate));
        this.#changed.delete(candidate);
        this.#evicted.push(candidate);
      }
      for (const entry of queueEntries) {
        if (this.has(entry)) continue;
        if (!queue.hasRoomFor(source)) {
          queue.capped = true;
          break;
        }
        const { network, host, port, time: heardAt } = entry;
        const candidate = {
          id: this.#nextId,
          network,
          host,
          port,
          source,
          heardAt,
          outcome: undefined,
          mentions: undefined,
        };
        this.#insert(candidate);
        this.#changed.add(candidate);
      }
      queue.sort(source);
    }
  }

  settle(candidate: Candidate, outcome: Outcome): void {
    candidate.outcome = outcome;
    this.#changed.add(candidate);
  }

  /** Returns the changes since the last call, which a checkpoint must write. */
  takeChanges(): FrontierChanges {
    const changes = { saved: [...this.#changed], evicted: this.#evicted };
    this.#changed = new Set();
    this.#evicted = [];
    return changes;
  }

  #insert(candidate: Candidate): void {
    this.#candidates.set(keyOf(candidate), candidate);
    this.#nextId = Math.max(this.#nextId, candidate.id + 1);
    this.queue(groupOf(candidate.network)).add(candidate);
  }
}
