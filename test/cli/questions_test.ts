/** Each question through its command, its library function and its route, against the recorded node's own figures. */
import assert from "node:assert/strict";
import * as library from "../../mod.ts";
import { ask, optionsOf } from "../../src/app/ask.ts";
import { NEVER } from "../../src/base/abort.ts";
import { completeOptions } from "../../src/base/options.ts";
import { silentReporter } from "../../src/base/reporter.ts";
import { COMMANDS } from "../../src/cli/commands.ts";
import { tableText } from "../../src/cli/table_output.ts";
import { QUESTIONS } from "../../src/queries/catalog.ts";
import { openApiDocument } from "../../src/web/routes/openapi.ts";
import { percent } from "../../src/web/widgets/text.tsx";
import { TIPS } from "../support/chain.ts";
import { cli, onTerminal } from "../support/cli.ts";
import { coinNode, fundedAt } from "../support/coins.ts";
import { publishEverything, serving } from "../support/site.ts";
import { emptyStore } from "../support/stores.ts";

/** Each has an address, its balance, its count of coins and the day of the oldest, largest first. */
const FUNDED = fundedAt(TIPS[0]).map((line) => line.split(","));
const [[RICHEST, RICHEST_SAT]] = FUNDED;
const rowsOf = (csv: string) => csv.trim().split("\n").map((line) => line.split(","));

/** The API leaves out any key that the schema lacks, so the schema must have them all. */
async function checkSchemas({ db, dataDir, folder }, node) {
  const poolsFile = folder.write("pools.json", '[{ "name": "A", "addresses": [], "tags": ["a"] }]');
  const subjects = {
    getSeries: library.SERIES_NAMES.map(({ name }) => name),
    getNode: ["12.0.0.1:8333"],
    sumAddresses: [[{ text: RICHEST }]],
    listWalletTransactions: [[{ text: RICHEST }]],
    listWalletCoins: [[{ text: RICHEST }]],
  };
  const more = {
    getSeries: (
      name,
    ) => [{ poolsFile }, { poolsFile, step: "year" }, ...name === "nodes_days" ? [{ by: "asn,service" }] : []],
    getNode: () => [{ from: "2026-03" }],
    sumAddresses: () => [{ history: true }],
  };
  for (const question of QUESTIONS) {
    const { id } = question.route;
    for (const subject of subjects[id] ?? [RICHEST]) {
      for (const given of more[id]?.(subject) ?? [{}]) {
        const places = { db, dataDir, rpcUrl: node.url };
        const options = completeOptions(optionsOf(question), { ...places, ...given });
        const answer = await ask(question, subject, options, { signal: NEVER, reporter: silentReporter });
        assert.deepEqual(question.output.parse(answer), answer, `${id} ${subject}`);
      }
    }
  }
}

async function checkRanks(store, site) {
  const expected = FUNDED.map(([address, balance], place) => [String(place + 1), address, balance, "200"]);
  const head = ["rank", "address", "balance_sat", "indexed_height"];
  assert.deepEqual(rowsOf((await cli(["ranks", "--format=csv", ...store.flags])).stdout), [head, ...expected]);
  assert.ok(expected.length > 100);
  assert.deepEqual(rowsOf((await site.get("/v1/ranks?format=csv")).text), [head, ...expected]);

  const page = await site.get("/v1/ranks?format=csv&limit=2&offset=3");
  const next = await site.get(`/v1/ranks${/<(.*)>; rel="next"/.exec(page.headers.get("link"))[1]}`);
  assert.deepEqual([...rowsOf(page.text).slice(1), ...rowsOf(next.text).slice(1)], expected.slice(3, 7));
  const places = { db: store.db, dataDir: store.dataDir };
  const first = await library.ranks({ ...places, limit: 1 });
  const second = await library.ranks({ ...places, limit: 1, cursor: first.next_cursor });
  assert.deepEqual([...first.ranks, ...second.ranks].map(({ address }) => address), [RICHEST, FUNDED[1][0]]);

  const snapshot = await cli(["snapshot", "--format=csv", "--limit=2", ...store.flags]);
  assert.deepEqual(rowsOf(snapshot.stdout).slice(1).map((row) => row.slice(1, 5)), FUNDED.slice(0, 2));
  assert.match(snapshot.stderr, /There are more/);
}

async function checkNodes(store, site) {
  const { json } = await cli(["nodes", "--version", "Knots 29", "--peer-network", "ipv4", ...store.flags]);
  assert.deepEqual([json.nodes.map(({ host }) => host), json.complete], [["12.0.0.1"], true]);
  assert.match((await site.get("/v1/nodes?format=csv")).headers.get("x-note"), /complete run .*DB-IP/);
  const past = rowsOf((await site.get("/v1/nodes?format=csv&at=2026-03-01T00:30Z&network=ipv6")).text);
  assert.deepEqual([past.length, past[1][0], past[1].slice(-2)], [2, "2a01:4f8::1", [
    "2026-03-01T00:00:00.000Z",
    "true",
  ]]);
}

