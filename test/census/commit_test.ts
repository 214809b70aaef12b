/** ClickHouse has no transactions, yet a run's spans and daily figures show with the run or not at all. */
import assert from "node:assert/strict";
import { cli } from "../support/cli.ts";
import { core, DOWN, knots, publishRounds, UNTESTED } from "../support/past.ts";
import { emptyStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const TABLES = ["nodes_spans", "nodes_untested", "nodes_days", "nodes_day_groups", "nodes_day_totals", "nodes_history"];
const FIRST = { "2026-03-01T00:00": { a: core(29), b: knots(28), c: core(27) } };
const LAST = { "2026-03-01T02:00": { a: core(29), b: knots(28), c: core(27) } };

async function tablesOf(store) {
  const rowsOf = async (table) =>
    (await store.sql(`SELECT * FROM ${table} ORDER BY ALL`)).map(({ run_id: _, ...row }) => row);
  return await Promise.all(TABLES.map(rowsOf));
}

fullTest("a run whose last write fails leaves no trace, before or after merges and later runs", async () => {
  await using store = await emptyStore("clickhouse");
  await using unbroken = await emptyStore("clickhouse");
  await publishRounds(store, FIRST);
  const before = await tablesOf(store);
  await store.sql("ALTER TABLE nodes_census_runs ADD CONSTRAINT refuse CHECK reachable < 0");
  const failing = {
    "2026-03-01T01:00": { a: core(30), b: DOWN, c: UNTESTED },
    "2026-03-01T01:30": { a: core(30), b: DOWN, c: DOWN, "13.0.0.1": core(30) },
  };
  for (const round of Object.entries(failing)) {
    await assert.rejects(publishRounds(store, Object.fromEntries([round])), /refuse/);
    for (const table of TABLES.slice(0, -1)) await store.sql(`OPTIMIZE TABLE ${table}_log FINAL`);
    assert.deepEqual(await tablesOf(store), before);
  }
  assert.equal(
    (await cli(["export", "nodes_seen", "--at=2026-03-01", "--format=json", ...store.flags])).json.length,
    3,
  );

  await store.sql("ALTER TABLE nodes_census_runs DROP CONSTRAINT refuse");
  Deno.removeSync(store.dataDir, { recursive: true });
  await publishRounds(store, LAST);
  await publishRounds(unbroken, { ...FIRST, ...LAST });
  assert.deepEqual(await tablesOf(store), await tablesOf(unbroken));
});
