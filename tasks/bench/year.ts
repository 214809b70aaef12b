/** Times publishing and reading a census that has a year of five-minute rounds behind it. */
import { Command, Option } from "commander";
import { join } from "node:path";
import { median } from "../../src/base/counts.ts";
import { grouped } from "../../src/base/text.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { publishRound } from "../support/census_rounds.ts";
import { firstLine } from "../support/process.ts";
import { LargeCensus } from "./large_census.ts";
import { reportTargets, type Target, timed, Workbench } from "./measure.ts";
import { censusBytes, startStore, STORE_NAMES, type StoreName } from "./stores.ts";

const NODES = 25_000;
const REPEATS = 5;
const SECONDS_MAX = { round: 2, read: 0.5 };

async function timeStore(bench: Workbench, name: StoreName, days: number): Promise<Target[]> {
  const folder = join(bench.folder, name);
  await using store = await startStore(name, folder);
  await using census = new LargeCensus(store.db, join(folder, "regtest"), { nodes: NODES, days });
  const target = await census.writePast();
  const within = async (what: string, limit: number, work: (turn: number) => Promise<number>): Promise<Target> => {
    const times: number[] = [];
    while (times.length < REPEATS) times.push(await work(times.length));
    return [`${name}: ${what} within ${limit} s`, `${median(times)} s (${times.join(", ")})`, median(times)! <= limit];
  };
  const first = census.censusAt(census.rounds);
  console.log(
    `${name}: a data folder's first round, which reads 60 days of spans, takes ${await timed(() =>
      publishRound(target, first)
    )} s`,
  );
  const targets = [
    await within("a round's publishing", SECONDS_MAX.round, (turn) => {
      const round = census.censusAt(census.rounds + 1 + turn);
      return timed(() => publishRound(target, round));
    }),
  ];
  console.log(`${name}: ${grouped(Math.round(await censusBytes(store) / 1e6))} MB after ${days} days`);

  await using server = bench.start(["serve", "--port", "0", "--db", store.db, "--data-dir", folder]);
  const { url } = JSON.parse(await firstLine(server));
  const paths: Record<string, (turn: number) => string> = {
    "a past roster": (turn) => `v1/nodes?at=${census.timeOf(Math.floor(census.rounds * (turn + 1) / (REPEATS + 1)))}`,
    "versions by day": () => "v1/series/nodes_days?by=client_version",
    "Knots by version and country, by month": () =>
      "v1/series/nodes_days?by=client_version,country&where=client=Knots&step=month",
    "a month of a node that comes and goes": (turn) => `v1/nodes/${formatEndpoint(census.nodes[20 * turn]!)}`,
    "/metrics": () => "metrics",
  };
  for (const [what, path] of Object.entries(paths)) {
    const read = async (turn: number): Promise<void> => {
      const response = await fetch(url + path(turn)), text = await response.text();
      if (!response.ok) throw new Error(`${what}: ${text}`);
    };
    targets.push(await within(what, SECONDS_MAX.read, (turn) => timed(() => read(turn))));
  }
  return targets;
}

export async function benchYear(args: string[]): Promise<boolean> {
  const { days, only } = new Command("deno task bench year")
    .option("--days <n>", "the length of the past", Number, 365)
    .addOption(new Option("--only <store>", "the store to measure").choices(STORE_NAMES))
    .parse(args, { from: "user" }).opts<{ days: number; only?: string }>();
  using bench = await Workbench.create();
  let met = true;
  for (const name of STORE_NAMES.filter((each) => each === (only ?? each))) {
    met = reportTargets(await timeStore(bench, name, days)) && met;
  }
  return met;
}
