/** Today's code opens the state and the stores that a release wrote, and carries on from where that stopped. */
import assert from "node:assert/strict";
import { addressHistory, ranks, series } from "../../mod.ts";
import { SimulatedIpinfo } from "../../src/sim/ipinfo.ts";
import { assertIndexAt, jobFlags, recordedNode, TIPS } from "../support/chain.ts";
import { assertFigures, recordedBlocks, replay, TIP_TABLES } from "../support/replay.ts";
import { start } from "../support/cli.ts";
import { assertRichAt, coinNode, runRich } from "../support/coins.ts";
import { type DatedChain, nodeOf } from "../support/dated_chain.ts";
import { assertHistories, historyOf, ledgerOf } from "../support/ledger.ts";
import { ENGINES } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";
import { FORMATS, restoreArchive } from "./archive.ts";
import {
  atHour,
  crawlArgs,
  datedChainTo,
  enrichArgs,
  exportedLines,
  HISTORY_HEIGHTS,
  HOSTS,
  IPS,
  LAST_HOUR,
  MONTHLY_BUDGET,
  PEER_PORT,
  peersAt,
  summaryOf,
} from "./scenario.ts";

type Restored = Awaited<ReturnType<typeof restoreArchive>>;

const parsed = (lines: string[]) => lines.map((line) => JSON.parse(line));
const exportedRows = async (store: Restored, table: string) => parsed(await exportedLines(start, store, table));

/** A later version may add columns. */
function assertSameRows(today: object[], released: object[]) {
  const columns = Object.keys(released[0]);
  assert.deepEqual(today.map((row) => Object.fromEntries(columns.map((column) => [column, row[column]]))), released);
}

function runIndex(store: Restored, node: { url: string }, ...flags: string[]) {
  return summaryOf(start(["index", ...flags, "--workers", "1", ...jobFlags(store, node)], atHour(LAST_HOUR + 1)));
}

async function exportsAreUnchanged(store: Restored) {
  await Promise.all(
    Object.entries<string[]>(store.recorded.exports).map(async ([table, released]) => {
      const today = await exportedLines(start, store, table);
      if (table === "seeds") assert.deepEqual(today, released);
      else assertSameRows(parsed(today), parsed(released));
    }),
  );
}

async function indexFollows(store: Restored) {
  await using node = recordedNode(TIPS[2]);
  const status = await runIndex(store, node, "--status");
  assert.deepEqual([status.indexed_hash, status.built_by, status.trust], [TIPS[2].hash, "bitcensus", "verified"]);
  // The first of these undoes blocks that the release applied.
  for (const [tip, undone] of [[TIPS[3], 30], [TIPS[4], 5]]) {
    node.chain = tip.chain;
    const summary = await runIndex(store, node, "--incremental");
    assert.deepEqual([summary.blocks_undone, summary.heights_exact], [undone, true]);
    await assertIndexAt(store, tip);
    await assertFigures(store, recordedBlocks(tip), TIP_TABLES);
  }
}

async function richListIsReplaced(store: Restored) {
  await using node = coinNode(TIPS[4]);
  await runRich(store, node);
  await assertRichAt(store, TIPS[4]);
}

async function censusContinues(store: Restored) {
  const crawl = async (hour: number, up: Parameters<typeof peersAt>[1], ...flags: string[]) => {
    await using _peers = await peersAt(hour, up);
    const job = start(crawlArgs(store, ...flags), atHour(hour));
    const summary = await summaryOf(job);
    return { ...summary, notes: job.seen.stderr.match(/^(Starting afresh|Resuming|Publishing).*/gm) ?? [] };
  };
  const { jobs } = await summaryOf(start(["status", ...store.flags], atHour(LAST_HOUR + 0.25)));
  assert.deepEqual([jobs.crawl.running, jobs.crawl.checkpoint], [false, null]);
  // The steady node has left, although the checkpoint had its answer, and the flapping one is back.
  const again = await crawl(LAST_HOUR + 0.5, ["flapping"], "--recheck");
  assert.match(again.notes.join("\n"), /^Starting afresh: the crawl of 2026-06-10T10:00:\S+ .* an earlier release$/);
  assert.deepEqual([again.resumed, again.reachable, again.complete, again.joined, again.left], [false, 2, true, 1, 1]);
  // Only the state file knows that a whole census is not yet due.
  assert.equal(again.recheck, true);
  const next = await crawl(LAST_HOUR + 1, ["steady", "slow"]);
  assert.deepEqual([next.notes, next.reachable, next.joined, next.left], [[], 3, 2, 1]);

  const [runs, history] = await Promise.all(["nodes_census", "nodes_history"].map((t) => exportedRows(store, t)));
  assertSameRows(runs.slice(0, -2), parsed(store.recorded.exports.nodes_census));
  // The flapping node was up in the hours that began at 0 and 2, and in the half hour before the last run.
  // The steady one was down in that half hour alone, of five hours. The slow one first answered the last run.
  const percent = (share: number) => Math.round(100 * share);
  assert.deepEqual(history.map((row) => [row.host, row.tests_30d, percent(row.uptime_1d)]), [
    [HOSTS.seed, 6, 100],
    [HOSTS.steady, 6, 90],
    [HOSTS.flapping, 6, 50],
    [HOSTS.slow, 1, 100],
  ]);
  const ask = (...args: string[]) => summaryOf(start([...args, ...store.flags], atHour(LAST_HOUR + 1.5)));
  const { timeline } = await ask("node", `${HOSTS.flapping}:${PEER_PORT}`);
  assert.deepEqual(
    timeline.filter(({ state }) => state !== "not tested").map(({ from, state }) => `${from.slice(11, 16)} ${state}`),
    ["06:00 up", "07:00 down", "08:00 up", "09:00 down", "10:30 up", "11:00 down"],
  );
  const { items } = await ask("series", "nodes_days", "--by", "release");
  assert.deepEqual(items.map(({ release, nodes, total }) => [release, nodes, total]), [["Knots 29.2", 2, 3], [
    "Core 30.0",
    1,
    3,
  ]]);
  const firstSeen = (rows) => rows.map((row) => row.first_seen);
  assert.deepEqual(firstSeen(history.slice(0, 3)), firstSeen(parsed(store.recorded.exports.nodes_history)));
}

