/** How a build lays out its table in PostgreSQL. */
import assert from "node:assert/strict";
import { PostgresDatabase } from "../../src/store/postgres/database.ts";
import { PASSWORD, PostgresServer } from "../../tasks/support/postgres_server.ts";
import { SimulatedChain } from "../../src/sim/chain.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { assertIndexAt, recordedNode, runIndex, statsOf, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { fundedAt } from "../support/coins.ts";
import { connect, emptyStore, targetOf, uniqueName } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const FULL = { full: true, tipMargin: 0, workers: 3 };
const partitionsOf = async (store) =>
  (await store.sql(
    "SELECT inhrelid::regclass::text AS name FROM pg_inherits WHERE inhparent = 'address_stats'::regclass",
  ))
    .map(({ name }) => name);

fullTest(
  "a build publishes analysed partitions, which a rebuild replaces and which have no readers of their own",
  async () => {
    await using store = await emptyStore("postgres");
    await using node = recordedNode();
    await runIndex(store, node, FULL);
    const [first, reader, stranger] = [await partitionsOf(store), uniqueName(), uniqueName()];
    assert.ok(first.length > 1);
    await store.sql(`CREATE ROLE ${reader}; CREATE ROLE ${stranger}; GRANT SELECT ON address_stats TO ${reader};
    ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ${stranger}; CREATE INDEX by_count ON address_stats (tx_count)`);
    node.chain = TIPS[1].chain;
    await runIndex(store, node, FULL);
    await assertIndexAt(store, TIPS[1]);
    const [part] = await partitionsOf(store);
    assert.deepEqual(
      await store.sql(`SELECT to_regclass('${first[0]}') AS old, to_regclass('by_count')::text AS added,
      has_table_privilege('${reader}', '${part}', 'SELECT') AS reads,
      has_table_privilege('${stranger}', '${part}', 'SELECT') AS leaks,
      EXISTS (SELECT FROM pg_stats WHERE tablename = 'address_stats') AS analysed`),
      [{ old: null, added: "by_count", reads: 0, leaks: 0, analysed: 1 }],
    );
  },
);

fullTest("a table with what a partitioned one cannot carry is rebuilt as a single table", async () => {
  await using store = await emptyStore("postgres");
  await using node = recordedNode();
  const additions = {
    "CREATE PUBLICATION everything FOR ALL TABLES": "DROP PUBLICATION everything",
    "ALTER TABLE address_stats REPLICA IDENTITY FULL": "ALTER TABLE address_stats REPLICA IDENTITY DEFAULT",
  };
  await runIndex(store, node, FULL);
  for (const [add, remove] of Object.entries(additions)) {
    await store.sql(add);
    await runIndex(store, node, FULL);
    assert.deepEqual(await partitionsOf(store), [], add);
    await assertIndexAt(store, TIPS[0]);
    await store.sql(remove);
    await runIndex(store, node, FULL);
    assert.notDeepEqual(await partitionsOf(store), [], remove);
  }
});

fullTest("a role that may hold only two connections still builds", async () => {
  await using store = await emptyStore("postgres");
  await using node = recordedNode();
  const role = uniqueName();
  await store.sql(`CREATE ROLE ${role} LOGIN CONNECTION LIMIT 2 PASSWORD '${PASSWORD.replaceAll("'", "''")}';
    GRANT ALL ON SCHEMA public TO ${role}`);
  const db = Object.assign(new URL(store.db), { username: role }).href;
  await runIndex(store, node, { ...FULL, workers: 8, db, storeWaitSeconds: 0 });
  await assertIndexAt(store, TIPS[0]);
});

fullTest("an index that was built with no address takes its first ones", async () => {
  await using store = await emptyStore("postgres");
  const chain = new SimulatedChain().grow(3, 5, new SeededRandom(1));
  await using node = new SimulatedNode(chain.blocks, chain.hashes);
  const { build } = await runIndex(store, node, { full: true, tipMargin: 1000 });
  assert.equal(build.addresses, 0);
  assert.ok((await statsOf(store)).length > 0);
});

