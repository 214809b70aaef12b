import type { Clock } from "../base/clock.ts";
import { asCjdnsIfItIs, type Endpoint, isIp } from "../bitcoin/endpoint.ts";
import { parseRange, prefixOf } from "../bitcoin/ip_ranges.ts";
import type { Gossip } from "../bitcoin/p2p_addr.ts";
import { DialFilter } from "./dial_filter.ts";
import { BOOTSTRAP_SOURCES, SEED } from "./dial_queue.ts";
import type { Frontier } from "./frontier.ts";
import type { CrawlSettings } from "./settings.ts";

const DAY_SECONDS = 86_400;
const FUTURE_SECONDS_MAX = 600;

/** The one door into the frontier: every address passes the dial filter here. */
export class Intake {
  readonly #frontier: Frontier;
  readonly #clock: Clock;
  readonly #filter: DialFilter;
  readonly #ageSecondsMax: number;
  readonly #isNews: (entry: Gossip) => boolean;

  /** A peer's entry that is not news is left out. */
  constructor(
    frontier: Frontier,
    { only, exclude, addrMaxAgeDays }: CrawlSettings,
    { clock, isNews }: { clock: Clock; isNews: (entry: Gossip) => boolean },
  ) {
    this.#isNews = isNews;
    this.#frontier = frontier;
    this.#clock = clock;
    this.#filter = new DialFilter(only.map((text) => parseRange(text)!), exclude.map((text) => parseRange(text)!));
    this.#ageSecondsMax = (addrMaxAgeDays ?? Infinity) * DAY_SECONDS;
  }

  /** Returns how many entries may be candidates, those already known among them. */
  admit(source: string, entries: readonly Gossip[]): number {
    const now = this.#clock.wallMs() / 1000;
    const fresh: Gossip[] = [];
    let known = 0;
    const onCjdns = this.#frontier.queue("cjdns").dialled;
    for (const given of entries) {
      // An I2P node has no port, and must not count once for each that a peer makes up.
      const entry = given.network === "i2p" ? { ...given, port: 0 } : onCjdns ? asCjdnsIfItIs(given) : given;
      if (this.#frontier.has(entry)) {
        known++;
        continue;
      }
      // As in Core, a time from the future earns no place at the front.
      const time = entry.time > now + FUTURE_SECONDS_MAX ? Math.floor(now) - 5 * DAY_SECONDS : entry.time;
      if (now - time > this.#ageSecondsMax) continue;
      const onlyCounted = entry.network === "cjdns" && !onCjdns;
      if (!onlyCounted && !this.#filter.allows(entry, source === SEED ? "operator" : "peer")) continue;
      const admitted = { ...entry, time };
      if (BOOTSTRAP_SOURCES.has(source) || this.#isNews(admitted)) fresh.push(admitted);
    }
    if (fresh.length > 0) this.#frontier.add(source, fresh);
    return known + fresh.length;
  }

  /** Ports cost an attacker nothing and IPv6 addresses little, so a source is an IPv4 address or an IPv6 /48. */
  admitFromPeer(peer: Endpoint, entries: readonly Gossip[]): void {
    this.admit(isIp(peer) ? prefixOf(peer, { ipv4: 32, ipv6: 48 }) : peer.host, entries);
  }
}
