/** A visitor learns nothing about the box, and what a visitor pastes by mistake is not passed on. */
import assert from "node:assert/strict";
import { PAGES } from "../../src/web/pages/catalog.ts";
import { ROUTES } from "../../src/web/routes/catalog.ts";
import { PASSWORD } from "../../tasks/support/postgres_server.ts";
import { freePort } from "../../tasks/support/process.ts";
import { runIndex, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { coinNode, runRich } from "../support/coins.ts";
import { core, publishRounds } from "../support/past.ts";
import { publishCensus, serving } from "../support/site.ts";
import { emptyStore, testEachStore } from "../support/stores.ts";

const ADDRESS = TIPS[0].stats[0].split(",")[0];
const VALUES = { address: ADDRESS, node: "127.1.0.1", name: "supply_sat", chart: "supply", timestamp: "latest" };
const PATHS = [...ROUTES, ...PAGES, { path: "/openapi.json" }, { path: "/search?q=Core" }, { path: "/nowhere" }].map((
  { path, body },
) => [path.replace(/\{(\w+)\}/, (_, name) => VALUES[name]), body && { method: "POST", body: `["${ADDRESS}"]` }]);

testEachStore("no route or page names a path, host or login, whatever state the store is in", async (store) => {
  await using node = coinNode(TIPS[0]);
  const deadNode = `planted-user:planted-password@127.0.0.77:${freePort()}`;
  const { port, username } = new URL(store.db);
  const planted = [
    store.folder.path,
    store.name,
    PASSWORD,
    "planted",
    "127.0.0.77",
    new URL(node.url).host,
    Deno.hostname(),
  ]
    .concat(port ? [`:${port}`] : [], username ? [`${username}@`] : []).filter(({ length }) => length > 3);
  await using site = await serving([...store.flags, "--network", "regtest", "--rpc-url", `http://${deadNode}`]);
  const assertSilent = async (when: string) => {
    for (const [path, request] of PATHS) {
      const { text, headers } = await site.get(path, request), reply = text + [...headers].join();
      assert.deepEqual(planted.filter((value) => reply.includes(value)), [], `${path}, ${when}`);
    }
  };
  await assertSilent("before any job");

  const summary = await publishCensus(store, { noNode: false, rpcUrl: `http://${deadNode}` });
  assert.match(JSON.stringify(summary.bootstrap), /127\.0\.0\.77/);
  await runIndex(store, node, { full: true, history: true, tipMargin: 0 });
  await runRich(store, node);
  await assertSilent("with results, and the node down");
  assert.ok(Object.values((await site.get("/v1/stats")).json.census.summary.bootstrap).some(({ failed }) => failed));
  assert.doesNotMatch((await cli(["export", "nodes_census", ...store.flags])).stdout, /127\.0\.0\.77|published_to/);
  if (store.engine === "clickhouse") return;

  await store.sql("UPDATE nodes_census SET summary = $1", [JSON.stringify(summary)]);
  await store.sql("UPDATE job_heartbeats SET last_success = '2026-01-01T00:00:00.000Z'");
  await assertSilent("with a summary as an earlier release stored it");
  for (const table of ["nodes_seen", "chain_stats", "job_heartbeats", "bitcensus_meta"]) {
    await store.sql(`ALTER TABLE ${table} RENAME TO old_${table}`);
    await store.sql(`CREATE TABLE ${table} (other text NOT NULL)`);
  }
  await assertSilent("with foreign tables");
  assert.deepEqual([(await site.get("/about")).status, (await site.get("/healthz")).status], [503, 503]);
});

Deno.test("searched text enters a URL, a link or a reply only if it names a node or an address", async () => {
  await using store = await emptyStore("sqlite");
  await publishRounds(store, { "2026-03-01T00:00": { a: core(29) } });
  await using site = await serving(store.flags);
  const submit = (path: string, fields) =>
    site.get(path, { method: "POST", body: new URLSearchParams(fields), redirect: "manual" });
  const secrets = [
    "prv8ZgxMBicQKsPd7Uf69XL1XwhmjHopUGep8GuEiJDZmbQz6o58LninorQAfcKZWARbtRtfnLcJ5MQ2AtHcQJCCRUcMRvmDUjyEmNUWwx8UbK",
    "Vt4o7BGAig1UXywgGSmARhxMdzP5qvQsxKkSsc1XEkw3tDTQFpy",
    "mHueCGU8rMjxEXxiPuD5BDku4MkFqeZyd4dZ1jvhTVqvbTLvyTJ",
    "1c28fca386c7a227600b2fe50b7cae11ec86d3bf1fbe471be89827e19d72aa1",
    "abandon ability able about above absent absorb abstract absurd abuse access",
    "correct-horse-battery-staple",
  ];
  for (const secret of secrets) {
    for (const [path, fields] of [["/search", { q: secret }], ["/network/nodes", { search: secret, sort: "asn" }]]) {
      const { text, headers } = await submit(path, fields);
      assert.deepEqual([headers.get("location"), text.includes(secret.slice(8, 15))], [null, false], secret);
      assert.match(text, /No node matches|not a valid address|private key/);
    }
  }
  assert.equal(site.seen.stderr, "");
  assert.equal((await submit("/search", { q: "Core 29" })).headers.get("location"), "/network/nodes?search=Core+29");
  assert.equal(
    (await submit("/network/nodes", { country: "US", search: "Core", at: "" })).headers.get("location"),
    "/network/nodes?country=US&search=Core",
  );
});
