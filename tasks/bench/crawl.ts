import { Command } from "commander";
import { join } from "node:path";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import type { CrawlSummary } from "../../src/census/summary/summary.ts";
import { type NetworkPlan, SILENT_RANGE } from "../../src/sim/network.ts";
import { confined, findProgram, firstLine, installDebianPackages } from "../support/process.ts";
import { type Measured, ratioTarget, reportTargets, Workbench } from "./measure.ts";

const SOCKETS = 15_000;
const DIALS_PER_SECOND = 10_000;
const CONNECT_SECONDS = 8;
const SBIN = ["/usr/sbin", "/sbin"];
const LATENCY_MS = [20, 400] as const;
const RECHECKED = { nodes: 25_000, processes: 4, sockets: 5000 };

interface Simulation {
  readonly process: Deno.ChildProcess;
  readonly seeds: string;
}

export interface Firewall {
  readonly sets?: string;
  readonly rules?: string;
}

export async function startNetwork(plan: Partial<NetworkPlan>, under: readonly string[] = []): Promise<Simulation> {
  const whole = {
    seed: 1,
    network: NETWORKS.regtest,
    refusing: 0,
    silent: 0,
    hidden: 0,
    height: 900_000,
    latencyMs: LATENCY_MS,
    lateReplyMs: 30_000,
    ...plan,
  };
  const simulation = [Deno.execPath(), "run", ...confined(), join(import.meta.dirname!, "simulated_network.ts")];
  const [program, ...args] = [...under, ...simulation, JSON.stringify(whole)];
  const process = new Deno.Command(program!, { args, stdin: "piped", stdout: "piped" }).spawn();
  return { process, seeds: await firstLine(process) };
}

/**
 * In a network namespace of its own, where a firewall rule makes the silent range silent. `sets` and `rules` are more
 * for nftables.
 */
export async function startFirewalledNetwork(
  plan: Partial<NetworkPlan>,
  { sets = "", rules = "" }: Firewall = {},
): Promise<Simulation> {
  if (!findProgram("nft", SBIN) || !findProgram("ip", SBIN)) await installDebianPackages("nftables", "iproute2");
  const chain = `chain in { type filter hook input priority 0; ip daddr ${SILENT_RANGE} drop; ${rules} };`;
  const script = `PATH=$PATH:${
    SBIN.join(":")
  }; ip link set lo up && nft 'table ip bench { ${sets} ${chain} }' && exec "$@"`;
  return await startNetwork(plan, ["unshare", "-rn", "sh", "-c", script, "sh"]);
}

/** The command that runs another in the simulation's namespace. */
export function enter({ process }: Simulation): string[] {
  return ["nsenter", "--target", `${process.pid}`, "--user", "--net", "--preserve-credentials"];
}

/** A crawl of the simulation alone, with the default pace. */
export function defaultCrawl({ folder }: Workbench, seeds: string): string[] {
  const confinement = ["--only", "127.0.0.0/8", "--no-dns", "--no-node"];
  return ["crawl", "--network", "regtest", "--data-dir", folder, "--seed", seeds, ...confinement];
}

function crawlFlags(bench: Workbench, seeds: string, sockets: number): string[] {
  const deadline = `--connect-timeout-ms=${CONNECT_SECONDS * 1000}`;
  return [...defaultCrawl(bench, seeds), deadline, `--concurrency=${sockets}`, `--rate=${DIALS_PER_SECOND}`];
}

