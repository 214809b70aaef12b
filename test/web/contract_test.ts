/** What a program that builds on the API relies on. */
import assert from "node:assert/strict";
import { OpenAPIClientAxios } from "openapi-client-axios";
import * as z from "zod";
import { richListSnapshot, roster, stats } from "../../mod.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { openApiDocument } from "../../src/web/routes/openapi.ts";
import { createSite } from "../../src/web/site.ts";
import { recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { coinNode, fundedAt } from "../support/coins.ts";
import { browsing } from "../support/pages.ts";
import { core, DOWN, publishRounds } from "../support/past.ts";
import { publishEverything, serving } from "../support/site.ts";
import { emptyStore, testEachStore } from "../support/stores.ts";

const FUNDED = fundedAt(TIPS[0]).map((line) => line.split(","));
const [BUSIEST, RECEIVED, SENT, TX_COUNT] = TIPS[0].stats.map((line) => line.split(",")).sort((a, b) => b[3] - a[3])[0];
const PATH_VALUES = { address: BUSIEST, node: "11.0.0.1:8333", name: "supply_sat", timestamp: "latest" };
const PATHS = `/api/v1/nodes/{node}/ /api/v1/snapshots/ /api/v1/snapshots/{timestamp}/ /healthz /metrics /nodes
  /openbitcoin/v1/address/{address} /openbitcoin/v1/address/{address}/balance-history /openbitcoin/v1/address/{address}/txs
  /openbitcoin/v1/nodes /openbitcoin/v1/rich-distribution /openbitcoin/v1/rich-list /v1/address/{address}
  /v1/address/{address}/coins /v1/address/{address}/history /v1/address/{address}/transactions /v1/addresses
  /v1/addresses/coins /v1/addresses/transactions /v1/nodes /v1/nodes/{node} /v1/ranks
  /v1/rich-list /v1/series /v1/series/{name} /v1/stats /v1/status`.split(/\s+/);

async function checkEveryRoute(site) {
  const definition = (await site.get("/openapi.json")).json;
  const api = new OpenAPIClientAxios({ definition, axiosConfigDefaults: { baseURL: site.url, adapter: "fetch" } });
  const client = await api.init(), operations = api.getOperations();
  const listed = /There are: (.*)/.exec((await site.get("/v2")).json.error)[1].split(", ");
  assert.deepEqual([operations.map(({ path }) => path).sort(), listed.sort()], [PATHS, PATHS]);
  for (const { operationId, parameters, requestBody, responses } of operations) {
    const inPath = parameters.filter((each) => each.in === "path").map(({ name }) => [name, PATH_VALUES[name]]);
    const { data, headers } = await client[operationId](
      Object.fromEntries(inPath),
      requestBody && { addresses: [BUSIEST] },
    );
    const { schema } = responses[200].content[headers["content-type"].split(";")[0]];
    assert.equal(z.fromJSONSchema(schema).safeParse(data).error?.issues[0].path.join(), undefined, operationId);
  }
  const { data } = await client.listNodes({ country: "DE", sort: "-host", limit: 1 });
  assert.deepEqual([data.total, data.nodes[0].host], [2, "13.0.0.1"]);
}

async function checkOpenbitcoin(site) {
  const get = async (path: string) => (await site.get(`/openbitcoin/v1/${path}`)).json;
  const { reachable, countries } = await get("nodes");
  assert.deepEqual([reachable, countries], [3, [{ code: "DE", nodes: 2 }, { code: "US", nodes: 1 }]]);
  const { entries, total } = await get("rich-list?limit=2&offset=3&t=1");
  assert.deepEqual(
    [total, entries.map(({ rank, address, balanceSat }) => [rank, address, balanceSat])],
    [FUNDED.length, [3, 4].map((place) => [place + 1, FUNDED[place][0], Number(FUNDED[place][1])])],
  );
  assert.equal(
    (await get("rich-distribution")).buckets.reduce((sum, { addresses }) => sum + addresses, 0),
    FUNDED.length,
  );
  const { confirmedSat, txCount } = await get(`address/${BUSIEST}`), txs = [];
  assert.deepEqual([confirmedSat, txCount], [RECEIVED - SENT, Number(TX_COUNT)]);
  for (let page = 1; page <= Math.ceil(txCount / 15); page++) {
    txs.push(...(await get(`address/${BUSIEST}/txs?page=${page}`)).txs);
  }
  assert.deepEqual(
    [new Set(txs.map(({ txid }) => txid)).size, txs.reduce((sum, { deltaSat }) => sum + deltaSat, 0)],
    [txCount, confirmedSat],
  );
  assert.equal((await get(`address/${BUSIEST}/balance-history`)).points.at(-1)[1], confirmedSat);
  assert.deepEqual(await get("address/nonsense"), { valid: false });
}

async function checkLibrary({ db, dataDir }, node) {
  const hosts = async (filters) =>
    (await roster({ db, dataDir, ...filters })).nodes.map(({ host }) => host.slice(0, 8));
  assert.deepEqual(await hosts({ search: "knots US", chain: "other", asn: 2 }), ["12.0.0.1"]);
  assert.deepEqual(await hosts({ peerNetwork: "onion" }), ["aaaaaaaa"]);
  assert.deepEqual(await hosts({ at: "2026-03-01T00:30:00Z", version: "Core 27" }), ["2a01:4f8"]);
  const { rows } = await richListSnapshot({ db, dataDir });
  assert.deepEqual(
    rows.map(({ address, balance_sat }) => [address, String(balance_sat)]),
    FUNDED.map((each) => each.slice(0, 2)),
  );
  const { census, index } = await stats({ db, dataDir, rpcUrl: node.url });
  assert.deepEqual([census.reachable, index.lag_blocks, index.on_node_chain], [4, 0, true]);
}

async function checkPaging(site, store) {
  const [nodes, ranks] = [(await site.get("/v1/nodes?limit=1")).json, (await site.get("/v1/ranks?limit=3")).json];
  await publishRounds(store, {
    "2026-03-04T01:00": { a: core(30), b: DOWN, o: DOWN, "13.0.0.1": DOWN, "10.0.0.1": core(30) },
  });
  await using node = recordedNode(TIPS[1]);
  await runIndex(store, node, { incremental: true });
  assert.deepEqual([(await site.get("/v1/nodes")).json.total, (await site.get("/v1/ranks")).json.indexedHeight], [
    2,
    240,
  ]);

  const rest = (await site.get(`/v1/nodes?limit=2&cursor=${nodes.nextCursor}`)).json;
  assert.deepEqual([rest.run_id, rest.nodes.map(({ host }) => host)], [nodes.run_id, ["12.0.0.1", "13.0.0.1"]]);
  const next = (await site.get(`/v1/ranks?limit=1&cursor=${ranks.nextCursor}`)).json;
  assert.deepEqual([next.indexedHeight, next.items[0].address], [200, FUNDED[3][0]]);
  assert.equal((await site.get("/v1/ranks?cursor=0-3-200-abc")).status, 410);
}

testEachStore("the API keeps to its description", async (store) => {
  await using node = coinNode(TIPS[0]);
  await publishEverything(store, node);
  await using site = await serving([...store.flags, "--rpc-url", node.url]);
  await checkEveryRoute(site);
  await checkOpenbitcoin(site);
  await checkLibrary(store, node);
  await checkPaging(site, store);
});

Deno.test("replies are compressed, revalidated, and shared with the named sites alone", async () => {
  await using store = await emptyStore("sqlite");
  await publishRounds(store, { "2026-03-01T00:00": { a: core(29) } });
  await using site = await serving([
    ...store.flags,
    "--cors-origin",
    "https://example.org/",
    "--path-prefix",
    "census/",
  ]);
  for (const path of ["/census/", "/census/openapi.json", "/v1/nodes"]) {
    const { headers } = await site.get(path);
    const again = await site.get(path, { headers: { "if-none-match": headers.get("etag") } });
    assert.deepEqual([again.status, again.text], [304, ""], path);
  }
  for (const path of ["", "openapi.json", "v1/series/nodes_days"]) {
    // `fetch` would hide whether the reply was compressed.
    const { stdout } = await new Deno.Command("node", {
      args: [
        "-e",
        `http.get("${site.url}${path}", { headers: { "accept-encoding": "gzip" } }, (reply) => reply.pipe(zlib.createGunzip()).pipe(process.stdout))`,
      ],
    }).output();
    assert.equal(new TextDecoder().decode(stdout), (await site.get(path)).text, path);
  }
  const { headers } = await site.get("/v1/nodes");
  await publishRounds(store, { "2026-03-01T01:00": { a: core(30) } });
  assert.equal((await site.get("/v1/nodes", { headers: { "if-none-match": headers.get("etag") } })).status, 200);

  const allowed = async (origin: string, method = "GET") =>
    (await site.get("/v1/addresses", { method, headers: { origin } })).headers.get("access-control-allow-origin");
  assert.deepEqual(
    [
      await allowed("https://example.org"),
      await allowed("https://example.org", "OPTIONS"),
      await allowed("https://example.com"),
    ],
    ["https://example.org", "https://example.org", null],
  );
  assert.equal((await site.get("openapi.json")).json.servers[0].url, "/census");
});

Deno.test("an empty page names its network, its kind of store and the command to run", async () => {
  await using store = await emptyStore("sqlite");
  await using site = await serving([...store.flags, "--network", "regtest"]);
  assert.match(
    (await browsing(site).open("/")).text,
    /for regtest in the SQLite store. Run: BITCENSUS_DATA_DIR=\S+ BITCENSUS_DB=\S+ bitcensus crawl --network regtest/,
  );
});

Deno.test("every integer in the API's description is 64 bits wide", () => {
  const formats = [];
  JSON.stringify(
    openApiDocument(""),
    (_key, value) => (value?.type === "integer" && formats.push(value.format), value),
  );
  assert.deepEqual([formats.length > 100, [...new Set(formats)]], [true, ["int64"]]);
});

Deno.test("a bug is a 500, and its cause goes to the log alone", async () => {
  const [notes, broken] = [[], () => Promise.reject(new TypeError("the cause"))];
  const site = createSite({
    published: { reader: {}, census: broken, version: broken, listForCursor: broken },
    recentStatus: broken,
    network: NETWORKS.regtest,
    reporter: { note: (text) => notes.push(text) },
  }, { store: {}, title: "", pathPrefix: "" });
  for (const [path, type] of [["/v1/nodes", /json/], ["/network", /html/]]) {
    const response = await site(new Request(`http://127.0.0.1${path}`)), text = await response.text();
    assert.deepEqual([response.status, /bug in bitcensus/.test(text), text.includes("TypeError")], [500, true, false]);
    assert.match(response.headers.get("content-type"), type);
  }
  assert.match(notes[0], /TypeError: the cause/);
});
