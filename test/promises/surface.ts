/** Lists what a version offers to other programs, one fact a line, so that a later list can be checked to hold them all. */
import assert from "node:assert/strict";
import { SimulatedIpinfo } from "../../src/sim/ipinfo.ts";
import { run } from "../../tasks/support/process.ts";
import { jobFlags, TIPS } from "../support/chain.ts";
import { coinNode, snapshotOf } from "../support/coins.ts";
import { until } from "../support/fixtures.ts";
import type { TestStore } from "../support/stores.ts";
import {
  atHour,
  crawlArgs,
  enrichArgs,
  geoFlags,
  HOSTS,
  LAST_HOUR,
  PEER_PORT,
  peersAt,
  REFUSING_HOST,
  type Start,
} from "./scenario.ts";

const UNUSED_ADDRESS = "mipcBbFg9gMiCh81Kj8tqqdgoZub1ZJRfn";

/** Each command, each of its flags, whether that takes a value, and its variables, as `--help-all` shows them. */
export async function commandLineFacts(start: Start, words: string[] = []): Promise<string[]> {
  const { code, stdout, stderr } = await start([...words, "--help-all"]).done;
  assert.equal(code, 0, stderr);
  const command = ["bitcensus", ...words].join(" ");
  const [options, commands = ""] = stdout.split(/^(?:Commands|Jobs):$/m);
  const facts = [command];
  for (const entry of options.split(/\n {2}(?=-)/).slice(1)) {
    const [, names, value] = /^((?:-\w, )?--[\w-]+)( <)?/.exec(entry)!;
    const variables = /env:\s+([^)]+)\)/.exec(entry)?.[1].split(/,\s+/) ?? [];
    for (const flag of names.split(", ")) {
      facts.push(`${command} ${flag}${value ? " VALUE" : ""}`);
      facts.push(...variables.map((variable) => `${command} ${flag} from ${variable}`));
    }
  }
  const children = Array.from(commands.matchAll(/^ {2}([\w-]+)/gm), ([, name]) => name).filter((n) => n !== "help");
  return facts.concat(...await Promise.all(children.map((name) => commandLineFacts(start, [...words, name]))));
}

/** The exports of mod.ts, types included. */
export async function libraryFacts(checkout: string): Promise<string[]> {
  const { nodes } = JSON.parse(await run(Deno.execPath(), ["doc", "--json", "mod.ts"], { cwd: checkout }));
  const [{ symbols }] = Object.values(nodes);
  const values = await run(Deno.execPath(), ["eval", "console.log(Object.keys(await import('./mod.ts')).join())"], {
    cwd: checkout,
  });
  return [
    ...symbols.map(({ name }) => `export ${name}`),
    ...values.trim().split(",").map((name) => `export ${name} at run time`),
  ];
}

/** Each key's path, and the type of its value unless that is null. */
function keyFacts(path: string, value: unknown): string[] {
  if (value === null) return [path];
  if (typeof value !== "object") return [path, `${path}: ${typeof value}`];
  const isList = Array.isArray(value);
  return [path, ...Object.entries(value).flatMap(([key, each]) => keyFacts(path + (isList ? "[]" : `.${key}`), each))];
}

/** Each metric with its labels' names. */
function metricFacts(source: string, text: string): string[] {
  const samples = text.split("\n").filter((line) => /^\w/.test(line));
  return samples.map((line) => `${source} ${line.replace(/="[^"]*"/g, "").split(" ")[0]}`);
}