/** Runs an untimed census, then times a recheck. The nodes are split over processes to stay within the file limit. */
export async function benchRecheck(): Promise<boolean> {
  const { nodes, processes, sockets } = RECHECKED;
  using bench = await Workbench.create();
  await using running = new AsyncDisposableStack();
  const seeds: string[] = [];
  for (let seed = 1; seed <= processes; seed++) {
    const simulation = await startNetwork({ seed, live: nodes / processes });
    running.defer(() => simulation.process.stdin.close());
    seeds.push(simulation.seeds);
  }
  const flagsFor = (count: number): string[] => crawlFlags(bench, seeds.join(","), count);
  // Use low concurrency: generating 25 million gossip entries at full speed would starve the simulated nodes.
  await bench.measure([...flagsFor(500), "--harvest-peers", "0"]);
  const { summary, seconds, cpuSeconds, peakMb } = await bench.measure<CrawlSummary>([
    ...flagsFor(sockets),
    "--recheck",
  ]);
  return reportTargets([
    [
      "every node rechecked",
      `${summary.reachable} of ${nodes}, failures: ${JSON.stringify(summary.failures)}, complete: ${summary.complete}`,
      summary.recheck && summary.reachable === nodes,
    ],
    [
      "whole process under 12 s",
      `${seconds} s (${summary.sweep_s} s dialling), ${cpuSeconds.toFixed(1)} s of CPU, ${peakMb} MB`,
      seconds < 12,
    ],
  ]);
}

async function crawlFirewalled(plan: Partial<NetworkPlan>, flags: string[] = []): Promise<Measured<CrawlSummary>> {
  using bench = await Workbench.create();
  const simulation = await startFirewalledNetwork(plan);
  return await bench.measure<CrawlSummary>(
    [...crawlFlags(bench, simulation.seeds, SOCKETS), ...flags],
    enter(simulation),
  )
    .finally(() => simulation.process.stdin.close());
}

/** A thousand of the nodes each invent a thousand addresses, four times what the queue holds. */
export async function benchFlood(): Promise<boolean> {
  const live = 10_000;
  const { summary, seconds, peakMb } = await crawlFirewalled({
    live,
    refusing: 11_000,
    silent: 114_000,
    flooded: true,
  });
  const found = `${summary.reachable} of ${live} in ${seconds} s; incomplete because: ${summary.incomplete_because}`;
  return reportTargets([
    ["99% of the live nodes found", found, summary.reachable >= 0.99 * live],
    ["peak memory under 512 MB", `${peakMb} MB`, peakMb < 512],
  ]);
}

export async function benchCrawl(args: string[]): Promise<boolean> {
  const { candidates } = new Command("deno task bench crawl")
    .option("--candidates <n>", "addresses in all; 9,000 are live and 11,000 refuse", Number, 135_000)
    .parse(args, { from: "user" }).opts<{ candidates: number }>();
  const [live, refusing] = [9000, 11_000];
  const silent = candidates - live - refusing;
  const { summary, seconds, cpuSeconds, peakMb } = await crawlFirewalled(
    { live, refusing, silent },
    ["--max-candidates", `${Math.max(candidates, 250_000)}`],
  );

  const limit = silent * CONNECT_SECONDS / SOCKETS;
  const { ConnectTimeout, ConnectionRefused } = summary.failures;
  console.log(`${cpuSeconds.toFixed(1)} s of CPU; ${summary.discovery.late_peers_abandoned} old nodes left unheard`);
  return reportTargets([
    ["every candidate tested", `${summary.tested} of ${candidates}`, summary.complete && summary.tested === candidates],
    ["every live node found", `${summary.reachable} of ${live}`, summary.reachable === live],
    [
      "none wrongly timed out",
      `${ConnectTimeout} timeouts for ${silent} silent, ${ConnectionRefused} refusals for ${refusing} refusing`,
      ConnectTimeout === silent && ConnectionRefused === refusing,
    ],
    [
      `sweep within 1.25 x ${limit.toFixed(1)} s`,
      `${summary.sweep_s} s, ${(summary.sweep_s / limit).toFixed(2)} x`,
      summary.sweep_s <= 1.25 * limit,
    ],
    ratioTarget(`the whole process, ${seconds} s,`, seconds / limit, 1.5),
    ["peak memory under 512 MB", `${peakMb} MB`, peakMb < 512],
  ]);
}
