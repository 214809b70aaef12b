/** Sends each route's and page's costliest legal request from 16 clients, and times lookups meanwhile. */
import { Command } from "commander";
import { join } from "node:path";
import { statIfVisible } from "../../src/base/files.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { SERVER_LIMITS } from "../../src/queries/limits.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { addUtxoMethods } from "../../src/sim/utxo_set.ts";
import { PAGES } from "../../src/web/pages/catalog.ts";
import { ROUTES } from "../../src/web/routes/catalog.ts";
import { accountKey } from "../support/account_key.ts";
import { publishRound } from "../support/census_rounds.ts";
import { CHECKOUT, firstLine, run } from "../support/process.ts";
import { type DecadeChain, decadeChain } from "./decade_chain.ts";
import { fullRate, type pacedLookups, type PlannedRequest, writeRequestScript } from "./http_load.ts";
import { LargeCensus } from "./large_census.ts";
import { reportTargets, type Target, timed, Workbench } from "./measure.ts";

const CLIENTS = 16;
const LOOKUPS_PER_SECOND = 200;
const LIMITS = { p99Ms: 50, peakMb: 512 };
const NODES = 25_000;
/** Every node's spans of ten years would take 27 GB, and no request reads more than a month of them. */
const SPAN_DAYS = 30;
/** More than the server keeps, so that none is answered from its cache. */
const VARIANTS = 100;

