/** Pasts that the recorded releases' short scenario lacks, written as those releases would have left them. */
import assert from "node:assert/strict";
import { nodeHistory, series } from "../../mod.ts";
import { PASSWORD } from "../../tasks/support/postgres_server.ts";
import { CHECKOUT } from "../../tasks/support/process.ts";
import { cli } from "../support/cli.ts";
import { core, DOWN, publishRounds, UNTESTED } from "../support/past.ts";
import { emptyStore, uniqueName } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const placesOf = ({ db, dataDir }) => ({ db, dataDir, network: "regtest" });
const ROUNDS = {
  "2026-03-01T00:00": { a: core(29), b: core(29), c: core(29) },
  "2026-03-01T01:00": { a: core(29), b: DOWN, c: core(29) },
  "2026-03-01T02:00": { a: core(30), b: DOWN, c: UNTESTED },
  "2026-03-01T03:00": { a: core(30), b: UNTESTED, c: core(29) },
  "2026-03-01T04:00": { a: core(30), b: core(30), c: core(29) },
  "2026-03-02T00:00": { a: core(30), b: core(30), c: UNTESTED },
};
const NEXT = { "2026-03-02T01:00": { a: core(30), b: core(30), c: core(29) } };

async function timelinesIn(store) {
  const lineOf = async (address) =>
    (await nodeHistory(address, { ...placesOf(store), from: "2026-03-01", to: "2026-03-02" })).timeline
      .map(({ from, state }) => `${from.slice(9, 16)} ${state}`).join(", ");
  return [await lineOf("12.0.0.1:8333"), await lineOf("[2a01:4f8::1]:8333")];
}

const TIMELINES = [
  "1T00:00 up, 1T01:00 down, 1T03:30 not tested, 1T04:00 up, 1T05:30 not tested, 2T00:00 up, 2T02:30 not tested",
  "1T00:00 up, 1T02:30 not tested, 1T03:00 up, 1T05:30 not tested, 2T01:00 up, 2T02:30 not tested",
];

async function execute(store, script) {
  for (const statement of script.split(";")) await store.sql(statement);
}

async function toFormatTwo(store) {
  await execute(
    store,
    `DROP TABLE nodes_scopes; DROP TABLE nodes_day_totals; DROP INDEX nodes_census_by_finish;
     ALTER TABLE nodes_census DROP stands_until; ALTER TABLE nodes_census DROP scope_id;
     ALTER TABLE nodes_census DROP left_out; ALTER TABLE nodes_history DROP chain; ALTER TABLE nodes_spans DROP inferred;
     DROP TABLE nodes_operators; DELETE FROM nodes_days WHERE dimension IN ('tag', 'release', 'storage');
     DELETE FROM nodes_untested WHERE first_run > '2026-03-01T23:00:00.000Z';
     UPDATE nodes_spans SET last_seen = '2026-03-01T04:00:00.000Z', length_class = 2 WHERE network = 'ipv6';
     UPDATE nodes_history SET checks = CASE host WHEN '11.0.0.1' THEN '6u' WHEN '12.0.0.1' THEN '2u1n2d1u' ELSE '1n2u1n2u' END`,
  );
  Deno.removeSync(store.dataDir, { recursive: true });
}

async function toFormatOne(store) {
  await toFormatTwo(store);
  await execute(
    store,
    `DROP TABLE nodes_spans; DROP TABLE nodes_untested; DROP TABLE nodes_days; DROP TABLE nodes_day_groups;
     ALTER TABLE nodes_seen DROP chain; ALTER TABLE nodes_seen DROP fork_height; ALTER TABLE nodes_census DROP has_spans`,
  );
}

const storages = async (store) =>
  (await series("nodes_days", { ...placesOf(store), by: "storage" })).items.map(({ day, nodes }) => [day, nodes]);

Deno.test("format 2 is read before it is migrated, and then a span goes on that only an outage had ended", async () => {
  await using store = await emptyStore("sqlite");
  await publishRounds(store, ROUNDS);
  await toFormatTwo(store);
  const { status, uptime } = await nodeHistory("[2a01:4f8::1]:8333", {
    ...placesOf(store),
    from: "2026-03",
    to: "2026-03",
  });
  assert.deepEqual([status, uptime.period.share], ["not tested", 1]);
  const rosterAt = async (at) =>
    (await cli(["export", "nodes_seen", "--at", at, "--format=json", ...store.flags])).json.length;
  assert.equal(await rosterAt("2026-03-01"), 3);

  await publishRounds(store, NEXT);
  assert.deepEqual(await timelinesIn(store), TIMELINES);
  assert.deepEqual(await store.sql("SELECT last_seen FROM nodes_spans WHERE network = 'ipv6'"), [{ last_seen: null }]);
  assert.equal(await rosterAt("2026-03-02T00:00:00Z"), 2);
  assert.deepEqual(await storages(store), [["2026-03-01", 3], ["2026-03-02", 3]]);
});