/** The release paid for seven answers, and its store took four. */
async function enrichmentContinues(store: Restored) {
  await using service = new SimulatedIpinfo();
  const enrich = async (hour: number) => {
    const options = atHour(hour, { IPINFO_API_TOKEN: service.token });
    const { recovered, skipped_budget } = await summaryOf(start(enrichArgs(store, service, IPS.length), options));
    return { recovered, skipped_budget, asked: service.requests.splice(0).flatMap(({ ips }) => ips) };
  };
  assert.deepEqual(await enrich(LAST_HOUR + 1), {
    recovered: 3,
    skipped_budget: 2,
    asked: IPS.slice(7, MONTHLY_BUDGET),
  });
  assert.deepEqual(await enrich(31 * 24), { recovered: 0, skipped_budget: 0, asked: IPS.slice(MONTHLY_BUDGET) });
  const rows = await exportedRows(store, "ipinfo");
  assertSameRows(rows.slice(0, 4), parsed(store.recorded.exports.ipinfo));
  assert.deepEqual(rows.map(({ ip, success, city }) => [ip, success, city !== ""]), IPS.map((ip) => [ip, true, true]));
}

async function buildStartsAgain(store: Restored) {
  await using node = recordedNode(TIPS[0]);
  assertSameRows([(await runIndex(store, node, "--status")).unfinished_build], [store.recorded.unfinished_build]);
  const { stderr, json } = await start(["index", "--full", ...jobFlags(store, node)], atHour(LAST_HOUR + 1)).done;
  assert.match(stderr, /Another release began the unfinished build, so it starts again/);
  // A build reads the genesis block too, and leaves the six newest to the follower.
  assert.deepEqual([json.build.resumed, json.build.blocks_scanned], [false, TIPS[0].height - 5]);
  await assertIndexAt(store, TIPS[0]);
  await assertFigures(store, recordedBlocks(TIPS[0]), TIP_TABLES);
}

const [BUILT, FOLLOWED] = [HISTORY_HEIGHTS.built, HISTORY_HEIGHTS.followed.at(-1)];
/** On both sides of where the release's build ended, and of each fork. */
const PAST_HEIGHTS = [0, 20, BUILT - 4, BUILT - 3, BUILT, BUILT + 1, FOLLOWED - 2, FOLLOWED - 1, FOLLOWED];

/** The release did not keep these, so they are null or refused, whatever has been followed since. */
async function flowsAreUnknown(store: Restored) {
  const places = { db: store.db, dataDir: store.dataDir, network: "regtest" };
  for (const name of ["moved_sat", "hash_rate", "fee_share", "exposed_sat", "coin_days_destroyed", "difficulty"]) {
    const { items, note } = await series(name, places);
    assert.deepEqual([...new Set(items.map((item) => item[name]))], [null]);
    assert.match(note, new RegExp(`built without ${name}.*Run: bitcensus index --full$`));
  }
  const rebuild = /in this index yet. Run: bitcensus index --full$/;
  for (const name of ["chain_day_spent_ages", "fee_rate_percentiles", "version_bits"]) {
    await assert.rejects(series(name, places), rebuild);
  }
  await assert.rejects(ranks({ ...places, at: 20 }), rebuild);
}

async function pastIsRead(store: Restored) {
  const { blocks } = datedChainTo(FOLLOWED);
  assert.equal(blocks.at(-1).hash, store.recorded.indexed_hash, "DatedChain no longer gives the recorded blocks");
  const places = { db: store.db, dataDir: store.dataDir, network: "regtest" };
  const { items } = await series("supply_sat", places);
  assert.deepEqual(
    items.map(({ period, height, supply_sat }) => [period, height, supply_sat].join()),
    replay(blocks).chain_days.map((line) => line.split(",")).map((day) => [day[0], day[2], day[10]].join()),
  );
  const [address, entries] = [...ledgerOf(blocks)]
    .find(([, own]) => own[0].height <= BUILT && own.at(-1).height > BUILT);
  assert.deepEqual((await addressHistory(address, places)).items, historyOf(entries));
  await assertHistories(store, blocks, PAST_HEIGHTS);
  await flowsAreUnknown(store);
}

