import assert from "node:assert/strict";
import { cli, replacing, start } from "../support/cli.ts";
import { clickHouseError, clickHouseRelay } from "../support/clickhouse.ts";
import { enrichRig, ips, NOW } from "../support/enrich.ts";
import { until } from "../support/fixtures.ts";
import { fullTest } from "../support/suite.ts";

const [HOUR, DAY] = [3_600_000, 86_400_000];
const GNOSIS = { fork_digest: "0x56fdb5e0" };

async function nebula(visits: [atMs: number, properties: object][]) {
  const rig = await enrichRig("clickhouse");
  await rig.store.sql(
    `CREATE TABLE visits (crawl_id Nullable(UUID), peer_id String, agent_version String,
      protocols Array(LowCardinality(String)), dial_maddrs Array(String), filtered_maddrs Array(String),
      extra_maddrs Array(String), listen_maddrs Array(String) DEFAULT [], dial_errors Array(LowCardinality(String)),
      connect_maddr Nullable(String), crawl_error LowCardinality(Nullable(String)), visit_started_at DateTime64(3),
      visit_ended_at DateTime64(3), peer_properties JSON)
     ENGINE = MergeTree PARTITION BY toYYYYMM(visit_started_at) PRIMARY KEY visit_started_at`,
  );
  const rows = visits.map(([atMs, peer_properties]) =>
    JSON.stringify({ visit_started_at: new Date(atMs).toISOString(), peer_properties })
  );
  if (rows.length > 0) await rig.store.sql(`INSERT INTO visits FORMAT JSONEachRow\n${rows.join("\n")}`);
  return { ...rig, once: (options = {}) => rig.run({ once: true, nebulaTable: "visits", ...options }) };
}

const visitsAt = (atMs: number, list: string[]) => list.map((ip) => [atMs, { ip, ...GNOSIS }]);
const isWorkList = (sql: string) => /^SELECT.*FROM visits/s.test(sql);
const pick = (object, keys: string) => keys.split(" ").map((key) => object[key]);

fullTest("--once covers both phases to the millisecond, and a second run makes no calls", async () => {
  const edges = [
    NOW,
    NOW - 1,
    NOW - DAY,
    NOW - DAY - 1,
    NOW - 2 * DAY,
    NOW - 2 * DAY - 1,
    NOW - 30 * DAY,
    NOW - 30 * DAY - 1,
  ];
  await using rig = await nebula([
    ...edges.map((atMs, at) => [atMs, { ip: `11.0.0.${at}`, ...GNOSIS }]),
    [NOW - 9 * DAY, { ip: "11.0.0.1", ...GNOSIS }],
    [NOW - HOUR, { ip: "12.0.0.1", fork_digest: "0x3237dab6" }],
    [NOW - HOUR, { ip: "2A01:04F8:0:0::1", fork_digest: "0xffffffff", next_fork_version: "0x07000064" }],
    [NOW - HOUR, { ip: "13.0.0.1", fork_digest: "0x6a95a1a9", next_fork_version: "0x04000000" }],
    [NOW - HOUR, { ip: "../me", ...GNOSIS }],
    [NOW - HOUR, GNOSIS],
    [NOW - HOUR, {}],
  ]);
  const summary = await rig.once();
  const expected = [...ips(6, 1), "12.0.0.1", "2a01:4f8::1"];
  assert.deepEqual([rig.asked().sort(), await rig.saved()], [expected, expected]);
  assert.deepEqual(
    pick(summary, "event source mode candidates looked_up saved_ok left_out truncated exit_code"),
    ["run_summary", "nebula", "once", 8, 8, 8, 1, false, 0],
  );
  const [sweepStart, start, end] = ["08-08", "09-05", "09-07"].map((day) => `2026-${day}T12:00:00+00:00`);
  assert.deepEqual(summary.window, { since: start, until: end, lookback_days: 2, chunks: 2 });
  assert.deepEqual(summary.phases.sweep.window, { since: sweepStart, until: start, lookback_days: 28, chunks: 28 });
  assert.deepEqual(pick(summary.phases.sweep, "saved_ok budget_exhausted max_ips max_seconds"), [2, false, 500, 3600]);
  assert.deepEqual(JSON.parse(rig.log("last_run_stats.json")), summary);
  assert.match(rig.log("health.log"), /finished/);
  assert.deepEqual([(await rig.once()).candidates, rig.asked()], [0, []]);
});