async function checkWhere(store, site) {
  const atLeastOneCoin = FUNDED.filter(([, balance]) => Number(balance) >= 1e8).length;
  const where = ["series", "chain_day_bands", "--step=year", ...store.flags, "--where"];
  assert.deepEqual((await cli([...where, "floor_btc=1"])).json.items.at(-1).addresses_or_more, atLeastOneCoin);
  const { items } = (await site.get("/v1/series/rich_run_bands?where=floorSat=100000000")).json;
  assert.deepEqual(items.map(({ addressesOrMore }) => addressesOrMore), [atLeastOneCoin]);
  assert.match((await site.get("/v1/series/chain_day_bands?where=floor_sat=5")).json.note, /There are: 0, 1000,/);
  const firstDay = (await site.get("/v1/series/supply_sat?limit=1&where=height=200")).json;
  assert.deepEqual([firstDay.items, firstDay.note, typeof firstDay.nextCursor], [[], undefined, "string"]);
  const unknown = await site.get("/v1/series/supply_sat?where=client=Knots");
  assert.deepEqual([unknown.status, /has no "client"/.test(unknown.json.error)], [400, true]);
}

async function checkWalletPages(site) {
  const body = JSON.stringify({ addresses: FUNDED.slice(0, 3).map(([address]) => address), limit: 2 });
  const first = (await site.get("/v1/addresses", { method: "POST", body })).json;
  const rest = (await site.get(`/v1/addresses?cursor=${first.nextCursor}`, { method: "POST", body })).json;
  const sum = FUNDED.slice(0, 3).reduce((total, [, balance]) => total + Number(balance), 0);
  assert.deepEqual(
    [first.balanceSat, first.items.length, rest.items.map(({ address }) => address), rest.nextCursor],
    [sum, 2, [FUNDED[2][0]], null],
  );
}

async function checkTerminal(store) {
  const { stdout } = await onTerminal(["ranks", ...store.flags]);
  const coins = (Number(RICHEST_SAT) / 1e8).toLocaleString("en", { minimumFractionDigits: 8 });
  assert.match(stdout, new RegExp(`balance_btc\\s+1 +${RICHEST} +${coins}\\s`));
  assert.match(stdout, /\n +100 .*\n.*block 200.*\n.*There are more/);
  assert.equal(
    JSON.parse((await onTerminal(["address", RICHEST, "--json", ...store.flags])).stdout).balance_sat,
    +RICHEST_SAT,
  );
}

Deno.test("every question gives the node's own figures, as JSON, CSV and a table", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  await publishEverything(store, node);
  await using site = await serving(store.flags);
  await checkSchemas(store, node);
  await checkRanks(store, site);
  await checkNodes(store, site);
  await checkWhere(store, site);
  await checkWalletPages(site);
  await checkTerminal(store);
  for (const path of [`/v1/address/${RICHEST}?date=2025-01-01`, `/v1/address/${RICHEST}?when=1`, "/v1/stats?at=5"]) {
    assert.equal((await site.get(path)).status, 400, path);
  }
});

Deno.test("every question has a command, and a named reply in the API's description", () => {
  const { paths, components } = openApiDocument("");
  for (const { command, route } of QUESTIONS) {
    assert.ok(COMMANDS.some(({ usage }) => usage === command.usage), command.usage);
    const [{ responses }] = Object.values(paths[route.path]);
    assert.match(responses[200].content["application/json"].schema.$ref, /^#\/components\/schemas\/[A-Z]\w+$/);
  }
  const { feesSat, addressesOrMore, client } = components.schemas.SeriesItem.properties;
  assert.deepEqual([JSON.stringify(feesSat).includes("int64"), addressesOrMore.format, client.type], [
    true,
    "int64",
    "string",
  ]);
});

Deno.test("short help opens with examples, and still names every flag", async () => {
  const [short, full] = await Promise.all([cli(["crawl", "-h"]), cli(["crawl", "--help-all"])]);
  assert.ok(
    short.stdout.split("\n").length < 60 && short.stdout.indexOf("Examples:") < short.stdout.indexOf("Options:"),
  );
  const flags = Array.from(full.stdout.matchAll(/^ {2}(--[\w-]+)/gm), ([, flag]) => flag);
  assert.ok(flags.length > 70);
  assert.deepEqual(flags.filter((flag) => !flag.endsWith("-file") && !short.stdout.includes(flag)), []);
});

Deno.test("on a terminal a job ends with words, and a next step that keeps its flags and hides its secrets", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode(TIPS[0]);
  const { code, stdout } = await onTerminal(["index", "--full", ...store.flags, "--rpc-url", node.url, "--min-free=0"]);
  assert.deepEqual([code, stdout.includes("{"), stdout.includes(new URL(node.url).password)], [0, false, false]);
  assert.match(stdout, /The index is at block 200, and the node is at 200/);
  assert.match(stdout, /bitcensus index --follow .*--rpc-url URL/);
  const [, next] = /bitcensus (ranks .*?) +#/.exec(stdout);
  assert.equal((await cli(next.split(" "))).json.ranks[0].address, RICHEST);
});

Deno.test("a terminal and a page show 0% and 100% only where they are exact", () => {
  const shares = [0, 0.00004, 0.0004, 0.5, 0.9996, 0.99996, 1];
  assert.deepEqual(
    tableText(shares.map((share) => ({ share }))).split(/\s+/).slice(-shares.length),
    ["0.00%", "<0.01%", "0.04%", "50.00%", "99.96%", ">99.99%", "100.00%"],
  );
  assert.deepEqual(
    [1e-12, ...shares, 1 - 1e-12].map((share) => percent(share)),
    ["<0.0000001%", "0.0%", "0.0040%", "0.040%", "50.0%", "99.960%", "99.9960%", "100.0%", ">99.9999999%"],
  );
});