async function routeFacts(start: Start, flags: string[], address: string): Promise<string[]> {
  await using server = start(["serve", "--port", "0", ...flags], atHour(LAST_HOUR + 0.1));
  await Promise.race([until(() => server.seen.stdout.includes("\n")), server.done]);
  assert.notEqual(server.seen.stdout, "", server.seen.stderr);
  const summary = JSON.parse(server.seen.stdout);
  const facts = keyFacts("serve prints $", summary);
  const routes = [
    "/",
    "/nodes",
    "/v1/nodes",
    "/v1/nodes?network=ipv4&country=DE&client=Knots&asn=64512&service=0&search=127&limit=1&offset=0",
    "/v1/nodes?unknown=1",
    "/v1/address/USED",
    `/v1/address/${UNUSED_ADDRESS}`,
    "/v1/address/malformed",
    "/v1/rich-list",
    "/v1/rich-list?limit=1&offset=1",
    "/v1/stats",
    "/healthz",
    "/metrics",
    "/unknown",
  ];
  for (const route of routes) {
    const response = await fetch(new URL(route.replace("USED", address), summary.url));
    const [type, text] = [response.headers.get("content-type")!.split(";")[0], await response.text()];
    facts.push(`GET ${route} answers ${response.status} ${type}`);
    if (type === "application/json") facts.push(...keyFacts(`GET ${route} gives $`, JSON.parse(text)));
    if (route === "/metrics") facts.push(...metricFacts("GET /metrics gives", text));
  }
  return facts;
}

/** The exit code and summary keys of each job, the routes and the metrics, on a store restored as "finished". */
export async function outputFacts(start: Start, store: TestStore): Promise<string[]> {
  await using node = coinNode(TIPS[2]);
  await using service = new SimulatedIpinfo();
  const [address] = TIPS[2].balances[0].split(",");
  const reading = [...store.flags, "--rpc-url", node.url];
  const working = jobFlags(store, node);
  const facts = await routeFacts(start, reading, address);
  let hour = LAST_HOUR + 0.1;
  const note = async (name: string, args: string[]) => {
    const { code, stdout } = await start(args, atHour(hour += 0.01, { IPINFO_API_TOKEN: service.token })).done;
    facts.push(`${name} exits ${code}`);
    if (stdout.startsWith("{")) facts.push(...keyFacts(`${name} prints $`, JSON.parse(stdout)));
    else facts.push(...metricFacts(`${name} prints`, stdout));
  };
  await Promise.all([
    note("status", ["status", ...reading]),
    note("status --check, when stale", ["status", "--check", "--max-age", "index=1s", ...reading]),
    note("status --prometheus", ["status", "--prometheus", ...reading]),
    note("address", ["address", address, ...store.flags]),
    note("export --out", ["export", "chain_stats", "--out", store.folder.at("out.csv"), ...store.flags]),
    note("report", ["report", "--out", store.folder.at("report.html"), ...store.flags]),
    note("systemd", ["systemd", store.folder.at("units")]),
    note("geo lookup", ["geo", "lookup", "11.0.0.10", "--data-dir", store.dataDir, ...geoFlags(store)]),
    note("an unknown flag", ["index", "--unknown"]),
  ]);
  await note("index --verify", ["index", "--verify", "--snapshot", snapshotOf(TIPS[2]), ...working]);
  for (const mode of ["--status", "--incremental", "--bench 20", "--full"]) {
    await note(`index ${mode}`, ["index", ...mode.split(" "), "--workers", "1", ...working]);
  }
  // Its exit code and its remedies depend on the machine.
  const doctor = await start(["doctor", "--json", ...working], atHour(hour)).done;
  facts.push(...keyFacts("doctor prints $", doctor.json).filter((fact) => !fact.includes(":")));
  await note("rich-list", ["rich-list", "--bitcoin-dir", store.folder.path, ...working]);
  await note("enrich", enrichArgs(store, service, 12));
  await note("enrich --dry-run", [...enrichArgs(store, service, 12), "--dry-run"]);
  await using _peers = await peersAt(hour, ["steady", "flapping", "slow"]);
  await note("crawl", crawlArgs(store));
  await note("crawl --recheck", crawlArgs(store, "--recheck"));
  const probing = ["--network", "regtest", "--only", "127.0.0.0/8", "--data-dir", store.dataDir, ...geoFlags(store)];
  await note("probe", ["probe", `${HOSTS.steady}:${PEER_PORT}`, ...probing]);
  await note("probe, when refused", ["probe", `${REFUSING_HOST}:${PEER_PORT}`, ...probing]);
  return facts;
}