fullTest("each phase has its own cap, and the sweep drains the oldest days first, within its time", async () => {
  await using rig = await nebula([
    ...visitsAt(NOW - HOUR, ips(3)),
    ...visitsAt(NOW - 3 * DAY, ips(4, 10)),
    ...visitsAt(NOW - 4.5 * DAY, ips(2, 20)),
  ]);
  const capped = await rig.once({ maxIps: 2, sweepMaxIps: 2, sweepDays: 5 });
  assert.deepEqual([capped.truncated, capped.phases.sweep.truncated, capped.saved_ok], [true, true, 4]);
  assert.deepEqual(rig.asked().slice(2).sort(), ips(2, 20));
  rig.service.intercept = () => void (rig.clock.nowMs += 6000);
  const timed = await rig.once({ maxIps: 1, sweepMaxSeconds: 10, sweepDays: 5, noBatch: true });
  assert.equal(timed.truncated, false);
  assert.deepEqual(pick(timed.phases.sweep, "saved_ok skipped_shutdown budget_exhausted"), [2, 2, true]);
});

fullTest("a window given by hand has one phase, and a dry run only lists", async () => {
  await using rig = await nebula([...visitsAt(NOW - HOUR, ips(1)), ...visitsAt(NOW - 20 * DAY, ips(1, 1))]);
  const dry = await rig.once({ dryRun: true, ipinfoToken: undefined });
  assert.deepEqual([...pick(dry, "mode dry_run candidates looked_up"), rig.asked()], ["dry_run", true, 2, 0, []]);
  assert.deepEqual([rig.log("worklist.txt"), rig.log("worklist_sweep.txt")], ["11.0.0.0\n", "11.0.0.1\n"]);
  assert.deepEqual(await rig.saved(), []);
  const august = await rig.once({ once: false, since: "2026-08-01", until: "2026-09-01", chunkHours: 240 });
  assert.deepEqual([august.phases, august.window.chunks, rig.asked()], [null, 4, ["11.0.0.1"]]);
  assert.deepEqual([(await rig.once({ lookbackDays: 3 })).phases, rig.asked()], [null, ["11.0.0.0"]]);
});

fullTest("a busy server gets one retry; a failed work list is fatal, but not in the sweep", async () => {
  await using rig = await nebula(visitsAt(NOW - HOUR, ips(1)));
  await using relay = clickHouseRelay(rig.store.db);
  const failing = (script: (Response | undefined)[]) => {
    relay.intercept = (sql) => isWorkList(sql) ? script.shift() : undefined;
    return rig.once({ db: relay.db, sweepDays: 3 });
  };
  const busy = () => clickHouseError(241, "MEMORY_LIMIT_EXCEEDED");
  assert.deepEqual(pick(await failing([busy(), busy()]), "event reason exit_code"), ["run_failure", "worklist", 1]);
  assert.deepEqual(rig.clock.slept, [60_000]);
  const { phases, ...summary } = await failing([busy(), undefined, undefined, clickHouseError(497, "ACCESS_DENIED")]);
  assert.deepEqual(pick(summary, "saved_ok clickhouse_errors exit_code"), [1, 1, 0]);
  assert.match(phases.sweep.error, /ACCESS_DENIED/);
  const { settings } = relay.seen.find(({ sql }) => isWorkList(sql));
  assert.deepEqual(
    pick(Object.fromEntries(settings), "readonly max_threads max_execution_time max_memory_usage log_comment"),
    ["1", "2", "600", "1073741824", "ip_crawler worklist"],
  );
});

fullTest("continuous mode repeats, and outlives a failed run", async () => {
  await using rig = await nebula([...visitsAt(NOW - HOUR, ips(1)), ...visitsAt(NOW + 1.5 * HOUR, ips(1, 1))]);
  await using relay = clickHouseRelay(rig.store.db);
  const stop = new AbortController();
  relay.intercept = () => rig.lines.length === 1 ? clickHouseError(60, "UNKNOWN_TABLE") : undefined;
  rig.service.intercept = ({ ips }) => void (ips[0] === "11.0.0.1" && stop.abort());
  await rig.run({ db: relay.db, nebulaTable: "visits", sweepDays: 0 }, stop.signal);
  assert.deepEqual(rig.lines.map((line) => [line.mode ?? line.reason, line.saved_ok, line.exit_code]), [
    ["continuous", 1, 0],
    ["window_job", undefined, 0],
    ["continuous", 1, 0],
  ]);
});

