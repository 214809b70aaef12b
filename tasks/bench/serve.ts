/** Times the API, the pages and the report, on an index with history and a year of rounds. */
import { Command, Option } from "commander";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { median } from "../../src/base/counts.ts";
import { grouped } from "../../src/base/text.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import type { IndexSummary } from "../../src/index/runs.ts";
import { openStoreReader } from "../../src/queries/store_reader.ts";
import { ADDRESS_STATS } from "../../src/tables/address_index.ts";
import { Bitcoind } from "../support/bitcoind.ts";
import { launchBrowser } from "../support/browser.ts";
import { publishRound } from "../support/census_rounds.ts";
import { firstLine } from "../support/process.ts";
import { targetOf } from "../support/store_target.ts";
import { ONE_AT_A_TIME } from "./builds.ts";
import { fullRate, LOOKUPS_PER_SECOND, pacedLookups, writeLookupScript } from "./http_load.ts";
import { LargeCensus } from "./large_census.ts";
import { reportTargets, type Target, timed, Workbench } from "./measure.ts";
import { startStore, type StoreName } from "./stores.ts";

const STORES: readonly StoreName[] = ["SQLite", "PostgreSQL"];
const LOAD_SECONDS = 10;
const CLIENTS = 32;
const LIMITS = { p99Ms: { idle: 25, following: 50 }, keptShare: 0.7, healthSeconds: 0.5, pageKb: 200 };
/** More than the follower can apply while the load lasts. */
const FOLLOWED_BLOCKS = 80;
const NODES = 25_000;

/** Every hundredth of the index's. */
async function sampleAddresses(db: string): Promise<string[]> {
  await using reader = openStoreReader(targetOf(db), "regtest");
  return await reader.tables.read([ADDRESS_STATS], async (view) => {
    const addresses: string[] = [];
    for await (const page of view.pages(ADDRESS_STATS, { columns: ["address"] })) {
      addresses.push(...page.filter((_, index) => index % 100 === 0).map(({ address }) => address));
    }
    return addresses;
  });
}

async function latencyTarget(url: URL, addresses: readonly string[], when: keyof typeof LIMITS.p99Ms): Promise<Target> {
  const { p99Ms, wrong } = await pacedLookups(url, addresses, LOAD_SECONDS);
  const what = `${when}, ${grouped(LOOKUPS_PER_SECOND)} lookups a second with p99 under ${LIMITS.p99Ms[when]} ms`;
  return [what, `${p99Ms.toFixed(1)} ms, ${wrong} wrong`, p99Ms < LIMITS.p99Ms[when] && wrong === 0];
}

async function slowestHealthCheck(url: URL): Promise<number> {
  let slowest = 0;
  for (const endMs = performance.now() + 1000 * (LOAD_SECONDS - 1); performance.now() < endMs; await sleep(200)) {
    slowest = Math.max(slowest, await timed(async () => (await fetch(new URL("healthz", url))).text()));
  }
  return slowest;
}

async function timeBesideReloads(url: URL, script: string): Promise<Target[]> {
  const lookUp = (): Promise<number> => fullRate(url, CLIENTS, LOAD_SECONDS, script);
  // The first pass only warms the page cache.
  await lookUp();
  const [alone, targets] = [await lookUp(), [] as Target[]];
  for (const clients of [1, CLIENTS]) {
    const [rate, reloads] = await Promise.all([lookUp(), fullRate(url, clients, LOAD_SECONDS)]);
    targets.push([
      `lookups keep ${100 * LIMITS.keptShare}% beside ${clients} reloading /`,
      `${Math.round(rate)} of ${Math.round(alone)} a second, ${Math.round(100 * rate / alone)}%; ${reloads} reloads`,
      rate >= LIMITS.keptShare * alone,
    ]);
  }
  const [seconds, reloads] = await Promise.all([slowestHealthCheck(url), fullRate(url, CLIENTS, LOAD_SECONDS)]);
  const what = `/healthz within ${LIMITS.healthSeconds} s beside ${CLIENTS} reloading /`;
  return [...targets, [what, `${seconds} s at worst; ${reloads} reloads`, seconds <= LIMITS.healthSeconds]];
}