fullTest(
  "a REVOKE on the table closes its partitions, also those of an earlier release and after a grant on all",
  async () => {
    await using store = await emptyStore("postgres");
    await using node = recordedNode();
    await runIndex(store, node, FULL);
    const [role, [part]] = [uniqueName(), await partitionsOf(store)];
    await store.sql(
      `CREATE ROLE ${role} LOGIN PASSWORD '${PASSWORD}'; GRANT SELECT ON address_stats, ${part} TO ${role};
    ALTER TABLE ${part} DISABLE ROW LEVEL SECURITY; DROP POLICY bitcensus_as_table ON ${part}`,
    );
    await using reader = connect(Object.assign(new URL(store.db), { username: role }).href);
    const seen = (table) => reader.query(`SELECT 1 FROM ${table}`).then(({ length }) => length, () => "denied");
    await runIndex(store, node, { incremental: true });
    assert.deepEqual([await seen("address_stats"), await seen(part)], [TIPS[0].stats.length, "denied"]);
    await store.sql(`GRANT SELECT ON ALL TABLES IN SCHEMA public TO ${role}`);
    assert.ok(await seen(part) > 0);
    await store.sql(`REVOKE SELECT ON address_stats FROM ${role}`);
    assert.deepEqual([await seen("address_stats"), await seen(part)], ["denied", 0]);
  },
);

fullTest("a rebuild keeps the tablespace, and the indexes and parameters of partitions", async () => {
  await using store = await emptyStore("postgres");
  await using node = recordedNode();
  await runIndex(store, node, FULL);
  const space = uniqueName();
  await using session = new PostgresDatabase(targetOf(store.db), 1);
  await session.query("SET allow_in_place_tablespaces = on");
  await session.query(`CREATE TABLESPACE ${space} LOCATION ''`);
  for (const part of await partitionsOf(store)) {
    await store.sql(`ALTER TABLE ${part} SET TABLESPACE ${space}, SET (autovacuum_vacuum_scale_factor = 0.01);
      CREATE INDEX ON ${part} (tx_count) TABLESPACE ${space}`);
  }
  const layout = () =>
    store.sql(`SELECT DISTINCT tablespace::text, substring(indexdef, 'USING.*') AS index, reloptions::text,
      (SELECT spcname::text FROM pg_tablespace WHERE oid = reltablespace) AS rows
      FROM pg_indexes JOIN pg_class ON relname = tablename WHERE relispartition ORDER BY 2`);
  const before = await layout();
  assert.deepEqual(before.map(({ tablespace, rows }) => [tablespace, rows]), [[null, space], [space, space]]);
  for (const _ of [1, 2]) {
    await runIndex(store, node, FULL);
    assert.deepEqual(await layout(), before);
  }
  await assertIndexAt(store, TIPS[0]);
});

fullTest("a view on address-index's own table, whose key has another collation, outlives a rebuild", async () => {
  await using store = await emptyStore("postgres");
  await using node = recordedNode();
  await runIndex(store, node, FULL);
  await store.sql(`ALTER TABLE address_stats RENAME TO built; CREATE TABLE address_stats (LIKE built); DROP TABLE built;
    ALTER TABLE address_stats ALTER address TYPE text COLLATE "default", ADD PRIMARY KEY (address);
    CREATE VIEW funded AS SELECT address FROM address_stats WHERE received_sat > sent_sat`);
  await runIndex(store, node, FULL);
  await assertIndexAt(store, TIPS[0]);
  assert.equal((await store.sql("SELECT * FROM funded")).length, fundedAt(TIPS[0]).length);
});

fullTest("what a rebuild would fail on or lose is refused before its scan, and by doctor", async () => {
  await using server = await PostgresServer.create(["fsync=off", "wal_level=logical"]);
  await using store = await emptyStore("postgres", { postgres: server.address });
  await using node = recordedNode();
  await runIndex(store, node, FULL);
  const [part] = await partitionsOf(store);
  for (
    const [add, remove, reason] of [
      [[`CREATE VIEW slice AS TABLE ${part}`], ["DROP VIEW slice"], /other objects depend on it/],
      [
        [`ALTER TABLE ${part} ADD CONSTRAINT own CHECK (tx_count > 0)`],
        [`ALTER TABLE ${part} DROP CONSTRAINT own`],
        /of its own/,
      ],
      [
        [
          "CREATE PUBLICATION feed FOR TABLE address_stats",
          "SELECT 1 FROM pg_create_logical_replication_slot('copy', 'pgoutput')",
        ],
        ["SELECT 1 FROM pg_drop_replication_slot('copy')"],
        /feed would leave its subscribers with the old rows/,
      ],
    ]
  ) {
    for (const sql of add) await store.sql(sql);
    await assert.rejects(runIndex(store, node, FULL), reason);
    assert.equal((await runIndex(store, node, { status: true })).unfinished_build, null);
    assert.match((await cli(["doctor", ...store.flags, "--network", "regtest"])).stdout, reason);
    await assertIndexAt(store, TIPS[0]);
    for (const sql of remove) await store.sql(sql);
  }
  await runIndex(store, node, FULL);
});
