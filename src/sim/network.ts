import { DAY_MS } from "../base/days.ts";
import { type Endpoint, i2pText, onionText } from "../bitcoin/p2p/endpoint.ts";
import type { Network } from "../bitcoin/networks.ts";
import { ADDR_ENTRIES_MAX, type Gossip } from "../bitcoin/p2p/addr.ts";
import { LoopbackServers } from "./loopback.ts";
import { type PeerProfile, servePeer } from "./peer.ts";
import { SeededRandom } from "./random.ts";

/** Live nodes are in 127.16/12, refusing addresses in 127.32/12, and silent and invented ones in 127.128/9. */
const SECOND_OCTET = { live: 16, refusing: 32, silent: 128, invented: 192 };
export const SILENT_RANGE = "127.128.0.0/9";
const SEED_COUNT = 8;
const GOSSIP_AGE_SECONDS_MAX = 20 * DAY_MS / 1000;
const CURRENT_AGENTS = [
  "/Satoshi:30.2.0/",
  "/Satoshi:30.0.0/",
  "/Satoshi:29.1.0/",
  "/Satoshi:29.0.0/",
  "/Satoshi:28.1.0/",
  "/Satoshi:27.1.0/",
  "/Satoshi:29.2.0/Knots:20251110/",
  "/Satoshi:28.1.0/Knots:20250305/",
];
const OLD_AGENTS = ["/Satoshi:22.0.0/", "/Satoshi:0.21.1/", "/Satoshi:0.20.1/"];

export interface NetworkPlan {
  readonly seed: number;
  readonly network: Network;
  readonly live: number;
  readonly refusing: number;
  /** These addresses stay silent only where a firewall drops `SILENT_RANGE`. */
  readonly silent: number;
  /** The gossip includes this many onion and I2P addresses. */
  readonly hidden: number;
  readonly latencyMs: readonly [least: number, most: number];
  /** An old node waits this long on average before it answers `getaddr`. A tenth of the nodes are old. */
  readonly lateReplyMs: number;
  readonly height: number;
  /** If true, a tenth of the nodes answer `getaddr` with invented addresses, all fresh and all different. */
  readonly flooded?: boolean;
}

/** Spreads the addresses of one kind over sixteen /16s. */
function hostAt(kind: keyof typeof SECOND_OCTET, index: number): string {
  const rest = index >> 4;
  return `127.${SECOND_OCTET[kind] + (index & 15)}.${rest >> 8}.${rest & 255}`;
}

/** Simulates a network on loopback, in which gossip from the seeds leads to every address. It works only on Linux. */
export class SimulatedNetwork implements AsyncDisposable {
  readonly live: Endpoint[] = [];
  readonly #servers = new LoopbackServers();

  constructor(plan: NetworkPlan) {
    const random = new SeededRandom(plan.seed);
    const now = Math.floor(Date.now() / 1000);
    const addressBook: Gossip[] = [];
    const addToBook = (endpoint: Endpoint): void => {
      addressBook.push({ ...endpoint, time: now - random.below(GOSSIP_AGE_SECONDS_MAX) });
    };
    const [latencyMsMin, latencyMsMax] = plan.latencyMs;
    const currentCount = plan.live - Math.floor(plan.live / 10);
    for (let index = 0; index < plan.live; index++) {
      const old = index >= currentCount;
      const profile: PeerProfile = {
        userAgent: random.pick(old ? OLD_AGENTS : CURRENT_AGENTS),
        protocolVersion: old ? 70015 : 70016,
        services: (random.below(5) === 0 ? 0x408n : 0x409n) | (old ? 0n : 0x800n),
        height: Math.max(0, plan.height - (random.below(30) === 0 ? random.below(plan.height) : 0)),
        latencyMs: latencyMsMin + random.below(latencyMsMax - latencyMsMin + 1),
        getaddrDelayMs: old ? -Math.log(1 - random.fraction()) * plan.lateReplyMs : undefined,
        addresses: () =>
          plan.flooded && index % 10 === 5
            ? inventAddresses(Math.floor(index / 10), now)
            : sampleAddresses(addressBook, { index, currentCount, seed: plan.seed }),
      };
      const serve = (connection: Deno.Conn): Promise<void> => servePeer(connection, plan.network, profile);
      this.live.push(this.#servers.listen(hostAt("live", index), 0, serve));
    }
    this.live.forEach(addToBook);
    for (const kind of ["refusing", "silent"] as const) {
      for (let index = 0; index < plan[kind]; index++) {
        addToBook({ network: "ipv4", host: hostAt(kind, index), port: 8339 });
      }
    }
    for (let index = 0; index < plan.hidden; index++) {
      if (index % 5 === 0) addToBook({ network: "i2p", host: i2pText(random.bytes(32)), port: 0 });
      else addToBook({ network: "onion", host: onionText(random.bytes(32)), port: plan.network.port });
    }
  }

  get seeds(): Endpoint[] {
    return this.live.slice(0, SEED_COUNT);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#servers[Symbol.asyncDispose]();
  }
}

function inventAddresses(reply: number, time: number): Gossip[] {
  return Array.from({ length: ADDR_ENTRIES_MAX }, (_, index) => (
    { network: "ipv4", host: hostAt("invented", reply * ADDR_ENTRIES_MAX + index), port: 8339, time }
  ));
}

/**
 * Returns a node's reply to `getaddr`: a random sample of the size that Core sends. The sample always includes the next
 * node and this node's share of all addresses, so that a crawl is certain to find every address.
 */
function sampleAddresses(
  addressBook: readonly Gossip[],
  { index, currentCount, seed }: { index: number; currentCount: number; seed: number },
): Gossip[] {
  const random = new SeededRandom(seed + index + 1);
  const entries = [addressBook[(index + 1) % addressBook.length]!];
  for (let own = index; own < addressBook.length && index < currentCount; own += currentCount) {
    entries.push(addressBook[own]!);
  }
  while (entries.length < Math.min(ADDR_ENTRIES_MAX, addressBook.length * 0.23)) entries.push(random.pick(addressBook));
  return entries;
}

/** Makes up a country and an operator for each /16 of live nodes, in DB-IP's CSV format. */
export function simulatedGeoCsv(): { countries: string; operators: string } {
  const countries = "US US US US DE DE DE FR NL FI CA GB SG JP BR AU".split(" ");
  const range = (index: number): string =>
    `127.${SECOND_OCTET.live + index}.0.0,127.${SECOND_OCTET.live + index}.255.255`;
  return {
    countries: countries.map((country, index) => `${range(index)},${country}\n`).join(""),
    operators: countries.map((_, index) => `${range(index)},${64512 + index % 7},Simulated ISP ${index % 7 + 1}\n`)
      .join(""),
  };
}
