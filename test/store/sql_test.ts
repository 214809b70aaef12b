import assert from "node:assert/strict";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { CensusStore } from "../../src/census/record/store.ts";
import { Geo } from "../../src/geo/geo.ts";
import { openEngine } from "../../src/store/open.ts";
import { answered, censusOf } from "../../tasks/support/census_rounds.ts";
import { PASSWORD, socketPath } from "../../tasks/support/postgres_server.ts";
import { CHECKOUT } from "../../tasks/support/process.ts";
import { cli } from "../support/cli.ts";
import { at, LOCAL_FLAGS, Peers } from "../support/peers.ts";
import { emptyStore, postgresAddress, targetOf, testEachStore, uniqueName } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const TIME = "2026-01-02T00:00:00.000Z";
let runsMade = 0;

/** Unless it is dated, each run is a second later than the one before. */
function runOf(runId: string, hosts: string[], atMs = Date.parse(TIME) + 1000 * runsMade++) {
  const results = hosts.map((host) => [at(host), answered(atMs)]);
  const census = censusOf({ atMs, networks: ["ipv4"], results, geo: new Geo([]) });
  return { ...census, summary: { ...census.summary, run_id: runId } };
}

async function publish(db: string, census, network = "regtest") {
  await using engine = openEngine(targetOf(db), network);
  await (await CensusStore.open(engine)).publish(census, { cache: { runId() {}, save() {} }, absentMax: 10 });
}

testEachStore("a publish that fails changes nothing, and an older run leaves the newer roster", async (store) => {
  await publish(store.db, runOf("a", ["11.0.0.1"]));
  const failing = runOf("b", ["11.0.0.2", "11.0.0.3"]);
  await assert.rejects(
    publish(store.db, { ...failing, roster: failing.roster.map((row) => ({ ...row, no_such_column: 1 })) }),
  );
  await publish(store.db, runOf("c", ["11.0.0.4"], Date.parse("2026-01-01")));
  for (const table of ["nodes_seen", "nodes_spans"]) {
    assert.deepEqual(await store.sql(`SELECT host FROM ${table}`), [{ host: "11.0.0.1" }]);
  }
  const days = await store.sql("SELECT nodes FROM nodes_days WHERE value = 'ipv4'");
  assert.deepEqual(days, [{ nodes: 1 }, { nodes: 1 }]);
  assert.deepEqual(await store.sql("SELECT run_id FROM nodes_census ORDER BY 1"), [{ run_id: "a" }, { run_id: "c" }]);
});

testEachStore("another network's results are refused", async (store) => {
  await publish(store.db, runOf("a", []));
  await assert.rejects(publish(store.db, runOf("b", []), "mainnet"), /for mainnet: it holds the results of regtest/);
});

