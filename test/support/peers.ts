import { systemClock } from "../../src/base/clock.ts";
import { silentReporter } from "../../src/base/reporter.ts";
import { type Endpoint, formatEndpoint, parseHost } from "../../src/bitcoin/p2p/endpoint.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { encodeFrames, type Message } from "../../src/bitcoin/p2p/frames.ts";
import { type Bootstrap, fromSeeds } from "../../src/census/schedule/bootstrap.ts";
import { sampleCrawl } from "../../src/census/crawl.ts";
import { dialDirect, type Dialer, writeAll } from "../../src/census/net/dialer.ts";
import { CRAWL_OPTIONS, type CrawlValues } from "../../src/app/options/crawl_options.ts";
import { openDialPaths } from "../../src/app/jobs/crawl_setup.ts";
import { crawlSettingsOf } from "../../src/app/settings/crawl_settings.ts";
import { dialSettingsOf } from "../../src/app/settings/dial_settings.ts";
import { completeOptions } from "../../src/base/options.ts";
import { Geo } from "../../src/geo/geo.ts";
import { LoopbackServers } from "../../src/sim/loopback.ts";
import { type PeerProfile, servePeer } from "../../src/sim/peer.ts";
import { never } from "./fixtures.ts";

export const MAGIC = Uint8Array.fromHex("fabfb5da");
export const LOCAL_FLAGS = ["--network", "regtest", "--only", "127.0.0.0/8", "--no-dns"];
export const LOCAL = { network: "regtest", only: ["127.0.0.0/8"], noDns: true, noNode: true } as const;

export const now = () => Math.floor(Date.now() / 1000);
export const heard = (endpoint: Endpoint, time = now()) => ({ ...endpoint, time });
export const at = (host: string, port = 8333): Endpoint => ({ ...parseHost(host)!, port });
export const seedFlags = (...seeds: Endpoint[]) => ["--seed", seeds.map(formatEndpoint).join(",")];
export const send = (connection: Deno.Conn, ...messages: Message[]) =>
  writeAll(connection, encodeFrames(MAGIC, messages));

export async function drain(connection: Deno.Conn) {
  while (await connection.read(new Uint8Array(4096)) !== null);
}

/** Peers on loopback, each at an address of its own. */
export class Peers extends LoopbackServers {
  #count = 0;

  raw(serve: (connection: Deno.TcpConn) => Promise<unknown>, host?: string) {
    this.#count++;
    return this.listen(host ?? `127.1.${this.#count >> 8}.${this.#count & 255}`, 0, serve);
  }

  node(profile: PeerProfile = {}, host?: string) {
    return this.raw((connection) => servePeer(connection, NETWORKS.regtest, profile), host);
  }

  telling(endpoints: Endpoint[], profile: PeerProfile = {}) {
    return this.node({ ...profile, addresses: () => endpoints.map((endpoint) => heard(endpoint)) });
  }
}

/** Two ends of a connection that needs no socket, and so no real time. */
export function pipe() {
  const queues = [[], []];
  let [closed, changed] = [false, Promise.withResolvers()];
  const wake = () => (changed.resolve(), changed = Promise.withResolvers());
  return [0, 1].map((side) => ({
    async read(buffer) {
      while (queues[side].length === 0 && !closed) await changed.promise;
      const bytes = queues[side].splice(0, buffer.length);
      buffer.set(bytes);
      return bytes.length || null;
    },
    write: (bytes) => (queues[1 - side].push(...bytes), wake(), Promise.resolve(bytes.length)),
    [Symbol.dispose]: () => (closed = true, wake()),
  }));
}

export const osError = (code: string) => Object.assign(new Error(code), { code });
export const silence: Dialer = (_endpoint, signal) =>
  new Promise((_resolve, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

/** Really dials 127.1/16 and hands every other address to `elsewhere`, so that no test reaches past loopback. */
export function fakeInternet(elsewhere: Dialer = () => Promise.reject(osError("ECONNREFUSED"))) {
  const dialled: string[] = [];
  const dialer: Dialer = (endpoint, signal) => {
    dialled.push(formatEndpoint(endpoint));
    return (endpoint.host.startsWith("127.1.") ? dialDirect : elsewhere)(endpoint, signal);
  };
  return { dialled, dialer };
}

export function crawlJob(options: Partial<CrawlValues>, dialer: Dialer, bootstraps: Bootstrap[] = []) {
  const values = completeOptions(CRAWL_OPTIONS, { rate: 10_000, retryDelayMs: 50, ...options });
  const context = { network: NETWORKS.regtest, time: now(), resolve: () => Promise.reject(new Error("no DNS")) };
  return {
    settings: crawlSettingsOf(values, NETWORKS.regtest),
    clock: systemClock,
    paths: openDialPaths(dialSettingsOf(values), new DisposableStack()).map((path) =>
      path.proxied ? path : { ...path, dialer }
    ),
    bootstraps: [fromSeeds(values.seed, context), ...bootstraps],
    geo: new Geo([]),
    reporter: silentReporter,
  };
}

/** Crawls from the seeds through an injected dialer, and publishes nothing. */
export function sample(seeds: Endpoint[], options: Partial<CrawlValues> = {}, dialer = fakeInternet().dialer) {
  return sampleCrawl(crawlJob({ seed: seeds.map(formatEndpoint), ...options }, dialer), [], never);
}
