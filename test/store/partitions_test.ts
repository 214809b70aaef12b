/** How a build lays out its table in PostgreSQL. */
import assert from "node:assert/strict";
import { PASSWORD } from "../../tasks/support/postgres_server.ts";
import { SimulatedChain } from "../../src/sim/chain.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { assertIndexAt, recordedNode, runIndex, statsOf, TIPS } from "../support/chain.ts";
import { emptyStore, uniqueName } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const FULL = { full: true, tipMargin: 0, workers: 3 };
const partitionsOf = async (store) =>
  (await store.sql(
    "SELECT inhrelid::regclass::text AS name FROM pg_inherits WHERE inhparent = 'address_stats'::regclass",
  ))
    .map(({ name }) => name);

fullTest(
  "a build publishes analysed partitions, which a rebuild replaces and the table's readers may read",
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
      [{ old: null, added: "by_count", reads: 1, leaks: 0, analysed: 1 }],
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
