import assert from "node:assert/strict";
import { ClickHouse } from "../../src/store/clickhouse/client.ts";
import { ClickHouseWriter } from "../../src/store/clickhouse/writer.ts";
import { assertIndexAt, recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { clickHouseError, clickHouseRelay } from "../support/clickhouse.ts";
import { assertRichAt, coinNode, runRich } from "../support/coins.ts";
import { emptyStore, targetOf } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const lost = () => clickHouseError(319, "UNKNOWN_STATUS_OF_INSERT");

fullTest("a merge loses no committed row to an unfinished batch, which the next run completes", async () => {
  await using store = await emptyStore("clickhouse");
  await using relay = clickHouseRelay(store.db);
  await using node = recordedNode();
  await runIndex(store, node, { full: true, tipMargin: 0 });
  node.chain = TIPS[1].chain;
  relay.intercept = (sql) => sql.startsWith("INSERT INTO address_index_commits FORMAT") ? lost() : undefined;
  await assert.rejects(runIndex(store, node, { incremental: true, db: relay.db }), /UNKNOWN_STATUS/);
  await store.sql("OPTIMIZE TABLE address_stats_rows FINAL");
  assert.notEqual(
    (await store.sql("SELECT * FROM address_stats_rows WHERE sequence > 0 AND NOT was_deleted")).length,
    0,
  );
  await assertIndexAt(store, TIPS[0]);
  await runIndex(store, node, { incremental: true });
  await assertIndexAt(store, TIPS[1]);
});

fullTest("inserts that arrive twice add nothing twice, and superseded runs are dropped", async () => {
  await using store = await emptyStore("clickhouse");
  await using relay = clickHouseRelay(store.db);
  await using node = coinNode();
  relay.intercept = async (sql, pass) => void (sql.startsWith("INSERT") && await pass());
  await runIndex(store, node, { full: true, tipMargin: 3, db: relay.db });
  await assertIndexAt(store, TIPS[0]);
  for (let run = 0; run < 4; run++) await runRich(store, node, { db: relay.db });
  await assertRichAt(store, TIPS[0]);
  await runIndex(store, node, { full: true, tipMargin: 0 });
  assert.deepEqual(
    await store.sql(
      "SELECT (SELECT uniq(run) FROM rich_list_runs) AS runs, (SELECT uniq(build) FROM address_stats_rows) AS builds",
    ),
    [{ runs: 2, builds: 1 }],
  );
  const reads = relay.seen.filter(({ sql }) => sql.startsWith("SELECT"));
  assert.deepEqual(new Set(reads.map(({ settings }) => settings.get("select_sequential_consistency"))), new Set(["1"]));
});

fullTest("a rich list that stops before its commit row leaves the old one showing", async () => {
  await using store = await emptyStore("clickhouse");
  await using relay = clickHouseRelay(store.db);
  await using node = coinNode();
  await runRich(store, node);
  node.chain = TIPS[1].chain;
  relay.intercept = (sql) => sql.startsWith("INSERT INTO chain_stats_runs FORMAT") ? lost() : undefined;
  await assert.rejects(runRich(store, node, { db: relay.db }), /UNKNOWN_STATUS/);
  await assertRichAt(store, TIPS[0]);
  await runRich(store, node);
  await assertRichAt(store, TIPS[1]);
});

fullTest("rows that are deleted and then written again are kept, though the server has seen their block", async () => {
  await using store = await emptyStore("clickhouse");
  await using client = new ClickHouse(targetOf(store.db));
  await client.command("CREATE TABLE figures (height Int32) ENGINE = MergeTree ORDER BY height");
  const write = () => new ClickHouseWriter(client).insert({ name: "figures" }, [{ height: 7 }]);
  await write();
  await client.command("ALTER TABLE figures DELETE WHERE true", { mutations_sync: 2 });
  await write();
  // Without a token of its own, the second of these is dropped.
  for (const _ of [1, 2]) await client.command("INSERT INTO figures VALUES (8)");
  assert.deepEqual(await store.sql("SELECT * FROM figures ORDER BY height"), [{ height: 7 }, { height: 8 }]);
});