/** By route or page, its costliest requests. Each function gives one that differs with `turn`. */
function costliestRequests(
  { chain, busy, used }: DecadeChain,
  { flapping, lastRunMs }: { flapping: string; lastRunMs: number },
): Record<string, ((turn: number) => string | PlannedRequest)[]> {
  const runMs = (turn: number): number => lastRunMs - (turn + 1) * 3_600_000;
  const time = (turn: number): string => new Date(runMs(turn)).toISOString();
  const day = (back: number): string => new Date(lastRunMs - back * 86_400_000).toISOString().slice(0, 10);
  const [early, year] = [
    (turn: number): string => `from=${day(5000 + turn)}`,
    (turn: number): string => `from=${day(turn + 410)}&to=${day(turn)}`,
  ];
  const wallet = (body: object, list = "") => (): PlannedRequest => (
    { path: `/v1/addresses${list}`, body: JSON.stringify(body) }
  );
  const mostBlocks = SERVER_LIMITS.blocks, newest = `block:${chain.blocks.length - mostBlocks}`;
  const single = `wpkh(${accountKey(1)}/<0;1>/*)`;
  const multisig = `wsh(sortedmulti(1,${Array.from({ length: 16 }, (_, at) => `${accountKey(at + 2)}/<0;1>/*`)}))`;
  const words = Array.from({ length: 100 }, (_, at) => "aeion"[at % 5]).join("+");
  return {
    "/v1/address/{address}": [(turn) => `/v1/address/${busy}?at=2020-01-${10 + turn % 20}`],
    "/v1/address/{address}/history": [
      (turn) => `/v1/address/${busy}/history?limit=1000&at=${2000 + turn}`,
      () => `/v1/address/${busy}/history?format=csv`,
    ],
    "/v1/address/{address}/transactions": [
      () => `/v1/address/${busy}/transactions?limit=100`,
      () => `/v1/address/${busy}/transactions?format=csv&from=${newest}`,
    ],
    "/v1/address/{address}/coins": [() => `/v1/address/${busy}/coins?height=${mostBlocks}`],
    "/v1/addresses/transactions": [wallet({ descriptor: single, from: newest, format: "koinly" }, "/transactions")],
    "/v1/addresses/coins": [wallet({ descriptor: single, height: mostBlocks, format: "csv" }, "/coins")],
    "/v1/addresses": [
      wallet({ descriptor: single, history: true, limit: 10_000 }),
      wallet({ descriptor: multisig, gapLimit: 1562 }),
      wallet({ addresses: used.slice(0, 1000), at: 2000 }),
    ],
    "/v1/nodes": [
      (turn) => `/v1/nodes?limit=1000&sort=user_agent&at=${time(turn)}`,
      (turn) => `/v1/nodes?search=${words}&at=${time(turn)}`,
      (turn) => `/v1/nodes?format=csv&at=${time(turn)}`,
      () => "/v1/nodes?status=missing",
    ],
    "/v1/nodes/{node}": [(turn) => `/v1/nodes/${flapping}?${year(turn)}`],
    "/nodes": [() => "/nodes"],
    "/v1/rich-list": [() => "/v1/rich-list?limit=1000&sort=-first_seen", () => "/v1/rich-list?format=csv"],
    "/v1/ranks": [() => "/v1/ranks?limit=1000"],
    "/v1/series": [() => "/v1/series"],
    "/v1/series/{name}": [
      "chain_day_bands?",
      "chain_day_bands?format=csv&",
      "nodes_days?by=asn&",
      "nodes_days?by=asn,service&",
      "nodes_days?where=asn=65700&",
    ]
      .map((name) => (turn) => `/v1/series/${name}${early(turn)}`),
    "/v1/stats": [() => "/v1/stats"],
    "/v1/status": [() => "/v1/status"],
    "/healthz": [() => "/healthz"],
    "/metrics": [() => "/metrics"],
    "/api/v1/snapshots/": [() => "/api/v1/snapshots/?limit=100"],
    "/api/v1/snapshots/{timestamp}/": [(turn) => `/api/v1/snapshots/${Math.floor(runMs(turn) / 1000)}/`],
    "/api/v1/nodes/{node}/": [() => `/api/v1/nodes/${flapping}/`],
    "/openbitcoin/v1/nodes": [() => "/openbitcoin/v1/nodes"],
    "/openbitcoin/v1/rich-list": [() => "/openbitcoin/v1/rich-list?limit=1000"],
    "/openbitcoin/v1/rich-distribution": [() => "/openbitcoin/v1/rich-distribution"],
    "/openbitcoin/v1/address/{address}": [() => `/openbitcoin/v1/address/${busy}`],
    "/openbitcoin/v1/address/{address}/txs": ["page=1000", "dir=out"].map((query) => () =>
      `/openbitcoin/v1/address/${busy}/txs?${query}`
    ),
    "/openbitcoin/v1/address/{address}/balance-history": [() => `/openbitcoin/v1/address/${busy}/balance-history`],
    "/": [(turn) => `/?to=${day(turn + 400)}`],
    "/network": [(turn) => `/network?step=day&${early(turn)}`],
    "/network/{chart}": [(turn) => `/network/trend-operator?step=day&${early(turn)}`],
    "/network/nodes": [(turn) => `/network/nodes?search=Core&at=${time(turn)}`],
    "/node/{node}": [(turn) => `/node/${flapping}?${year(turn)}`],
    "/coins": [(turn) => `/coins?step=day&from=2018-01-01&to=2025-0${1 + turn % 5}-${10 + turn % 19}`],
    "/coins/{chart}": [(turn) => `/coins/holders?step=day&from=2018-01-01&to=2025-0${1 + turn % 5}-${10 + turn % 19}`],
    "/rich-list": [(turn) => `/rich-list?page=${turn + 1}`, (turn) => `/rich-list?unspentSince=block:${2000 + turn}`],
    "/address/{address}": [(turn) => `/address/${busy}?height=${21_000 - turn}`],
    "/status": [() => "/status"],
    "/about": [() => "/about"],
    "/api": [() => "/api"],
    "/search": [() => ({ path: "/search", body: `q=${encodeURIComponent(single)}` })],
  };
}

async function writeResults(bench: Workbench, census: LargeCensus, flags: readonly string[]): Promise<void> {
  await bench.measure(["index", "--full", "--history", "--tip-margin", "0", "--min-free", "0", ...flags]);
  await bench.measure(["rich-list", "--snapshot-dir", bench.folder, "--min-free", "0", ...flags]);
  await publishRound(await census.writePast({ spanDays: SPAN_DAYS }), census.censusAt(census.rounds));
}

/** Deno parses a bundle the first time that it runs it, which takes memory that a compiled executable does not. */
async function warmUp(bench: Workbench, flags: readonly string[]): Promise<void> {
  await using server = bench.start(["serve", "--port", "0", ...flags]);
  const body = JSON.stringify({ descriptor: accountKey(2), gapLimit: 1 });
  await (await fetch(`${JSON.parse(await firstLine(server)).url}v1/addresses`, { method: "POST", body })).text();
}

async function peakMbOf(pid: number): Promise<number> {
  // Deno asks for every permission before it reads /proc.
  const [, kibibytes] = /VmHWM:\s*(\d+)/.exec(await run("cat", [`/proc/${pid}/status`]))!;
  return Math.round(1024e-6 * Number(kibibytes));
}

/** In a process of its own, since this one is busy being the node. */
async function timeLookups(url: URL, addresses: readonly string[], seconds: number): ReturnType<typeof pacedLookups> {
  const script = `const { pacedLookups } = await import(${JSON.stringify(import.meta.resolve("./http_load.ts"))});
    console.log(JSON.stringify(await pacedLookups(new URL("${url}"), Deno.args, ${seconds}, ${LOOKUPS_PER_SECOND})));`;
  return JSON.parse(await run(Deno.execPath(), ["eval", script, ...addresses], { cwd: CHECKOUT }));
}

export async function benchLoad(args: string[]): Promise<boolean> {
  const { days, seconds, keep, only = "" } = new Command("deno task bench load")
    .option("--days <n>", "the length of the past", Number, 3650)
    .option("--seconds <n>", "how long each request is sent for", Number, 5)
    .option("--keep <dir>", "keep the made-up results here, or use those that are")
    .option("--only <pattern>", "the requests to send")
    .parse(args, { from: "user" }).opts<{ days: number; seconds: number; keep?: string; only?: string }>();
  using bench = await Workbench.create();
  const [folder, decade] = [keep ?? bench.folder, decadeChain(days)], path = join(folder, "results.sqlite");
  await using node = new SimulatedNode(decade.chain.blocks, decade.chain.hashes);
  addUtxoMethods(node, () => decade.chain.coins);
  const flags = ["--db", `sqlite:${path}`, "--data-dir", folder, "--rpc-url", node.url],
    isKept = statIfVisible(path) !== undefined;
  await using census = new LargeCensus(`sqlite:${path}`, join(folder, "regtest"), { nodes: NODES, days });
  if (!isKept) await writeResults(bench, census, flags);

  await warmUp(bench, flags);
  await using server = bench.start(["serve", "--port", "0", ...flags]);
  const url = new URL(JSON.parse(await firstLine(server)).url);
  const lastRunMs = Date.parse((await (await fetch(new URL("/v1/stats", url))).json()).census.finished_at);
  const requests = costliestRequests(decade, { flapping: formatEndpoint(census.nodes[0]!), lastRunMs });
  const missing = [...ROUTES, ...PAGES].filter(({ path }) => !(path in requests)).map(({ path }) => path);
  if (missing.length > 0) throw new Error(`The benchmark has no request for ${missing.join(", ")}`);

  let met = true;
  for (const requestAt of Object.values(requests).flat()) {
    const all = Array.from({ length: VARIANTS }, (_, turn) => requestAt(turn)).map((each) =>
      typeof each === "string" ? { path: each } : each
    );
    const { path, body } = all.at(-1)!,
      name = `${path.replace(decade.busy, "ADDR").slice(0, 70)} ${body?.slice(0, 20) ?? ""}`;
    if (!new RegExp(only).test(name)) continue;
    let bytes = 0;
    const sendOne = async (): Promise<void> => {
      const response = await fetch(new URL(path, url), { method: body ? "POST" : "GET", body }),
        text = await response.text();
      // Sixteen of the slowest requests can outlast the deadline of the one behind them.
      if (text.includes("busy with other large requests")) return sendOne();
      if (!response.ok) throw new Error(`${name}: ${text.slice(0, 500)}`);
      bytes = text.length;
    };
    const alone = await timed(sendOne), script = writeRequestScript(join(bench.folder, "requests.lua"), all);
    const [{ p99Ms, wrong }, rate] = await Promise.all([
      timeLookups(url, decade.used.slice(0, 1000), seconds),
      fullRate(url, CLIENTS, seconds + 1, script),
    ]);
    // It waits behind the requests that the clients have left.
    await sendOne();
    const measured = `${p99Ms.toFixed(1)} ms; alone ${alone} s and ${
      Math.round(bytes / 1000)
    } kB; ${rate} a second; peak ${await peakMbOf(server.pid)} MB`;
    met =
      reportTargets([[`p99 under ${LIMITS.p99Ms} ms beside ${name}`, measured, p99Ms < LIMITS.p99Ms && wrong === 0]]) &&
      met;
  }
  const peakMb = await peakMbOf(server.pid),
    memory: Target = [`memory under ${LIMITS.peakMb} MB`, `${peakMb} MB`, peakMb < LIMITS.peakMb];
  return reportTargets([memory]) && met;
}
