import { type Endpoint, i2pText, onionText } from "../bitcoin/p2p/endpoint.ts";
import type { Network } from "../bitcoin/networks.ts";
import { ADDR_ENTRIES_MAX, type Gossip } from "../bitcoin/p2p/addr.ts";
import { LoopbackServers } from "./loopback.ts";
import { type PeerProfile, servePeer } from "./peer.ts";
import { SeededRandom } from "./random.ts";

/** Live nodes are in 127.16/12, refusing addresses in 127.32/12, and silent and invented ones in 127.128/9. */
const SECOND_OCTET = { live: 16, refusing: 32, silent: 128, invented: 192 };
export const SILENT_RANGE = "127.128.0.0/9";
const SEEDS = 8;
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
  /** These stay silent only where a firewall drops `SILENT_RANGE`. */
  readonly silent: number;
  /** Onion and I2P addresses in the gossip. */
  readonly hidden: number;
  readonly latencyMs: readonly [least: number, most: number];
  /** The mean delay before an old node answers `getaddr`. A tenth of the nodes are old. */
  readonly lateReplyMs: number;
  readonly height: number;
  /** Whether a tenth of the nodes answer `getaddr` with invented addresses, all fresh and all different. */
  readonly flooded?: boolean;
}

/** Spreads addresses over a block's sixteen /16s. */
function hostAt(kind: keyof typeof SECOND_OCTET, index: number): string {
  const rest = index >> 4;
  return `127.${SECOND_OCTET[kind] + (index & 15)}.${rest >> 8}.${rest & 255}`;
}

/** A network on loopback in which every address can be found by gossip from the seeds. Linux only. */
export class SimulatedNetwork implements AsyncDisposable {
  readonly live: Endpoint[] = [];
  readonly #servers = new LoopbackServers();

  constructor(plan: NetworkPlan) {
    const random = new SeededRandom(plan.seed);
    const now = Math.floor(Date.now() / 1000);
    const book: Gossip[] = [];
    const record = (endpoint: Endpoint): void => void book.push({ ...endpoint, time: now - random.below(20 * 86_400) });
    const currentCount = plan.live - Math.floor(plan.live / 10);
    for (let index = 0; index < plan.live; index++) {
      const old = index >= currentCount;
      const profile: PeerProfile = {
        userAgent: random.pick(old ? OLD_AGENTS : CURRENT_AGENTS),
        protocolVersion: old ? 70015 : 70016,
        services: (random.below(5) === 0 ? 0x408n : 0x409n) | (old ? 0n : 0x800n),
        height: Math.max(0, plan.height - (random.below(30) === 0 ? random.below(plan.height) : 0)),
        latencyMs: plan.latencyMs[0] + random.below(plan.latencyMs[1] - plan.latencyMs[0] + 1),
        getaddrDelayMs: old ? -Math.log(1 - random.fraction()) * plan.lateReplyMs : undefined,
        addresses: () =>
          plan.flooded && index % 10 === 5
            ? invent(Math.floor(index / 10), now)
            : sample(book, { index, currentCount, seed: plan.seed }),
      };
      const serve = (connection: Deno.Conn): Promise<void> => servePeer(connection, plan.network, profile);
      this.live.push(this.#servers.listen(hostAt("live", index), 0, serve));
    }
    this.live.forEach(record);
    for (const kind of ["refusing", "silent"] as const) {
      for (let index = 0; index < plan[kind]; index++) {
        record({ network: "ipv4", host: hostAt(kind, index), port: 8339 });
      }
    }
    for (let index = 0; index < plan.hidden; index++) {
      if (index % 5 === 0) record({ network: "i2p", host: i2pText(random.bytes(32)), port: 0 });
      else record({ network: "onion", host: onionText(random.bytes(32)), port: plan.network.port });
    }
  }

  get seeds(): Endpoint[] {
    return this.live.slice(0, SEEDS);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#servers[Symbol.asyncDispose]();
  }
}

function invent(reply: number, time: number): Gossip[] {
  return Array.from({ length: ADDR_ENTRIES_MAX }, (_, index) => (
    { network: "ipv4", host: hostAt("invented", reply * ADDR_ENTRIES_MAX + index), port: 8339, time }
  ));
}

/**
 * A node's reply to `getaddr`: a random sample of the size that Core sends. It always includes the next node and this
 * node's share of all addresses, so that a crawl is certain to find every address.
 */
function sample(
  book: readonly Gossip[],
  { index, currentCount, seed }: { index: number; currentCount: number; seed: number },
): Gossip[] {
  const random = new SeededRandom(seed + index + 1);
  const entries = [book[(index + 1) % book.length]!];
  for (let own = index; own < book.length && index < currentCount; own += currentCount) entries.push(book[own]!);
  while (entries.length < Math.min(ADDR_ENTRIES_MAX, book.length * 0.23)) entries.push(random.pick(book));
  return entries;
}

/** A made-up country and operator for each /16 of live nodes, as DB-IP would list them. */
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