testEachStore("a table of another shape is refused untouched, and --db-schema runs beside it", async (store) => {
  await store.sql("CREATE TABLE nodes_seen (ip text NOT NULL, port text)");
  await store.sql("INSERT INTO nodes_seen VALUES ('kept', '1')");
  await using peers = new Peers();
  const args = ["crawl", ...LOCAL_FLAGS, ...store.flags, "--seed", formatEndpoint(peers.node())];
  const refused = await cli(args);
  assert.equal(refused.code, 1);
  assert.match(
    refused.stderr,
    /nodes_seen has another shape \((ip is unknown.*host is missing; port is text, not integer|it is not a view)/,
  );
  await assert.rejects(store.sql("SELECT * FROM nodes_census"), /does not exist|no such table|UNKNOWN_TABLE/);
  assert.match((await cli([...args, "--db-schema", "Trial-1"])).json.published_to, /Trial-1/);
  assert.deepEqual(await store.sql("SELECT ip FROM nodes_seen"), [{ ip: "kept" }]);
});

fullTest(
  "a PostgreSQL user with no DDL rights is told what is missing, and works once schema/ is applied",
  async () => {
    await using store = await emptyStore("postgres");
    const user = uniqueName();
    await store.sql(`CREATE ROLE ${user} LOGIN PASSWORD '${PASSWORD}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC`);
    const db = store.db.replace("//postgres:", `//${user}:`);
    await assert.rejects(publish(db, runOf("a", [])), /may not create.*schema\/postgres, or run: GRANT CREATE ON/);
    for (const name of ["common", "census"]) {
      await store.sql(Deno.readTextFileSync(`${CHECKOUT}/schema/postgres/${name}.sql`));
    }
    await store.sql(`GRANT ALL ON ALL TABLES IN SCHEMA public TO ${user}; REVOKE DELETE ON nodes_seen FROM ${user}`);
    await assert.rejects(publish(db, runOf("a", [])), /GRANT DELETE ON nodes_seen TO/);
    await store.sql(`GRANT DELETE ON nodes_seen TO ${user}`);
    await publish(db, runOf("a", ["11.0.0.1"]));
    assert.equal((await store.sql("SELECT * FROM nodes_seen")).length, 1);
  },
);

fullTest("TLS to PostgreSQL follows sslmode and a private CA", async () => {
  await using store = await emptyStore("postgres");
  const ca = `sslrootcert=${postgresAddress().folder}/ca.crt`;
  await publish(store.db, runOf("start", []));
  await store.sql(
    `CREATE FUNCTION tls() RETURNS boolean AS 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()' LANGUAGE sql;
    ALTER TABLE nodes_census ADD tls boolean DEFAULT tls()`,
  );
  const encrypted = async (host: string, query: string) => {
    const id = uniqueName();
    await publish(store.db.replace("127.0.0.1", host).replace("sslmode=disable", query), runOf(id, []));
    return (await store.sql("SELECT tls FROM nodes_census WHERE run_id = $1", [id]))[0].tls;
  };
  assert.equal(await encrypted("127.0.0.1", "sslmode=disable"), 0);
  assert.equal(await encrypted("127.0.0.1", ""), 1);
  assert.equal(await encrypted("localhost", `sslmode=verify-full&${ca}`), 1);
  assert.equal(await encrypted("127.0.0.1", `sslmode=verify-ca&${ca}`), 1);
  await assert.rejects(encrypted("127.0.0.1", `sslmode=verify-full&${ca}`), /cert/i);
  await assert.rejects(encrypted("localhost", "sslmode=verify-full"), /sslrootcert/);
});

fullTest(
  "node-crawler's variables reach PostgreSQL, over a Unix socket too, and a password is never shown",
  async () => {
    await using store = await emptyStore("postgres");
    await using peers = new Peers();
    const address = postgresAddress();
    const args = ["crawl", ...LOCAL_FLAGS, "--data-dir", store.dataDir, "--seed", formatEndpoint(peers.node())];
    const env = { DB_PORT: `${address.port}`, DB_NAME: store.name, DB_USER: "postgres", DB_PASSWORD: PASSWORD };
    const results = [
      await cli(args, { env }),
      await cli(args, { env: { ...env, PGHOST: address.folder }, sockets: [socketPath(address)] }),
      await cli([...args, "--db", store.db.replace(PASSWORD, `${PASSWORD}x`)]),
      await cli([...args, `--dbb=${store.db}`]),
      await cli([...args, "--db", store.db.replace(`:${address.port}`, ":1")]),
    ];
    assert.deepEqual(results.map(({ code }) => code), [0, 0, 1, 2, 1]);
    assert.match(results[2].stderr, /password authentication failed.*Check the user and password/);
    assert.match(results[4].stderr, /Check that the server is running/);
    for (const { stdout, stderr } of results) {
      assert.ok(!(stdout + stderr).includes(PASSWORD) && !/\n\s+at /.test(stderr));
    }
    assert.equal((await store.sql("SELECT * FROM nodes_census")).length, 2);
  },
);
