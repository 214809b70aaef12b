import { Command } from "commander";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { grouped } from "../../src/base/text.ts";
import type { IndexSummary } from "../../src/index/runs.ts";
import { openStore, openStoreReader } from "../../src/store/store.ts";
import { Bitcoind } from "../support/bitcoind.ts";
import { launchBrowser } from "../support/browser.ts";
import { PostgresServer, postgresUrl } from "../support/postgres_server.ts";
import { firstLine } from "../support/process.ts";
import { targetOf } from "../support/store_target.ts";
import { publishLargeCensus } from "./large_census.ts";
import { reportTargets, type Target, Workbench } from "./measure.ts";

const LOOKUPS_PER_SECOND = 2000;
const LOAD_SECONDS = 10;
const CONNECTIONS = 128;
const P99_MS_MAX = 25;
/** More than the follower can apply while the load lasts. */
const FOLLOWED_BLOCKS = 40;
const NODES = 25_000;

async function sampleAddresses(db: string): Promise<string[]> {
  await using reader = openStoreReader(targetOf(db), "regtest");
  return await reader.tables.read(["address_stats"], async (view) => {
    const addresses: string[] = [];
    for await (const page of view.pages("address_stats")) {
      addresses.push(...page.filter((_, index) => index % 10 === 0).map(({ address }) => address as string));
    }
    return addresses;
  });
}

/** Requests start on a schedule, and each is timed from when it was due: a slow reply hides no later one. */
async function load(
  url: URL,
  addresses: readonly string[],
  seconds: number,
): Promise<{ p99Ms: number; wrong: number }> {
  const count = LOOKUPS_PER_SECOND * seconds;
  const [latencies, startedMs] = [new Float64Array(count), performance.now() + 200];
  let wrong = 0;
  await Promise.all(Array.from({ length: CONNECTIONS }, async (_, first) => {
    using connection = await Deno.connect({ hostname: url.hostname, port: Number(url.port) });
    const buffer = new Uint8Array(4096);
    for (let number = first; number < count; number += CONNECTIONS) {
      const dueMs = startedMs + 1000 * number / LOOKUPS_PER_SECOND;
      const address = addresses[Math.floor(Math.random() * addresses.length)]!;
      if (dueMs > performance.now()) await sleep(dueMs - performance.now());
      await connection.write(
        new TextEncoder().encode(`GET /v1/address/${address} HTTP/1.1\r\nHost: ${url.host}\r\n\r\n`),
      );
      let reply = "";
      while (!reply.endsWith("}")) {
        reply += new TextDecoder().decode(buffer.subarray(0, (await connection.read(buffer))!));
      }
      latencies[number] = performance.now() - dueMs;
      if (!reply.includes(`"address":"${address}","used":true`)) wrong++;
    }
  }));
  return { p99Ms: latencies.sort()[Math.floor(0.99 * count)]!, wrong };
}

async function timeLookups(bench: Workbench, node: Bitcoind, [name, db]: [string, string]): Promise<Target[]> {
  const flags = ["--db", db, "--data-dir", join(bench.folder, name), ...node.flags];
  const first = await node.call("getblockhash", await node.call<number>("getblockcount") - FOLLOWED_BLOCKS + 1);
  await node.call("invalidateblock", first);
  await bench.measure(["index", "--full", "--tip-margin", "0", ...flags]).finally(() =>
    node.call("reconsiderblock", first)
  );
  const addresses = await sampleAddresses(db);
  await using server = bench.start(["serve", "--port", "0", ...flags]);
  const url = new URL(JSON.parse(await firstLine(server)).url);
  await load(url, addresses, 2);
  const target = async (when: string): Promise<Target> => {
    const { p99Ms, wrong } = await load(url, addresses, LOAD_SECONDS);
    const what = `${name}, ${when}: ${grouped(LOOKUPS_PER_SECOND)} lookups a second with p99 under ${P99_MS_MAX} ms`;
    return [what, `${p99Ms.toFixed(1)} ms, ${wrong} wrong`, p99Ms < P99_MS_MAX && wrong === 0];
  };
  const idle = await target("idle");
  const follower = bench.start(["index", "--follow", ...flags]);
  const busy = await target("following").finally(() => follower.kill());
  const { blocks_applied }: IndexSummary = await new Response(follower.stdout).json();
  return [idle, [
    busy[0],
    `${busy[1]}, ${blocks_applied} full blocks applied meanwhile`,
    busy[2] && blocks_applied > 0,
  ]];
}

async function timeReport(bench: Workbench, node: Bitcoind, db: string, out: string): Promise<Target[]> {
  const flags = ["--db", db, "--data-dir", bench.folder];
  await bench.measure(["index", "--incremental", ...flags, ...node.flags]);
  await bench.measure(["rich-list", ...flags, ...node.flags]);
  await using store = openStore(targetOf(db), "regtest");
  await publishLargeCensus(await store.census(), NODES);
  const written = await bench.measure(["report", "--out", out, "--title", "Bitcoin census (simulated)", ...flags]);
  await using browser = await launchBrowser();
  const opened: number[] = [];
  while (opened.length < 3) {
    const page = await (await browser.createBrowserContext()).newPage();
    await page.goto(`file://${out}`);
    await page.waitForSelector("#distribution canvas");
    opened.push(
      await page.evaluate(
        "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))",
      ) as number,
    );
  }
  const [megabytes, openMs] = [Deno.statSync(out).size / 1e6, opened.sort((a, b) => a - b)[1]!];
  return [
    [
      `the report for ${grouped(NODES)} nodes under 3 MB`,
      `${megabytes.toFixed(2)} MB, written in ${written.seconds} s`,
      megabytes < 3,
    ],
    ["it opens in under a second", `${Math.round(openMs)} ms to the first frame with its charts`, openMs < 1000],
  ];
}

export async function benchServe(args: string[]): Promise<boolean> {
  const { chain, keep } = new Command("deno task bench serve")
    .requiredOption("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .option("--keep <path>", "write the report there, and leave it")
    .parse(args, { from: "user" }).opts<{ chain: string; keep?: string }>();
  using bench = await Workbench.create();
  await using node = await Bitcoind.start(chain, ["-rest"]);
  await using postgres = await PostgresServer.create();
  const stores = {
    SQLite: `sqlite:${join(bench.folder, "results.sqlite")}`,
    PostgreSQL: postgresUrl(postgres.address),
  };
  const targets: Target[] = [];
  for (const store of Object.entries(stores)) targets.push(...await timeLookups(bench, node, store));
  return reportTargets([
    ...targets,
    ...await timeReport(bench, node, stores.SQLite, keep ?? join(bench.folder, "report.html")),
  ]);
}