async function historyFollows(store: Restored, branches: DatedChain[], branch: DatedChain, undone: number) {
  await using node = nodeOf(branch, ...branches);
  const summary = await runIndex(store, node, "--incremental");
  assert.deepEqual([summary.blocks_undone, summary.heights_exact], [undone, true]);
  await assertFigures(store, branch.blocks, Object.keys(replay(branch.blocks)));
  await flowsAreUnknown(store);
  await assertHistories(store, branch.blocks, PAST_HEIGHTS);
}

for (const format of FORMATS) {
  for (const engine of ENGINES) {
    fullTest(`${format}: finished results open, and each job carries on (${engine})`, async (test) => {
      await using store = await restoreArchive(format, engine, "finished");
      await test.step("every exported row is what the release exported", () => exportsAreUnchanged(store));
      await test.step("the index follows and reorganises", () => indexFollows(store));
      await test.step("the rich list is replaced", () => richListIsReplaced(store));
      await test.step("the checkpointed crawl starts again, and the histories continue", () => censusContinues(store));
      await test.step("unsaved answers are saved, and the budget holds", () => enrichmentContinues(store));
    });

    Deno.test(`${format}: a build that was killed in its scan starts again (${engine})`, async () => {
      await using store = await restoreArchive(format, engine, "scanning");
      await buildStartsAgain(store);
    });

    Deno.test(`${format}: a build that was killed in its load starts again (${engine})`, async () => {
      await using store = await restoreArchive(format, engine, "folding");
      await buildStartsAgain(store);
    });

    // The first release kept no history.
    if (format === "format-1") continue;

    fullTest(`${format}: an index with history is read, followed and reorganised (${engine})`, async (test) => {
      await using store = await restoreArchive(format, engine, "history");
      // Each is longer than the one before, so that a node would switch to it.
      const branches = [
        datedChainTo(FOLLOWED + 4),
        datedChainTo(FOLLOWED - 2).grow(7, 2),
        datedChainTo(BUILT - 4).grow(FOLLOWED - BUILT + 10, 3),
      ];
      const [longer, shallow, deep] = branches;
      const follow = (branch: DatedChain, undone: number) => () => historyFollows(store, branches, branch, undone);
      await test.step("a series and an address's past are read before any job runs", () => pastIsRead(store));
      await test.step("more blocks are followed", follow(longer, 0));
      await test.step("a reorg reaches into the blocks that the release followed", follow(shallow, 4 + 2));
      await test.step("a reorg reaches below the release's build", follow(deep, FOLLOWED + 5 - (BUILT - 4)));
      await test.step("a rebuild adds the newer figures", async () => {
        await using node = nodeOf(deep);
        await runIndex(store, node, "--full", "--source", "rpc");
        await assertFigures(store, deep.blocks);
      });
    });
  }
}

fullTest("format-2: a block that the release left half written in ClickHouse starts again", async () => {
  await using store = await restoreArchive("format-2", "clickhouse", "history");
  const [{ build, next }] = await store.sql(
    "SELECT argMax(build, sequence) AS build, toString(max(sequence) + 1) AS next FROM address_index_commits",
  );
  // The release recorded its batch, and had changed every address and added one when it was killed.
  await store.sql(
    `INSERT INTO address_index_batches (sequence, build, step) VALUES (${next}, '${build}', '{"changes":[]}')`,
  );
  const columns = [
    "deleted",
    "received_sat",
    "sent_sat",
    "tx_count",
    "first_height",
    "last_height",
    "last_spend_height",
  ];
  await store.sql(
    `INSERT INTO address_stats_rows (build, address, sequence, is_tx_count, ${columns.map((name) => `was_${name}`)})
     SELECT build, address, ${next}, 999, ${columns.map((name) => `is_${name}`)} FROM address_stats_rows FINAL`,
  );
  await store.sql(
    `INSERT INTO address_stats_rows (build, address, sequence, was_deleted) VALUES ('${build}', 'added', ${next}, true)`,
  );
  const longer = datedChainTo(FOLLOWED + 2);
  await using node = nodeOf(longer);
  const { stderr, json } = await start(["index", "--incremental", ...jobFlags(store, node)], atHour(LAST_HOUR + 1))
    .done;
  assert.match(stderr, /stopped in the middle of a block. That block starts again/);
  assert.equal(json.blocks_applied, 2);
  assert.equal((await store.sql("SELECT address FROM address_stats")).length, ledgerOf(longer.blocks).size);
  await assertHistories(store, longer.blocks, PAST_HEIGHTS);
});
