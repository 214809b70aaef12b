import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { exportAll } from "../../src/app/outputs/export_all.ts";
import { completeOptions } from "../../src/base/options.ts";
import { EXPORT_OPTIONS } from "../../src/app/options/output_options.ts";
import { NEVER } from "../../src/base/abort.ts";
import { silentReporter } from "../../src/base/reporter.ts";
import { exportedPieces } from "../../src/queries/export/formats.ts";
import { CHECKOUT, confined } from "../../tasks/support/process.ts";
import { TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { fundedAt } from "../support/coins.ts";
import { duckdb } from "../support/duckdb.ts";
import { publishRounds, ROUNDS } from "../support/past.ts";
import { HOSTILE_AGENT, publishCensus, publishCoins } from "../support/site.ts";
import { emptyStore, fullTestEachStore, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

fullTestEachStore("export all gives every table as Parquet, and a manifest", async (store) => {
  const out = store.folder.at("out");
  const exported = () =>
    cli(["export", "all", "--format", "parquet", "--out", out, "--network", "regtest", ...store.flags]);
  assert.match((await exported()).stderr, /No job has published/);
  const run = await publishCensus(store);
  await publishCoins(store);
  assert.equal((await exported()).code, 0);

  const manifest = JSON.parse(Deno.readTextFileSync(`${out}/manifest.json`)), files = Object.values(manifest.tables);
  assert.deepEqual([manifest.index, manifest.census.run_id, manifest.rich_list.height, manifest.simulated], [
    { height: 200, hash: TIPS[0].hash },
    run.run_id,
    200,
    false,
  ]);
  assert.match(manifest.left_out.chain_days, /index --full --history/);
  assert.deepEqual(
    Array.from(Deno.readDirSync(out), ({ name }) => name).sort(),
    ["manifest.json", ...files.map(({ file }) => file)].sort(),
  );
  for (const { file, sha256 } of files) assert.equal(hash("sha256", Deno.readFileSync(`${out}/${file}`)), sha256);
  const counts = await duckdb(
    files.map(({ file }) => `SELECT count(*)::int n FROM '${out}/${file}'`).join(" UNION ALL "),
  );
  assert.deepEqual(counts.map(({ n }) => n), files.map(({ rows }) => rows));

  const lines = async (sql: string) => (await duckdb(sql)).map((row) => Object.values(row).join());
  assert.deepEqual(
    await lines(`SELECT * EXCLUDE updated_at FROM '${out}/address_stats.parquet'`),
    TIPS[0].stats.toSorted(),
  );
  assert.deepEqual(
    await lines(`SELECT address, balance_sat, utxo_count, first_seen FROM '${out}/rich_list.parquet'`),
    fundedAt(TIPS[0]),
  );
  assert.ok((await lines(`SELECT user_agent FROM '${out}/nodes_seen.parquet'`)).includes(HOSTILE_AGENT));

  const again = await exported();
  assert.deepEqual([again.code, /is not empty/.test(again.stderr), Deno.statSync(`${out}/manifest.json`).isFile], [
    2,
    true,
    true,
  ]);
});

testEachStore("export all holds to one block and one run while the jobs publish", async (store) => {
  await publishCoins(store);
  const [first, ...later] = Object.entries(ROUNDS);
  await publishRounds(store, Object.fromEntries([first]));
  const out = store.folder.at("out");
  // The jobs run to their ends between the export's first table and its second.
  let jobs = () => {
    const script = `
      import { publishRounds } from "${import.meta.resolve("../support/past.ts")}";
      import { recordedNode, runIndex, TIPS } from "${import.meta.resolve("../support/chain.ts")}";
      const [store, rounds] = JSON.parse(Deno.args[0]);
      await using node = recordedNode(TIPS[1]);
      await runIndex(store, node, { incremental: true });
      await publishRounds(store, rounds);`;
    const args = [
      store.folder.write("jobs.ts", script),
      JSON.stringify([{ db: store.db, dataDir: store.dataDir }, Object.fromEntries(later)]),
    ];
    const { success, stderr } = new Deno.Command(Deno.execPath(), {
      args: ["run", "--config", `${CHECKOUT}/deno.json`, ...confined(), ...args],
    }).outputSync();
    assert.ok(success, new TextDecoder().decode(stderr));
    jobs = () => {};
  };
  const options = { db: store.db, dataDir: store.dataDir, network: "regtest", format: "jsonl", out };
  await exportAll(completeOptions(EXPORT_OPTIONS, options), {
    signal: NEVER,
    reporter: { ...silentReporter, note: (text) => text.startsWith("Wrote") && jobs() },
  });
  const { index, census, tables } = JSON.parse(Deno.readTextFileSync(`${out}/manifest.json`));
  // ClickHouse has no snapshots, so there the export starts again.
  const [tip, rounds] = store.db.startsWith("clickhouse") ? [TIPS[1], 8] : [TIPS[0], 1];
  assert.deepEqual([index.hash, tables.address_stats.rows], [tip.hash, tip.stats.length]);
  assert.deepEqual(
    [census.finished_at.slice(0, 16), tables.nodes_census.rows],
    [Object.keys(ROUNDS)[rounds - 1], rounds],
  );
});

fullTest("Parquet keeps each type, over several row groups", async () => {
  await using store = await emptyStore("sqlite");
  const row = {
    text: "é'",
    int: -7,
    uint32: 2 ** 32 - 1,
    bigint: 2n ** 63n - 1n,
    float: 0.1,
    boolean: true,
    time: "2026-03-01T12:00:00.123Z",
    date: "2009-01-09",
    json: '{"a":[1,"b"]}',
  };
  const table = { name: "t", columns: Object.fromEntries(Object.keys(row).map((type) => [type, { type }])) };
  const pages = [[row, {}], ...Array(25).fill(Array(10_000).fill({ int: 1 }))];
  const pieces = await Array.fromAsync(exportedPieces(table, "parquet", pages)), path = store.folder.at("t.parquet");
  Deno.writeFileSync(path, await new Blob(pieces.map(({ data }) => data)).bytes());
  assert.deepEqual(pieces.map(({ rows }) => rows), [100_000, 100_000, 50_002, 0]);
  assert.deepEqual(
    (await duckdb(`DESCRIBE FROM '${path}'`)).map((column) => column.column_type),
    ["VARCHAR", "INTEGER", "BIGINT", "BIGINT", "DOUBLE", "BOOLEAN", "TIMESTAMP WITH TIME ZONE", "DATE", "JSON"],
  );
  const [full, empty] = await duckdb(`SELECT * REPLACE (epoch_ms(time) AS time) FROM '${path}' LIMIT 2`);
  assert.deepEqual(full, { ...row, uint32: "4294967295", bigint: "9223372036854775807", time: "1772366400123" });
  assert.deepEqual(Object.values(empty), Array(9).fill(null));
  assert.deepEqual(await duckdb(`SELECT sum(int)::int AS n FROM '${path}'`), [{ n: 249_993 }]);
});
