import { withTimeout } from "../base/abort.ts";
import { messageOf } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import { contentLines, decodeText, printable, quoted } from "../base/text.ts";
import { type Host, parseHost, parseIp, splitHostPort } from "../bitcoin/endpoint.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { Gossip } from "../bitcoin/p2p_addr.ts";
import { bookAddresses, checkNodeNetwork, peerAddresses } from "../node/known_addresses.ts";
import type { Rpc } from "../node/rpc.ts";
import { DNS, OWN_NODE, SEED } from "./dial_queue.ts";
import type { Intake } from "./intake.ts";

const SEEDS_FILE_BYTES_MAX = 64_000_000;
const NAMES_MAX = 1000;
const ERRORS_KEPT = 10;

/** One way to find first addresses. Its parts run side by side, and each may fail or hang alone. */
export interface Bootstrap {
  /** Its key in the summary. */
  readonly name: string;
  readonly source: string;
  parts(signal: AbortSignal): readonly Part[] | Promise<readonly Part[]>;
}

interface Part {
  /** Put before its errors. */
  readonly label?: string;
  /** Set if what it finds is on another's word than its bootstrap's. */
  readonly source?: string;
  find(signal: AbortSignal): readonly Gossip[] | Promise<readonly Gossip[]>;
}

export interface BootstrapReport {
  addresses: number;
  /** Those that passed the dial filter. */
  accepted: number;
  errors: string[];
}

/** The addresses of a host name. */
export type Resolver = (name: string) => Promise<string[]>;

export interface SeedContext {
  readonly network: Network;
  readonly resolve: Resolver;
  /** Set behind a proxy, where no name is resolved: asks the node of that name for addresses instead. */
  readonly ask?: (seed: { host: string; port: number }, signal: AbortSignal) => Promise<Gossip[]>;
  /** Unix seconds. */
  readonly time: number;
}

interface Seed {
  readonly host: Host | string;
  readonly port: number | undefined;
}

/** An address or a host name, with or without a port. */
export function parseSeed(text: string): Seed | undefined {
  const parts = splitHostPort(text);
  if (parts === undefined) return undefined;
  const isName = parts.host.length < 255 && /^([a-z\d_-]+\.)*[a-z][a-z\d-]*\.?$/i.test(parts.host) &&
    !/\.(onion|i2p)\.?$/i.test(parts.host);
  const host = isName ? parts.host : parseHost(parts.host);
  if (host === undefined || (parts.port === 0 && (host as Host).network !== "i2p")) return undefined;
  return { host, port: parts.port };
}

function seedParts(seeds: readonly Seed[], { network, resolve, ask, time }: SeedContext): Part[] {
  const at = (host: Host, port = network.port): Gossip => ({ ...host, port: host.network === "i2p" ? 0 : port, time });
  const literal = seeds.flatMap(({ host, port }) => typeof host === "string" ? [] : [at(host, port)]);
  const named = seeds.flatMap(({ host, port }): Part[] => {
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
    ...named.length > NAMES_MAX ? [failing(`more than ${NAMES_MAX} host names`)] : named,
  ];
}

function failing(problem: string): Part {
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

/** A line holds one seed, or is a row of a seeder's dump: an address with its port, then 0 or 1, then more. */
function parseSeedLine(line: string): Seed | undefined {
  const [first = "", ...rest] = line.replace(/\s*#.*/, "").split(/\s+/);
  const seed = parseSeed(first);
  return rest.length === 0 || (seed?.port !== undefined && /^[01]$/.test(rest[0]!)) ? seed : undefined;
}

async function seedsFileParts(path: string, context: SeedContext, signal: AbortSignal): Promise<Part[]> {
  let text: string;
  try {
    if ((await Deno.stat(path)).size > SEEDS_FILE_BYTES_MAX) throw new Error("it is larger than 64 MB");
    text = decodeText(await Deno.readFile(path, { signal }));
  } catch (error) {
    return [failing(`${path}: ${messageOf(error)}`)];
  }
  const lines = contentLines(text).map((line) => ({ ...line, seed: parseSeedLine(line.text) }));
  const bad = lines.filter(({ seed }) => seed === undefined).slice(0, ERRORS_KEPT);
  return [
    ...seedParts(lines.flatMap(({ seed }) => seed ?? []), context),
    ...bad.map((line) => failing(`${path} line ${line.number}: ${quoted(line.text)} is not HOST or HOST:PORT`)),
  ];
}

export function fromSeedsFile(path: string, context: SeedContext): Bootstrap {
  return { name: "seeds_file", source: SEED, parts: (signal) => seedsFileParts(path, context, signal) };
}

/** `connect` may throw: a node that cannot be found is one more source that failed. */
export function fromOwnNode(connect: () => Rpc, { network, time }: SeedContext): Bootstrap[] {
  const asking = (name: string, ask: (rpc: Rpc, signal: AbortSignal) => Promise<Gossip[]>): Bootstrap => ({
    name,
    source: OWN_NODE,
    async parts(signal) {
      const rpc = connect();
      await checkNodeNetwork(rpc, network, signal);
      return [{ find: (signal) => ask(rpc, signal) }];
    },
  });
  return [
    asking("getnodeaddresses", bookAddresses),
    asking("getpeerinfo", (rpc, signal) => peerAddresses(rpc, { defaultPort: network.port, time, signal })),
  ];
}

/** Runs the bootstraps beside the sweep, which dials what each gives as soon as it does. */
export class Bootstrapping {
  readonly reports: Record<string, BootstrapReport> = {};
  readonly done: Promise<unknown>;
  active = true;

  constructor(
    bootstraps: readonly Bootstrap[],
    { intake, reporter, timeoutMs }: { intake: Intake; reporter: Reporter; timeoutMs: number },
    signal: AbortSignal,
  ) {
    const runs = bootstraps.map(async ({ name, source, parts }) => {
      const report = this.reports[name] ??= { addresses: 0, accepted: 0, errors: [] };
      const attempt = async <T>(
        work: (signal: AbortSignal) => readonly T[] | Promise<readonly T[]>,
        label?: string,
      ) => {
        try {
          return await withTimeout(timeoutMs, signal, (limited) => Promise.try(work, limited));
        } catch (error) {
          const problem = printable(label === undefined ? messageOf(error) : `${label}: ${messageOf(error)}`);
          if (report.errors.length < ERRORS_KEPT) report.errors.push(problem);
          if (!signal.aborted) reporter.note(`Bootstrap from ${name}: ${problem}`);
          return [];
        }
      };
      await Promise.all((await attempt(parts)).map(async (part) => {
        const entries = await attempt(part.find, part.label);
        report.addresses += entries.length;
        report.accepted += intake.admit(part.source ?? source, entries);
      }));
    });
    this.done = Promise.all(runs).finally(() => this.active = false);
  }
}
