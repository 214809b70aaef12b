import { withTimeout } from "../../base/abort.ts";
import { messageOf } from "../../base/errors.ts";
import type { Reporter } from "../../base/reporter.ts";
import { reasonAndRemedy } from "../../base/system_errors.ts";
import { printable } from "../../base/text.ts";
import { type Host, parseHost, parseIp, splitHostPort } from "../../bitcoin/p2p/endpoint.ts";
import type { Network } from "../../bitcoin/networks.ts";
import type { Gossip } from "../../bitcoin/p2p/addr.ts";
import { bookAddresses, checkNodeNetwork, peerAddresses } from "../../node/known_addresses.ts";
import type { Rpc } from "../../node/rpc/client.ts";
import { DNS, OWN_NODE, SEED } from "./dial_queue.ts";
import type { CandidateCollector } from "./collector.ts";

export const HOST_NAMES_MAX = 1000;
export const ERRORS_KEPT_MAX = 10;

/**
 * A bootstrap is a source of initial addresses. Its parts run concurrently, and a failure or timeout affects only that
 * part.
 */
export interface Bootstrap {
  /** The name is the bootstrap's key in the summary. */
  readonly name: string;
  readonly source: string;
  parts(signal: AbortSignal): readonly SeedLookup[] | Promise<readonly SeedLookup[]>;
  /**
   * A file yields more parts in batches. The timeout applies to each batch, and a read error marks the run incomplete.
   */
  readonly file?: SeedsFile;
}

interface SeedsFile {
  readonly path: string;
  read(signal: AbortSignal): AsyncIterator<readonly SeedLookup[]>;
}

export interface SeedLookup {
  /** The label is put before the lookup's error messages. */
  readonly label?: string;
  /** Overrides the bootstrap's `source` for the addresses that this part finds. */
  readonly source?: string;
  find(signal: AbortSignal): readonly Gossip[] | Promise<readonly Gossip[]>;
}

export interface BootstrapReport {
  addresses: number;
  /** This many of the addresses passed the dial filter. */
  accepted: number;
  errors: string[];
}

/** Resolves a host name to its IP addresses. */
export type Resolver = (name: string) => Promise<string[]>;

export interface SeedContext {
  readonly network: Network;
  readonly resolve: Resolver;
  /**
   * Replaces `resolve` behind a proxy, to avoid DNS queries: connects to the seed by name and asks it for addresses.
   */
  readonly ask?: (seed: { host: string; port: number }, signal: AbortSignal) => Promise<Gossip[]>;
  /** Seeds are given this time, in Unix seconds, as when they were last seen. */
  readonly time: number;
}

export interface Seed {
  readonly host: Host | string;
  readonly port: number | undefined;
}

/** Parses an address or a host name, with or without a port. Returns undefined if the text is neither. */
export function parseSeed(text: string): Seed | undefined {
  const parts = splitHostPort(text);
  if (parts === undefined) return undefined;
  const isName = parts.host.length < 255 && /^([a-z\d_-]+\.)*[a-z][a-z\d-]*\.?$/i.test(parts.host) &&
    !/\.(onion|i2p)\.?$/i.test(parts.host);
  const host = isName ? parts.host : parseHost(parts.host);
  if (host === undefined || (parts.port === 0 && (host as Host).network !== "i2p")) return undefined;
  return { host, port: parts.port };
}

export function gossipOf({ network, host }: Host, port: number, time: number): Gossip {
  return { network, host, port: network === "i2p" ? 0 : port, time };
}

export function seedParts(seeds: readonly Seed[], { network, resolve, ask, time }: SeedContext): SeedLookup[] {
  const at = (host: Host, port = network.port): Gossip => gossipOf(host, port, time);
  const literal = seeds.flatMap(({ host, port }) => typeof host === "string" ? [] : [at(host, port)]);
  const named = seeds.flatMap(({ host, port }): SeedLookup[] => {
    if (typeof host !== "string") return [];
    if (ask !== undefined) {
      return [{ label: host, source: DNS, find: (signal) => ask({ host, port: port ?? network.port }, signal) }];
    }
    const find = async (): Promise<Gossip[]> =>
      (await resolve(host)).flatMap((answer) => parseIp(answer) ?? []).map((ip) => at(ip, port));
    return [{ label: host, find }];
  });
  return [
    { find: () => literal },
    ...named.length > HOST_NAMES_MAX ? [failedLookup(`more than ${HOST_NAMES_MAX} host names`)] : named,
  ];
}

export function failedLookup(problem: string): SeedLookup {
  return { find: () => Promise.reject(new Error(problem)) };
}

