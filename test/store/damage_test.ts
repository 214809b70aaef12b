/** Stores that lose data, are replaced, or stop answering. */
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { addressTotals, index } from "../../mod.ts";
import { writeAll } from "../../src/census/net/dialer.ts";
import { LoopbackServers } from "../../src/sim/loopback.ts";
import { run } from "../../tasks/support/process.ts";
import { assertIndexAt, jobFlags, recordedNode, runIndex, statsOf, TIPS } from "../support/chain.ts";
import { cli, replacing, start } from "../support/cli.ts";
import { clickHouseError, clickHouseRelay } from "../support/clickhouse.ts";
import { until } from "../support/fixtures.ts";
import { LOCAL_FLAGS, Peers, seedFlags } from "../support/peers.ts";
import { emptyStore, fullTestEachStore, postgresRelay, SQL_ENGINES, testEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const LOST = /address_stats lacks rows that it held at block 200/;
const USED_ADDRESS = TIPS[0].stats[0].split(",")[0];

fullTestEachStore(
  "an index whose rows were dropped is refused by the follower and by readers, until a rebuild",
  async (store) => {
    await using node = recordedNode();
    await runIndex(store, node, { full: true });
    await store.sql(store.engine === "clickhouse" ? "DROP TABLE address_stats_rows SYNC" : "DROP TABLE address_stats");
    const places = { db: store.db, dataDir: store.dataDir };
    for (const tip of [TIPS[0], TIPS[1]]) {
      node.chain = tip.chain;
      await assert.rejects(runIndex(store, node, { incremental: true }), LOST);
    }
    assert.deepEqual(await statsOf(store), []);
    await assert.rejects(addressTotals(USED_ADDRESS, places), LOST);
    await assert.rejects(index({ ...places, status: true }), LOST);
    await runIndex(store, node, { full: true });
    await assertIndexAt(store, TIPS[1]);
  },
);

for (const engine of SQL_ENGINES) {
  Deno.test(`a table from an older backup, or an emptied one with no sentinel, is refused (${engine})`, async () => {
    await using store = await emptyStore(engine);
    await using node = recordedNode();
    await runIndex(store, node, { full: true });
    await store.sql("CREATE TABLE backup AS SELECT * FROM address_stats");
    node.chain = TIPS[1].chain;
    await runIndex(store, node, { incremental: true });
    await store.sql("DELETE FROM address_stats");
    await store.sql("INSERT INTO address_stats SELECT * FROM backup");
    await assert.rejects(runIndex(store, node, { incremental: true }), /lacks rows/);
    await store.sql("DELETE FROM address_stats");
    await store.sql(
      "DELETE FROM bitcensus_meta WHERE name = 'index.provenance' AND EXISTS (SELECT 1 FROM address_index_meta)",
    );
    await assert.rejects(runIndex(store, node, { incremental: true }), /lacks rows/);
  });
}

testEachStore("no row with more sent than received is written", async (store) => {
  await using node = recordedNode();
  await runIndex(store, node, { full: true });
  const sentBy = (tip) => new Map(tip.stats.map((line) => line.split(",")).map(([address, , sent]) => [address, sent]));
  const [before, after] = TIPS.slice(0, 2).map(sentBy);
  await store.tamper({ removed: [...before.keys()].filter((address) => after.get(address) !== before.get(address)) });
  node.chain = TIPS[1].chain;
  await assert.rejects(runIndex(store, node, { incremental: true }), /sent more than it received/);
  assert.deepEqual(await store.sql("SELECT address FROM address_stats WHERE sent_sat > received_sat"), []);
});

Deno.test("a build refuses spent outputs that no block paid", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const victim = node.chain.map((hash) => node.blocks.get(hash)).find(({ spent }) => spent.length > 200);
  const spent = victim.spent.slice();
  // The seventh byte of the first amount: some 2.8 million coins more.
  spent[3 + 6] = 1;
  node.blocks.set(victim.hash, { ...victim, spent });
  await assert.rejects(runIndex(store, node, { full: true, tipMargin: 0 }), /sent more than it received/);
  assert.equal((await index({ db: store.db, dataDir: store.dataDir, status: true })).indexed_height, null);
});

Deno.test("a build that is stopped in its catch-up is resumed by the same command, once", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const stop = new AbortController();
  node.intercept = (what) => void (what.includes(TIPS[0].chain[198]) && stop.abort(new Error("stopped")));
  await assert.rejects(runIndex(store, node, { full: true }, stop.signal), /stopped/);
  node.intercept = undefined;
  assert.equal((await runIndex(store, node, { full: true })).build.blocks_scanned, 0);
  await assertIndexAt(store, TIPS[0]);
  assert.equal((await runIndex(store, node, { full: true })).build.blocks_scanned, 195);
});

fullTest("one that was killed there is not, once a follower has carried on", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  await using build = start(["index", "--full", ...jobFlags(store, node)]);
  node.intercept = async (what) => void (what.includes(TIPS[0].chain[198]) && await build.kill("SIGKILL"));
  assert.equal((await build.done).code, 137);
  node.intercept = undefined;
  await runIndex(store, node, { incremental: true });
  assert.equal((await runIndex(store, node, { full: true })).build.blocks_scanned, 195);
});

