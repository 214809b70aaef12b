/**
 * Has a release write the files that later versions must open, and lists what it offers:
 *
 *     deno run --allow-read --allow-write --allow-env --allow-sys --allow-run --allow-net=127.0.0.0/8 \
 *       test/promises/record.ts CHECKOUT_OF_THE_RELEASE format-2 [STAGE…]
 *
 * The tests pick up each test/fixtures/format-* folder. Add one for a new release, and leave the older ones alone.
 */
import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { SimulatedIpinfo } from "../../src/sim/ipinfo.ts";
import { run } from "../../tasks/support/process.ts";
import { jobFlags, recordedNode, TIPS } from "../support/chain.ts";
import { coinNode, snapshotOf } from "../support/coins.ts";
import { nodeOf } from "../support/dated_chain.ts";
import { fixturePath } from "../support/fixtures.ts";
import { ENGINES, type TestStore } from "../support/stores.ts";
import { restoreArchive, saveArchive } from "./archive.ts";
import {
  atHour,
  crawlArgs,
  datedChainTo,
  enrichArgs,
  exportedLines,
  geoFlags,
  HISTORY_HEIGHTS,
  LAST_HOUR,
  leaveCheckpoint,
  peersAt,
  type Start,
  summaryOf,
} from "./scenario.ts";
import { commandLineFacts, libraryFacts, outputFacts } from "./surface.ts";

assert.ok(Deno.args.length >= 2 && /^format-\d+$/.test(Deno.args[1]), "Usage: record.ts CHECKOUT format-N [STAGE…]");
const [checkout, format] = [resolve(Deno.args[0]), Deno.args[1]];
const isWanted = (stage: string) => Deno.args.length === 2 || Deno.args.includes(stage);
const ofRelease = (path: string) => import(pathToFileURL(join(checkout, path)).href);
const { start }: { start: Start } = await ofRelease("test/support/cli.ts");
// Today's test servers may be stricter than those that the release's clients were written against.
const { emptyStore } = await ofRelease("test/support/stores.ts");
const { PostgresServer } = await ofRelease("tasks/support/postgres_server.ts");
const { ClickHouseServer } = await ofRelease("tasks/support/clickhouse_server.ts");

const TABLES = [
  "nodes_seen",
  "nodes_census",
  "nodes_networks",
  "nodes_history",
  "seeds",
  "address_stats",
  "address_index_meta",
  "rich_list",
  "rich_distribution",
  "chain_stats",
  "ipinfo",
  "ipinfo_offline",
  "job_heartbeats",
  ...format === "format-1" ? [] : ["nodes_spans", "nodes_days"],
];

/** Statements that make a store refuse new answers, and take them again. */
const REFUSALS = {
  sqlite: [
    "CREATE TRIGGER refuse BEFORE INSERT ON ipinfo BEGIN SELECT RAISE(ABORT, 'refused'); END",
    "DROP TRIGGER refuse",
  ],
  postgres: [
    "ALTER TABLE ipinfo ADD CONSTRAINT refuse CHECK (false) NOT VALID",
    "ALTER TABLE ipinfo DROP CONSTRAINT refuse",
  ],
  clickhouse: ["ALTER TABLE ipinfo ADD CONSTRAINT refuse CHECK ip = ''", "ALTER TABLE ipinfo DROP CONSTRAINT refuse"],
};

/** Builds at the first tip and follows to the third, so that the fourth needs this release's undo records. */
async function writeCoins(store: TestStore) {
  await using node = coinNode(TIPS[0]);
  const flags = jobFlags(store, node);
  await summaryOf(start(["index", "--full", ...flags], atHour(0)));
  for (const hour of [1, 2]) {
    node.chain = TIPS[hour].chain;
    await summaryOf(start(["index", "--incremental", ...flags], atHour(hour)));
  }
  await summaryOf(start(["index", "--verify", "--snapshot", snapshotOf(TIPS[2]), ...flags], atHour(2.5)));
  await summaryOf(start(["rich-list", "--top", "100", "--bitcoin-dir", store.folder.path, ...flags], atHour(3)));
}

/** Four runs, in every other of which one node is down. A fifth is stopped while it waits for a silent node. */
async function writeCensus(store: TestStore) {
  for (let hour = 0; hour < LAST_HOUR; hour++) {
    await using _peers = await peersAt(hour, hour % 2 === 0 ? ["steady", "flapping"] : ["steady"]);
    await summaryOf(start(crawlArgs(store, ...hour === 2 ? ["--recheck"] : []), atHour(hour)));
  }
  await leaveCheckpoint(start, store);
}

