import type { Clock } from "../../base/clock.ts";
import { DAY_SECONDS } from "../../base/days.ts";
import { type Endpoint, isIp, reclassifyCjdns } from "../../bitcoin/p2p/endpoint.ts";
import { parseRange, prefixOf } from "../../bitcoin/p2p/ip_ranges.ts";
import type { Gossip } from "../../bitcoin/p2p/addr.ts";
import { DialFilter } from "./dial_filter.ts";
import { BOOTSTRAP_SOURCES, type DialQueue, SEED, STALE_SEED } from "./dial_queue.ts";
import { groupOf } from "../net/dialer.ts";
import type { Frontier } from "./frontier.ts";
import type { CrawlSettings } from "../settings.ts";

const FUTURE_SECONDS_MAX = 600;

/** Adds addresses to the frontier. Every address goes through here, so none can bypass the dial filter. */
export class CandidateCollector {
  readonly #frontier: Frontier;
  readonly #clock: Clock;
  readonly #filter: DialFilter;
  readonly #ageSecondsMax: number;
  readonly #isNew: (entry: Gossip) => boolean;
  readonly #staleSince: number;
  /** Stale seeds are buffered until their file ends, because only the most recent are kept. */
  readonly #staleSeeds = new Map<DialQueue, Gossip[]>();

  /** Drops a peer's address unless `isNew` accepts it, and a stale seed that last answered before `staleSinceMs`. */
  constructor(
    frontier: Frontier,
    { only, exclude, addrMaxAgeDays }: CrawlSettings,
    { clock, isNew, staleSinceMs }: { clock: Clock; isNew: (entry: Gossip) => boolean; staleSinceMs: number },
  ) {
    this.#isNew = isNew;
    this.#staleSince = staleSinceMs / 1000;
    this.#frontier = frontier;
    this.#clock = clock;
    this.#filter = new DialFilter(only.map((text) => parseRange(text)!), exclude.map((text) => parseRange(text)!));
    this.#ageSecondsMax = (addrMaxAgeDays ?? Infinity) * DAY_SECONDS;
  }

  /** Adds the acceptable entries, and returns how many there were, including those already known. */
  admit(source: string, entries: readonly Gossip[]): number {
    const now = this.#clock.wallMs() / 1000;
    const fresh: Gossip[] = [];
    let known = 0;
    const dialsCjdns = this.#frontier.queue("cjdns").dialled;
    const namedBy = source === SEED || source === STALE_SEED ? "operator" : "peer";
    for (const given of entries) {
      // I2P has no ports. Ignore them, so that a peer cannot multiply one node by inventing ports.
      const entry = given.network === "i2p" ? { ...given, port: 0 } : dialsCjdns ? reclassifyCjdns(given) : given;
      if (source === STALE_SEED ? this.#frontier.has(entry) : this.#frontier.mention(entry)) {
        known++;
        continue;
      }
      // As in Core, a time in the future is replaced by an old one, so that it cannot jump the queue.
      const time = entry.time > now + FUTURE_SECONDS_MAX ? Math.floor(now) - 5 * DAY_SECONDS : entry.time;
      if (now - time > this.#ageSecondsMax || (source === STALE_SEED && time < this.#staleSince)) continue;
      const onlyCounted = entry.network === "cjdns" && !dialsCjdns;
      if (!onlyCounted && !this.#filter.allows(entry, namedBy)) continue;
      const admitted = { ...entry, time };
      if (BOOTSTRAP_SOURCES.has(source) || this.#isNew(admitted)) fresh.push(admitted);
    }
    if (source === STALE_SEED) {
      for (const entry of fresh) this.#bufferStaleSeed(entry);
    } else if (fresh.length > 0) {
      this.#frontier.add(source, fresh);
    }
    return known + fresh.length;
  }

  /** Adds the buffered stale seeds to the frontier. This must be called when a seeds file has been read. */
  flushStaleSeeds(): void {
    for (const entries of this.#staleSeeds.values()) this.#frontier.add(STALE_SEED, entries);
    this.#staleSeeds.clear();
  }

  /**
   * Peers on one IPv4 address or IPv6 /48 share one quota, because an attacker can cheaply get more ports or addresses.
   */
  admitFromPeer(peer: Endpoint, entries: readonly Gossip[]): void {
    this.admit(isIp(peer) ? prefixOf(peer, { ipv4: 32, ipv6: 48 }) : peer.host, entries);
  }

  #bufferStaleSeed(entry: Gossip): void {
    const queue = this.#frontier.queue(groupOf(entry.network));
    const entries = this.#staleSeeds.getOrInsert(queue, []);
    // Let the list overshoot before trimming it, so that it is seldom sorted.
    entries.push(entry);
    if (entries.length <= 1.5 * queue.staleSeedsMax) return;
    entries.sort((a, b) => b.time - a.time);
    entries.length = queue.staleSeedsMax;
    queue.capped = true;
  }
}