fullTest(
  "ip-crawler's CronJob runs unchanged: its .env, no home, no writable folder, SELECT and INSERT alone",
  async () => {
    await using rig = await nebula([]);
    await rig.store.sql("CREATE TABLE hopr ENGINE = Log AS SELECT arrayJoin(['11.0.0.0', '', NULL]) AS announced_ip");
    await rig.once({ dryRun: true, table: "peers" });
    await using relay = clickHouseRelay(rig.store.db);
    relay.intercept = (sql) =>
      /^(SELECT|EXPLAIN|INSERT INTO peers)/.test(sql) ? undefined : clickHouseError(497, "ACCESS_DENIED");
    const { username, password } = new URL(rig.store.db);
    rig.store.folder.write(
      ".env",
      `CLICKHOUSE_HOST=127.0.0.1\r\nCLICKHOUSE_PORT=${relay.port}\r\nCLICKHOUSE_SECURE=false\r\nCRAWLER_MODE=once\r\n` +
        `CLICKHOUSE_USER=${username}\r\nCLICKHOUSE_PASSWORD=${password}\r\nCLICKHOUSE_DATABASE=${rig.store.name}\r\n` +
        `IP_INFO_TABLE=peers\r\nIP_SOURCE=hopr\r\nHOPR_NODES_TABLE=hopr\r\nIPINFO_BASE_URL=${rig.service.url}\r\n`,
    );
    // A file at each folder's path makes it unwritable, even for root.
    const blocked = rig.store.folder.write("blocked", "");
    const env = { ...rig.env, XDG_STATE_HOME: blocked, TMPDIR: rig.store.folder.path };
    const { code, stdout, stderr, json } = await cli(["enrich", "--log-dir", blocked], {
      env,
      cwd: rig.store.folder.path,
    });
    assert.deepEqual([code, json.source, json.window, await rig.saved("peers")], [0, "hopr", null, ips(1)], stderr);
    assert.equal(stdout.trimEnd().split("\n").length, 1);
    assert.match(stderr, /Name a writable --log-dir/);
  },
);

fullTest("SIGTERM finishes the current address, prints the summary and exits 0", async () => {
  await using rig = await nebula(visitsAt(Date.now() - HOUR, ips(5)));
  const gate = Promise.withResolvers();
  rig.service.intercept = () => rig.service.requests.length === 2 ? gate.promise : undefined;
  await using job = start(["enrich", "--nebula-table", "visits", "--no-batch", ...rig.flags], { env: rig.env });
  await until(() => rig.service.requests.length === 2);
  job.kill("SIGTERM");
  setTimeout(gate.resolve, 1000);
  const { code, json } = await job.done;
  assert.deepEqual([code, json.saved_ok, json.skipped_shutdown, (await rig.saved()).length], [0, 2, 3, 2]);
  assert.equal(json.interrupted, true);
});

fullTest("a bad window or source exits 2, and a server that is not there exits 1", async () => {
  await using rig = await nebula([]);
  for (
    const [flags, reason, exit, db = rig.store.db] of [
      [["--since", "2026-02-30"], "window", 2],
      [["--since", "2026-09-02", "--until", "2026-09-01"], "window", 2],
      [["--source", "nobody"], "source", 2],
      [["--once"], "connect", 1, "clickhouse://u:hunter2hunter2@127.0.0.1:1/x"],
    ]
  ) {
    const words = ["enrich", ...replacing(rig.flags, "--db", db), ...flags];
    const { code, json, stdout, stderr } = await cli(words, { env: rig.env });
    assert.deepEqual([code, Object.keys(json), json.reason], [exit, ["event", "reason", "error", "exit_code"], reason]);
    assert.deepEqual(JSON.parse(rig.log("last_run_stats.json")), json);
    assert.doesNotMatch(stdout + stderr, /hunter2/);
  }
});
