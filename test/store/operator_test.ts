/** What the operator has set up in a store survives our writing to it. */
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { addressTotals, enrich } from "../../mod.ts";
import { writeAll } from "../../src/census/net/dialer.ts";
import { LoopbackServers } from "../../src/sim/loopback.ts";
import { PASSWORD } from "../../tasks/support/postgres_server.ts";
import { assertIndexAt, recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { assertRichAt, coinNode, runRich } from "../support/coins.ts";
import { publishCensus, publishCoins, serving } from "../support/site.ts";
import { emptyStore, fullTestEachStore, uniqueName } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

/** Like PgBouncer with `ignore_startup_parameters`, it keeps a `search_path` from reaching the server. */
function pooler(db: string) {
  const servers = new LoopbackServers();
  const { port } = servers.listen("127.0.0.1", 0, async (client) => {
    using server = await Deno.connect({ hostname: "127.0.0.1", port: Number(new URL(db).port) });
    const pass = async (from, to) => {
      to.setNoDelay();
      for await (const bytes of from.readable) {
        await writeAll(
          to,
          Buffer.from(Buffer.from(bytes).toString("latin1").replace("search_path\0", "ignored.xyz\0"), "latin1"),
        );
      }
    };
    await Promise.race([pass(client, server), pass(server, client)]);
  });
  return Object.assign(servers, { db: Object.assign(new URL(db), { port }).href });
}

fullTest("behind a pooler, --db-schema leaves the live tables alone", async () => {
  await using store = await emptyStore("postgres");
  await using relay = pooler(store.db);
  await publishCoins(store);
  const live = await publishCensus(store);
  const trial = { db: relay.db, dbSchema: "Trial-1", dataDir: store.folder.at("trial") };
  await using node = coinNode(TIPS[1]);
  await runIndex(store, node, { full: true, ...trial });
  await runRich(store, node, trial);
  await publishCensus(store, trial);
  await enrich({
    ...trial,
    provider: "offline",
    geoCsv: [store.folder.at("countries.csv")],
    logDir: store.folder.at("logs"),
  });
  await assertIndexAt(store, TIPS[0]);
  await assertRichAt(store, TIPS[0]);
  assert.deepEqual(await store.sql("SELECT run_id FROM nodes_census"), [{ run_id: live.run_id }]);
  assert.deepEqual(await store.sql("SELECT schemaname::text FROM pg_tables WHERE tablename = 'ipinfo_offline'"), [{
    schemaname: "Trial-1",
  }]);
  assert.equal((await addressTotals(TIPS[0].stats[0].split(",")[0], trial)).indexed_height, TIPS[1].height);
  const flags = ["--db", relay.db, "--db-schema", trial.dbSchema, "--data-dir", trial.dataDir];
  assert.equal(
    (await cli(["export", "chain_stats", "--format", "json", ...flags])).json[0].snapshot_height,
    TIPS[1].height,
  );
  assert.deepEqual((await cli(["report", "--out", store.folder.at("report.html"), ...flags])).json.unreadable, {});
});

fullTest("a rebuild in PostgreSQL leaves the table's definition and rights as they were", async () => {
  await using store = await emptyStore("postgres");
  await using node = recordedNode();
  await runIndex(store, node, { full: true });
  const [reader, stranger] = [uniqueName(), uniqueName()];
  // It starts as a single table, as format 1 made it, since a partitioned one cannot have all of these.
  await store.sql(`
    ALTER TABLE address_stats RENAME TO partitioned; CREATE TABLE address_stats (LIKE partitioned);
    INSERT INTO address_stats TABLE partitioned; DROP TABLE partitioned; ALTER TABLE address_stats ADD PRIMARY KEY (address);
    CREATE ROLE ${reader}; CREATE ROLE ${stranger}; GRANT SELECT ON address_stats TO ${reader};
    ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ${stranger};
    ALTER TABLE address_stats ENABLE ROW LEVEL SECURITY, ADD CONSTRAINT counted CHECK (tx_count > 0), SET (fillfactor = 90),
      REPLICA IDENTITY FULL;
    CREATE POLICY busy ON address_stats FOR SELECT TO ${reader} USING (tx_count > 5);
    CREATE POLICY everyone ON address_stats AS RESTRICTIVE USING (true) WITH CHECK (sent_sat >= 0);
    CREATE INDEX "by Balance" ON address_stats ((received_sat - sent_sat) DESC) WHERE received_sat > sent_sat;
    CREATE FUNCTION pass() RETURNS trigger AS 'BEGIN RETURN NEW; END' LANGUAGE plpgsql;
    CREATE TRIGGER watched BEFORE UPDATE ON address_stats FOR EACH ROW EXECUTE FUNCTION pass();
    COMMENT ON COLUMN address_stats.sent_sat IS 'what''s gone';
    CREATE PUBLICATION whole FOR TABLE address_stats;
    CREATE PUBLICATION part FOR TABLE address_stats (address, tx_count) WHERE (tx_count > 1) WITH (publish = 'insert')`);
  const definition = () =>
    Promise.all([
      "relacl::text, relrowsecurity, reloptions::text, relreplident::text, col_description(oid, 3) FROM pg_class WHERE relname =",
      "policyname::text, permissive, roles::text, cmd, qual, with_check FROM pg_policies WHERE tablename =",
      "indexdef FROM pg_indexes WHERE tablename =",
      "pubname::text, attnames::text, rowfilter FROM pg_publication_tables WHERE tablename =",
      "pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid::regclass::text =",
      "conname::text FROM pg_constraint WHERE contype <> 'n' AND conrelid::regclass::text =",
    ].map((query) => store.sql(`SELECT ${query} 'address_stats' ORDER BY 1`)));
  const before = await definition();
  assert.deepEqual(before.map(({ length }) => length), [1, 2, 2, 2, 1, 2]);
  node.chain = TIPS[1].chain;
  await runIndex(store, node, { full: true });
  assert.deepEqual(await definition(), before);
  await assertIndexAt(store, TIPS[1]);

  await store.sql("CREATE FUNCTION balance(address_stats) RETURNS bigint AS 'SELECT 1::bigint' LANGUAGE sql");
  await assert.rejects(runIndex(store, node, { full: true }), /function balance\(address_stats\) depends on it/);
});

fullTest("a rebuild in SQLite keeps added indexes, views and permissions, and refuses to lose a table", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  await runIndex(store, node, { full: true });
  await store.sql("CREATE INDEX busiest ON address_stats (tx_count)");
  await store.sql("CREATE VIEW funded AS SELECT * FROM address_stats WHERE received_sat > sent_sat");
  Deno.chmodSync(store.folder.at("results.index.sqlite"), 0o600);
  await runIndex(store, node, { full: true });
  const added = await store.sql(
    "SELECT name FROM sqlite_schema WHERE sql LIKE '%address_stats%' AND type <> 'table' ORDER BY 1",
  );
  assert.deepEqual(added, [{ name: "busiest" }, { name: "funded" }]);
  assert.equal(Deno.statSync(store.folder.at("results.index.sqlite")).mode & 0o777, 0o600);
  await store.sql("CREATE TABLE labels AS SELECT address FROM address_stats");
  await assert.rejects(runIndex(store, node, { full: true }), /its added table labels would be lost/);
});