export function fromSeeds(seeds: readonly string[], context: SeedContext): Bootstrap {
  return { name: "seeds", source: SEED, parts: () => seedParts(seeds.map((text) => parseSeed(text)!), context) };
}

export function fromDns(context: SeedContext): Bootstrap {
  // The final dot keeps the resolver from trying search domains.
  const seeds = context.network.dnsSeeds.map((name) => ({ host: `${name}.`, port: undefined }));
  return { name: "dns", source: DNS, parts: () => seedParts(seeds, context) };
}

/** `connect` may throw. That is reported like any other failed bootstrap, and does not stop the crawl. */
export function fromOwnNode(connect: () => Rpc, { network, time }: SeedContext): Bootstrap[] {
  const rpcBootstrap = (name: string, ask: (rpc: Rpc, signal: AbortSignal) => Promise<Gossip[]>): Bootstrap => ({
    name,
    source: OWN_NODE,
    async parts(signal) {
      const rpc = connect();
      await checkNodeNetwork(rpc, network, signal);
      return [{ find: (signal) => ask(rpc, signal) }];
    },
  });
  return [
    rpcBootstrap("getnodeaddresses", bookAddresses),
    rpcBootstrap("getpeerinfo", (rpc, signal) => peerAddresses(rpc, { defaultPort: network.port, time, signal })),
  ];
}

interface BootstrapContext {
  readonly collector: CandidateCollector;
  readonly reporter: Reporter;
  readonly timeoutMs: number;
}

/** Runs the bootstraps concurrently with the crawl, so that addresses are dialled as soon as they are found. */
export class BootstrapRunner {
  readonly reports: Record<string, BootstrapReport> = {};
  readonly done: Promise<unknown>;
  active = true;
  /** A seeds file could not be read to its end. */
  seedsFileFailed = false;
  readonly #context: BootstrapContext;
  readonly #signal: AbortSignal;

  constructor(bootstraps: readonly Bootstrap[], context: BootstrapContext, signal: AbortSignal) {
    this.#context = context;
    this.#signal = signal;
    this.done = Promise.all(bootstraps.map((bootstrap) => this.#run(bootstrap))).finally(() => {
      this.active = false;
    });
  }

  async #run(bootstrap: Bootstrap): Promise<void> {
    this.reports[bootstrap.name] ??= { addresses: 0, accepted: 0, errors: [] };
    await this.#admit(bootstrap, await this.#attempt(bootstrap, bootstrap.parts) ?? []);
    if (bootstrap.file !== undefined) await this.#readFile(bootstrap, bootstrap.file);
  }

  async #readFile(bootstrap: Bootstrap, { path, read }: SeedsFile): Promise<void> {
    const batches = read(this.#signal);
    const admitting: Promise<unknown>[] = [];
    for (;;) {
      const batch = await this.#attempt(bootstrap, () => batches.next(), path);
      if (batch === undefined && !this.#signal.aborted) this.seedsFileFailed = true;
      if (batch === undefined || batch.done) break;
      // The batch is not awaited, so that a slow host name does not hold up the rest of the file.
      admitting.push(this.#admit(bootstrap, batch.value));
    }
    await Promise.all(admitting);
    if (!this.#signal.aborted) this.#context.collector.flushStaleSeeds();
  }

  async #admit(bootstrap: Bootstrap, parts: readonly SeedLookup[]): Promise<void> {
    const report = this.reports[bootstrap.name]!;
    await Promise.all(parts.map(async (part) => {
      const entries = await this.#attempt(bootstrap, part.find, part.label) ?? [];
      report.addresses += entries.length;
      report.accepted += this.#context.collector.admit(part.source ?? bootstrap.source, entries);
    }));
  }

  /** Runs `work` with a timeout. Reports a failure and returns undefined instead of throwing. */
  async #attempt<T>(
    { name }: Bootstrap,
    work: (signal: AbortSignal) => T | Promise<T>,
    label?: string,
  ): Promise<T | undefined> {
    const { reporter, timeoutMs } = this.#context;
    try {
      return await withTimeout<T>(timeoutMs, this.#signal, async (limited) => await work(limited));
    } catch (error) {
      const problem = printable(label === undefined ? messageOf(error) : `${label}: ${reasonAndRemedy(error)}`);
      const { errors } = this.reports[name]!;
      if (errors.length < ERRORS_KEPT_MAX) errors.push(problem);
      if (!this.#signal.aborted) reporter.note(`Bootstrap from ${name}: ${problem}`);
      return undefined;
    }
  }
}