/** Pays for seven answers, of which the store takes four. */
async function writeEnrichment(store: TestStore) {
  await using service = new SimulatedIpinfo();
  const env = { IPINFO_API_TOKEN: service.token };
  await summaryOf(start([...enrichArgs(store, service, 4), "--provider", "offline", ...geoFlags(store)], atHour(1)));
  await summaryOf(start(enrichArgs(store, service, 4), atHour(2, env)));
  const [refuse, accept] = REFUSALS[store.engine];
  await store.sql(refuse);
  assert.match((await start(enrichArgs(store, service, 7), atHour(3, env)).done).stderr, /3 answers are kept/);
  await store.sql(accept);
}

async function finished(store: TestStore) {
  await writeCoins(store);
  await writeEnrichment(store);
  await writeCensus(store);
  const exports = {};
  for (const table of TABLES) exports[table] = await exportedLines(start, store, table);
  return { exports };
}

async function unfinishedBuild(store: TestStore, node: { url: string }, phase: string) {
  const { unfinished_build } = await summaryOf(start(["index", "--status", ...jobFlags(store, node)], atHour(1)));
  assert.equal(unfinished_build.phase, phase);
  return { unfinished_build };
}

async function scanning(store: TestStore) {
  await using node = recordedNode(TIPS[0]);
  const options = ["--workers", "1", "--checkpoint-blocks", "15"];
  await using build = start(["index", "--full", ...options, ...jobFlags(store, node)], atHour(0));
  node.intercept = async (what) => {
    if (!what.includes(`block/${node.chain[150]}`)) return;
    await sleep(1000);
    await build.kill("SIGKILL");
  };
  assert.equal((await build.done).code, 137, build.seen.stderr);
  return await unfinishedBuild(store, node, "scan");
}

async function folding(store: TestStore) {
  await using node = recordedNode(TIPS[0]);
  const build = start(["index", "--full", ...jobFlags(store, node)], atHour(0, { KILL_AT_BUCKET_REMOVAL: "26" }));
  assert.equal((await build.done).code, 137, build.seen.stderr);
  return await unfinishedBuild(store, node, "fold");
}

/** With no margin, the follower's undo records reach back to the built block and no further. */
async function history(store: TestStore) {
  const { built, followed } = HISTORY_HEIGHTS;
  const dated = datedChainTo(followed.at(-1)), { hashes } = dated.chain;
  await using node = nodeOf(dated);
  const flags = ["--source", "rpc", ...jobFlags(store, node)];
  node.chain = hashes.slice(0, built + 1);
  await summaryOf(start(["index", "--full", "--history", "--tip-margin", "0", ...flags], atHour(0)));
  for (const [turn, height] of followed.entries()) {
    node.chain = hashes.slice(0, height + 1);
    await summaryOf(start(["index", "--incremental", ...flags], atHour(1 + turn)));
  }
  const { indexed_hash } = await summaryOf(start(["index", "--status", ...jobFlags(store, node)], atHour(LAST_HOUR)));
  assert.equal(indexed_hash, hashes.at(-1));
  return { indexed_hash };
}

const STAGES = { finished, scanning, folding, ...format !== "format-1" && { history } };

await using postgres = await PostgresServer.create(["fsync=off"]);
await using clickhouse = await ClickHouseServer.create();
const servers = { postgres: postgres.address, clickhouse: clickhouse.url };
Deno.mkdirSync(fixturePath(format), { recursive: true });

await Promise.all(ENGINES.map(async (engine) => {
  for (const [stage, write] of Object.entries(STAGES)) {
    if (!isWanted(stage)) continue;
    await using store = await emptyStore(engine, servers);
    await saveArchive(store, fixturePath(`${format}/${engine}-${stage}.tar.gz`), await write(store));
  }
}));

// The surface is read from the finished store, so the two are recorded together.
if (isWanted("finished")) {
  await using store = await restoreArchive(format, "sqlite", "finished");
  const sorted = (facts: string[]) => [...new Set(facts)].sort();
  const surface = {
    commit: (await run("git", ["rev-parse", "HEAD"], { cwd: checkout })).trim(),
    commandLine: sorted(await commandLineFacts(start)),
    library: sorted(await libraryFacts(checkout)),
    output: sorted(await outputFacts(start, store)),
  };
  Deno.writeFileSync(fixturePath(`${format}/surface.json.gz`), gzipSync(JSON.stringify(surface, null, 1)));
}