Deno.test("format 1's checks become timelines, around a run that they lack", async () => {
  await using store = await emptyStore("sqlite");
  await publishRounds(store, ROUNDS);
  await toFormatOne(store);
  await store.sql(
    `INSERT INTO nodes_census SELECT 'overtaken', started_at, '2026-03-01T03:30:00.000Z', 1, 1, 1, 0, 0, 0, 0, '{}', 0, NULL, NULL
     FROM nodes_census LIMIT 1`,
  );
  await publishRounds(store, NEXT);
  assert.deepEqual(await timelinesIn(store), TIMELINES);
  assert.deepEqual(await storages(store), [["2026-03-01", 3], ["2026-03-02", 3]]);
  // What a node ran before the upgrade is not known.
  const { spans } = await nodeHistory("11.0.0.1:8333", { ...placesOf(store), from: "2026-03", to: "2026-03" });
  assert.deepEqual(spans.map(({ first_seen }) => first_seen.slice(0, 10)), ["2026-03-02", "2026-03-02"]);
  assert.match((await cli(["export", "nodes_seen", "--at", "2026-03-01", ...store.flags])).stderr, /not kept/);
});

Deno.test("a store that went from format 1 to 2 within the month gets the runs before its spans from the checks", async () => {
  await using store = await emptyStore("sqlite");
  await publishRounds(store, ROUNDS);
  await toFormatTwo(store);
  const firstWithSpans = "'2026-03-01T04:00:00.000Z'";
  await execute(
    store,
    `UPDATE nodes_census SET has_spans = 0 WHERE finished_at < ${firstWithSpans}; DELETE FROM nodes_untested;
     DELETE FROM nodes_spans WHERE last_seen < ${firstWithSpans}; UPDATE nodes_spans SET first_seen = ${firstWithSpans}`,
  );
  await publishRounds(store, NEXT);
  assert.deepEqual(await timelinesIn(store), TIMELINES);
});

Deno.test("a narrow run of an earlier release gives up its day, or leaves it partial", async () => {
  await using store = await emptyStore("sqlite");
  const [wide, narrow] = [{ a: core(30), o: core(30) }, { a: core(30) }];
  const times = { "02-27T00": wide, "02-28T00": wide, "02-28T12": narrow, "03-01T00": narrow, "03-02T00": narrow };
  await publishRounds(
    store,
    Object.fromEntries(Object.entries(times).map(([time, nodes]) => [`2026-${time}:00`, nodes])),
  );
  await store.sql(
    "UPDATE nodes_spans SET last_seen = '2026-02-28T00:00:00.000Z', length_class = 5 WHERE network = 'onion'",
  );
  await store.sql("UPDATE nodes_history SET checks = CASE network WHEN 'onion' THEN '3n2u' ELSE '5u' END");
  await store.sql("UPDATE nodes_census SET stands_until = NULL, scope_id = NULL, left_out = NULL");
  await publishRounds(store, { "2026-03-03T00:00": wide });
  const { items } = await series("nodes_days", { ...placesOf(store), by: "client" });
  assert.deepEqual(items.map(({ nodes, complete }) => complete ? nodes : "partial"), [2, 2, "partial", 1, 2]);
  assert.equal((await store.sql("SELECT host FROM nodes_spans")).length, 2);
});

fullTest("a role that may not change tables stops before any work, and goes on once the owner has", async () => {
  await using store = await emptyStore("postgres");
  await publishRounds(store, ROUNDS);
  await toFormatOne(store);
  const role = uniqueName(), grant = `GRANT ALL ON ALL TABLES IN SCHEMA public TO ${role}`;
  await store.sql(`CREATE ROLE ${role} LOGIN PASSWORD '${PASSWORD.replaceAll("'", "''")}'; ${grant}`);
  const db = Object.assign(new URL(store.db), { username: role }).href;
  await assert.rejects(publishRounds(store, NEXT, { db }), /As its owner, apply the files in schema\/postgres/);
  await store.sql(`${Deno.readTextFileSync(`${CHECKOUT}/schema/postgres/census.sql`)} ${grant}`);
  await publishRounds(store, NEXT, { db });
  assert.deepEqual(await timelinesIn(store), TIMELINES);
});