fullTest("a read-only role from before bitcensus_meta reads the results, and is told what it cannot see", async () => {
  await using store = await emptyStore("postgres");
  await publishCoins(store);
  const role = uniqueName();
  await store.sql(
    `CREATE ROLE ${role} LOGIN PASSWORD '${PASSWORD}'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO ${role};
    REVOKE SELECT ON bitcensus_meta FROM ${role}`,
  );
  const flags = [
    "--db",
    store.db.replace("//postgres:", `//${role}:`),
    "--network",
    "regtest",
    "--data-dir",
    store.dataDir,
  ];
  const [address, received] = TIPS[0].stats[0].split(",");
  assert.equal(String((await cli(["address", address, ...flags])).json.received_sat), received);
  assert.deepEqual((await cli(["report", "--out", store.folder.at("report.html"), ...flags])).json.unreadable, {});
  const { json } = await cli(["status", ...flags]);
  assert.equal(json.index.trust, "unknown");
  assert.match(json.problems.join(), /grant it SELECT on bitcensus_meta/);
});

fullTestEachStore("a foreign table takes down its own part, and no other", async (store) => {
  await publishCoins(store);
  await store.sql("CREATE TABLE nodes_seen (ip text NOT NULL)");
  await store.sql("CREATE TABLE nodes_census (crawled_at text NOT NULL)");
  const status = await cli(["status", ...store.flags]);
  assert.deepEqual([status.code, status.json.index.indexed_height, status.json.problems.length], [0, 200, 1]);
  assert.match(status.json.problems[0], /^the census cannot be read.*nodes_census has another shape/);
  assert.deepEqual(
    Object.keys((await cli(["report", "--out", store.folder.at("report.html"), ...store.flags])).json.unreadable),
    ["census"],
  );

  await using site = await serving(store.flags);
  const [page, metrics, health] = await Promise.all(["/", "/metrics", "/healthz"].map((path) => site.get(path)));
  assert.deepEqual([page.status, metrics.status, health.status, health.json.ok], [200, 200, 200, false]);
  assert.match(page.text, /The census cannot be shown: its table nodes_census has another shape.*funded addresses/s);
  assert.ok(!page.text.includes(store.name) && !page.text.includes(store.folder.path));
  assert.match(metrics.text, /^bitcensus_index_height 200$.*^bitcensus_unreadable_parts 1$/ms);
  assert.equal((await site.get("/v1/nodes")).status, 503);
});