async function timePages(url: URL, paths: readonly string[]): Promise<Target[]> {
  const targets: Target[] = [];
  for (const path of paths) {
    const startedMs = performance.now(), response = await fetch(new URL(path, url)), text = await response.text();
    const [ms, kilobytes] = [performance.now() - startedMs, gzipSync(text).length / 1000].map(Math.round);
    targets.push([
      `/${path} under ${LIMITS.pageKb} KB`,
      `${kilobytes} KB, in ${ms} ms`,
      response.ok && kilobytes! < LIMITS.pageKb,
    ]);
  }
  return targets;
}

async function timeReport(bench: Workbench, flags: readonly string[]): Promise<Target[]> {
  const out = join(bench.folder, "report.html"), written = await bench.measure(["report", "--out", out, ...flags]);
  await using browser = await launchBrowser();
  const opened: number[] = [];
  while (opened.length < 3) {
    const page = await (await browser.createBrowserContext()).newPage();
    await page.goto(`file://${out}`);
    await page.waitForSelector("#roster td");
    opened.push(
      await page.evaluate(
        "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))",
      ) as number,
    );
  }
  const [megabytes, openMs] = [Deno.statSync(out).size / 1e6, median(opened)!];
  return [
    ["the report under 3 MB", `${megabytes.toFixed(2)} MB, written in ${written.seconds} s`, megabytes < 3],
    ["it opens in under a second", `${Math.round(openMs)} ms to the first frame with its nodes`, openMs < 1000],
  ];
}

async function timeStore(bench: Workbench, node: Bitcoind, name: StoreName, days: number): Promise<Target[]> {
  const folder = join(bench.folder, name);
  await using store = await startStore(name, folder);
  const storeFlags = ["--db", store.db, "--data-dir", folder], flags = [...storeFlags, ...node.flags];
  const first = await node.call("getblockhash", await node.call<number>("getblockcount") - FOLLOWED_BLOCKS + 1);
  await node.call("invalidateblock", first);
  await bench.measure(["index", "--full", "--history", "--tip-margin", "0", ...flags]).finally(() =>
    node.call("reconsiderblock", first)
  );
  await using census = new LargeCensus(store.db, join(folder, "regtest"), { nodes: NODES, days });
  await publishRound(await census.writePast(), census.censusAt(census.rounds));
  const addresses = await sampleAddresses(store.db), flapping = formatEndpoint(census.nodes[0]!);

  await using server = bench.start(["serve", "--port", "0", ...flags]);
  const url = new URL(JSON.parse(await firstLine(server)).url);
  const pages = [
    "",
    "network",
    "network/nodes",
    ...[0.25, 0.5, 0.75].map((part) => `network/nodes?at=${census.timeOf(Math.floor(part * census.rounds))}`),
    `node/${flapping}`,
    "network?step=day&from=2000",
    "coins",
    "coins/activity",
    "rich-list",
    `address/${addresses[0]}`,
  ];
  const targets = [
    ...await timePages(url, pages),
    ...await timeBesideReloads(url, writeLookupScript(join(folder, "lookups.lua"), addresses)),
    await latencyTarget(url, addresses, "idle"),
    ...await timeReport(bench, storeFlags),
  ];
  const follower = bench.start(["index", "--follow", ...ONE_AT_A_TIME, ...flags]);
  const [what, measured, met] = await latencyTarget(url, addresses, "following").finally(() => follower.kill());
  const { blocks_applied }: IndexSummary = await new Response(follower.stdout).json();
  return [...targets, [
    what,
    `${measured}, ${blocks_applied} full blocks applied meanwhile`,
    met && blocks_applied > 0,
  ]];
}

export async function benchServe(args: string[]): Promise<boolean> {
  const { chain, days, only } = new Command("deno task bench serve")
    .requiredOption("--chain <path>", "the data folder of a regtest chain, for the node that BITCOIND names")
    .option("--days <n>", "the length of the census's past", Number, 365)
    .addOption(new Option("--only <store>", "the store to measure").choices(STORES))
    .parse(args, { from: "user" }).opts<{ chain: string; days: number; only?: string }>();
  using bench = await Workbench.create();
  await using node = await Bitcoind.start(chain, ["-rest"]);
  let met = true;
  for (const name of STORES.filter((each) => each === (only ?? each))) {
    console.log(name);
    met = reportTargets(await timeStore(bench, node, name, days)) && met;
  }
  return met;
}
