import assert from "node:assert/strict";
import { CHECKOUT } from "../../tasks/support/process.ts";
import { assertIndexAt, runIndex, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { clickHouseError, clickHouseRelay } from "../support/clickhouse.ts";
import { coinNode, fundedAt, snapshotOf } from "../support/coins.ts";
import { clickHouseUrl, emptyStore } from "../support/stores.ts";
import { fullTest, startServer } from "../support/suite.ts";

/** The embedded engine's two shards are one table. This makes each show only the rows that it would hold. */
const OWN_ROWS = "{'address_stats_rows_shard': 'shardNum() = 0 OR cityHash64(address) % 2 + 1 = shardNum()'}";

async function shardedStore() {
  await startServer("clickhouse");
  const relay = clickHouseRelay(clickHouseUrl("system"), { additional_table_filters: OWN_ROWS });
  const store = await emptyStore("clickhouse", { clickhouse: relay.db });
  const schema = Deno.readTextFileSync(`${CHECKOUT}/schema/clickhouse-sharded/index.sql`).replace(/--.*/g, "");
  for (const statement of schema.split(";").slice(0, -1)) await store.sql(statement);
  return {
    ...store,
    relay,
    async [Symbol.asyncDispose]() {
      await store[Symbol.asyncDispose]();
      await relay[Symbol.asyncDispose]();
    },
  };
}

fullTest("a sharded index is built, followed through reorgs, read, audited and rebuilt", async () => {
  await using store = await shardedStore();
  await using node = coinNode();
  await runIndex(store, node, { full: true, tipMargin: 0 });
  const shares = await store.sql("SELECT count() AS rows FROM address_stats_rows FINAL GROUP BY _shard_num");
  assert.deepEqual([shares.length, shares[0].rows + shares[1].rows], [2, TIPS[0].stats.length]);
  for (const tip of TIPS.slice(0, 3)) {
    node.chain = tip.chain;
    await runIndex(store, node, { incremental: true });
    await assertIndexAt(store, tip);
  }

  const ask = async (...args: string[]) => (await cli([...args, "--network", "regtest", ...store.flags])).stdout;
  const exported = (await ask("export", "address_stats")).trim().split(/\r?\n/).slice(1);
  assert.deepEqual(exported.map((line) => line.split(",").slice(0, 7).join()), TIPS[2].stats.toSorted());
  for (const [address, balance] of TIPS[2].balances.slice(0, 4).map((line) => line.split(","))) {
    assert.equal(JSON.parse(await ask("address", address)).balance_sat, Number(balance));
  }
  const audit = await runIndex(store, node, { verify: true, snapshot: snapshotOf(TIPS[2]) });
  assert.equal(audit.checked, fundedAt(TIPS[2]).length);

  await runIndex(store, node, { full: true, tipMargin: 0 });
  await assertIndexAt(store, TIPS[2]);
  assert.deepEqual(await store.sql("SELECT uniq(build) AS builds FROM address_stats_rows_shard"), [{ builds: 1 }]);
  const drops = store.relay.seen.filter(({ sql }) => /address_stats.*DROP PARTITION ID '(?!0+')/.test(sql));
  assert.deepEqual(drops.map(({ sql }) => sql.split(" DROP")[0]), [
    "ALTER TABLE address_stats_rows_shard ON CLUSTER '{cluster}'",
  ]);
});

fullTest("a shard that is down is waited for, and another count of shards is refused until a rebuild", async () => {
  await using store = await shardedStore();
  await using node = coinNode();
  let refusals = 0;
  store.relay.intercept = (sql) =>
    sql.endsWith("FORMAT Native") && refusals++ === 0 ? clickHouseError(279, "ALL_CONNECTION_TRIES_FAILED") : undefined;
  await runIndex(store, node, { full: true, tipMargin: 0 });
  assert.ok(refusals > 1);
  await assertIndexAt(store, TIPS[0]);

  await store.sql("DROP TABLE address_stats_rows SYNC");
  await store.sql(
    `CREATE TABLE address_stats_rows AS address_stats_rows_shard
     ENGINE = Distributed('one', currentDatabase(), address_stats_rows_shard, cityHash64(address))`,
  );
  node.chain = TIPS[1].chain;
  await assert.rejects(runIndex(store, node, { incremental: true }), /built on 2 shards, and the cluster now has 1/);
  delete store.relay.settings.additional_table_filters;
  await runIndex(store, node, { full: true, tipMargin: 1 });
  await assertIndexAt(store, TIPS[1]);
});