for (const replace of ["mv", "cp"]) {
  Deno.test(`a follower goes on with an index file that is put back by ${replace}`, async () => {
    await using store = await emptyStore("sqlite");
    await using node = recordedNode();
    await runIndex(store, node, { full: true });
    const [file, backup] = [Deno.realPathSync(store.folder.at("results.index.sqlite")), store.folder.at("backup")];
    Deno.copyFileSync(file, backup);
    node.chain = TIPS[1].chain;
    await using follower = start(["index", "--follow", ...jobFlags(store, node)]);
    await until(() => follower.seen.stderr.includes("at block 240"));
    follower.kill("SIGSTOP");
    await run(replace, [backup, file]);
    node.chain = TIPS[2].chain;
    follower.kill("SIGCONT");
    await until(() =>
      follower.seen.stderr.includes(`at block ${TIPS[2].height}`) || follower.seen.stderr.includes("bitcensus:")
    );
    assert.equal((await follower.kill("SIGTERM")).code, 0, follower.seen.stderr);
    await assertIndexAt(store, TIPS[2]);
  });
}

Deno.test("crawl --every publishes to the file that has replaced its store, or to a new one", async () => {
  await using store = await emptyStore("sqlite");
  await using peers = new Peers();
  const args = ["crawl", ...LOCAL_FLAGS, ...store.flags, ...seedFlags(peers.node())];
  const [file, backup] = [store.folder.at("results.sqlite"), store.folder.at("backup")];
  await cli(args);
  Deno.copyFileSync(file, backup);
  await using job = start([...args, "--every", "300ms"]);
  const rounds = () => job.seen.stdout.split("\n").slice(0, -1).map((line) => JSON.parse(line));
  for (const replace of [() => Deno.renameSync(backup, file), () => Deno.removeSync(file)]) {
    const before = rounds().length;
    await until(() => rounds().length > before);
    replace();
    await until(() => rounds().length > before + 2);
    const stored = (await store.sql("SELECT run_id FROM nodes_census")).map(({ run_id }) => run_id);
    assert.deepEqual([before, before + 2].map((round) => stored.includes(rounds()[round].run_id)), [false, true]);
  }
});

fullTest("an error that ClickHouse sends after the first rows fails the read", async () => {
  await using store = await emptyStore("clickhouse");
  await using relay = clickHouseRelay(store.db);
  await using node = recordedNode();
  await runIndex(store, node, { full: true });
  const said = await clickHouseError(241, "MEMORY_LIMIT_EXCEEDED").text();
  const out = store.folder.at("rows.csv");
  for (
    const ending of [
      `{"exception": "${said}"}\n`,
      `{"exception":"${said}"}`,
      `${said}\n`,
      `__exception__\r\ntag\r\n${said}\n`,
      `{"addr`,
    ]
  ) {
    relay.intercept = async (sql, pass) =>
      sql.startsWith("SELECT * FROM address_stats")
        ? new Response(`${(await (await pass()).text()).split("\n").slice(0, 100).join("\n")}\n${ending}`)
        : undefined;
    const { code, stderr } = await cli(["export", "address_stats", "--db", relay.db, "--out", out]);
    assert.equal(code, 1);
    assert.match(stderr, ending.includes(said) ? /MEMORY_LIMIT_EXCEEDED/ : /ends in the middle of a row/);
    assert.throws(() => Deno.statSync(out));
  }
});

fullTest("a build waits for a store that goes away while it loads", async () => {
  await using store = await emptyStore("postgres");
  await using relay = postgresRelay(store.db);
  await using node = recordedNode();
  relay.loses = (request) => {
    if (!request.includes("PGCOPY")) return false;
    relay.loses = undefined;
    relay.cut();
    return true;
  };
  const notes = [];
  const reporter = {
    progress() {},
    note: (text) => notes.push(text) && (relay.up ||= text.startsWith("Waiting for the store")),
  };
  await runIndex(store, node, { full: true, db: relay.db, reporter });
  assert.match(notes.join("\n"), /Waiting for the store/);
  await assertIndexAt(store, TIPS[0]);
});

/** Passes bytes both ways until `freeze`, after which the connections of that moment stay open and silent. */
function freezingRelay(db: string) {
  const servers = new LoopbackServers();
  let generation = 0;
  const { port } = servers.listen("127.0.0.1", 0, async (client) => {
    using server = await Deno.connect({ hostname: "127.0.0.1", port: Number(new URL(db).port) });
    const born = generation;
    const pass = async (from, to) => {
      for await (const bytes of from.readable) if (born === generation) await writeAll(to, bytes);
    };
    await Promise.race([pass(client, server), pass(server, client)]);
  });
  return Object.assign(servers, { db: Object.assign(new URL(db), { port }).href, freeze: () => generation++ });
}

fullTest("a follower outlasts a locked SQLite file and a PostgreSQL connection that has gone silent", async () => {
  const outlast = async (engine, obstruct) => {
    await using store = await emptyStore(engine);
    await using node = recordedNode();
    await using relay = engine === "postgres" ? freezingRelay(store.db) : undefined;
    await runIndex(store, node, { full: true });
    await using follower = start([
      "index",
      "--follow",
      ...replacing(jobFlags(store, node), "--db", relay?.db ?? store.db),
    ]);
    await until(() => follower.seen.stderr.includes("at block 200"));
    const release = obstruct(store, relay);
    node.chain = TIPS[1].chain;
    await until(() => /Will try again|bitcensus:/.test(follower.seen.stderr));
    release?.();
    await until(() => /at block 240|bitcensus:/.test(follower.seen.stderr));
    assert.match(follower.seen.stderr, /at block 240/);
    await assertIndexAt(store, TIPS[1]);
  };
  await Promise.all([
    outlast("postgres", (_store, relay) => void relay.freeze()),
    outlast("sqlite", (store) => {
      const other = new DatabaseSync(store.folder.at("results.index.sqlite"));
      other.exec("PRAGMA busy_timeout = 5000; BEGIN IMMEDIATE");
      return () => other.close();
    }),
  ]);
});
