import assert from "node:assert/strict";
import { cli, replacing, start } from "../support/cli.ts";
import { clickHouseError, clickHouseRelay } from "../support/clickhouse.ts";
import { enrichRig, ips, NOW } from "../support/enrich.ts";
import { until } from "../support/fixtures.ts";
import { tcpRelay } from "../support/relay.ts";
import { fullTest } from "../support/suite.ts";

const counts = (summary) => [summary.saved_ok, summary.saved_failed, summary.lookup_failed, summary.exit_code];
const status = (code: number, headers = {}) => () => new Response("no", { status: code, headers });

fullTest("a rejected address is stored and never retried; any other failure is left for the next run", async () => {
  await using rig = await enrichRig("clickhouse");
  const replies = [
    status(400),
    status(404),
    undefined,
    status(500),
    status(429, { "retry-after": "7" }),
    () => new Promise((resolve) => setTimeout(resolve, 1100)),
    status(302, { location: "/11.0.0.7" }),
  ];
  rig.service.intercept = ({ ips: [ip] }) => replies[ips(7).indexOf(ip)]?.();
  const options = { ipsFile: rig.file(ips(8)), noBatch: true, requestTimeout: 1 };
  assert.deepEqual(counts(await rig.run(options)), [2, 2, 4, 0]);
  assert.deepEqual(rig.clock.slept.slice(0, 4), [5000, 10_000, 12_000, 17_000]);
  assert.equal(rig.asked().length, 4 + 4 * 3);
  assert.deepEqual(
    (await rig.store.sql("SELECT error FROM ipinfo WHERE NOT success ORDER BY ip")).map(({ error }) => error),
    ["API error: 400", "API error: 404"],
  );
  rig.service.intercept = undefined;
  await rig.run(options);
  assert.deepEqual(rig.asked(), ips(4, 3));
});

Deno.test("twenty tried and none saved is a failure, and moves no heartbeat", async () => {
  await using rig = await enrichRig("sqlite");
  const options = { ipinfoUrl: "http://127.0.0.1:1" };
  assert.deepEqual(counts(await rig.run({ ...options, ipsFile: rig.file(ips(19)) })), [0, 0, 19, 0]);
  assert.deepEqual(counts(await rig.run({ ...options, ipsFile: rig.file(ips(20)) })), [0, 0, 20, 1]);
  assert.deepEqual(await rig.store.sql("SELECT * FROM job_heartbeats"), []);
});

Deno.test("a refused token is fatal, and shows in no output, file or URL", async () => {
  await using rig = await enrichRig("sqlite");
  const token = "wrong-but-secret";
  const quoting = () => Response.json({ error: `Unknown token ${token}` });
  for (const intercept of [undefined, status(401), quoting]) {
    rig.service.intercept = intercept;
    const env = { ...rig.env, IPINFO_API_TOKEN: token };
    const { code, json, stdout, stderr } = await cli(["enrich", "--ips-file", rig.file(ips(3)), ...rig.flags], { env });
    assert.deepEqual([code, json.reason, await rig.saved()], [1, "auth", []]);
    assert.ok(
      !(stdout + stderr + rig.log("last_run_stats.json") + JSON.stringify(rig.service.requests)).includes(token),
    );
  }
});

fullTest("every plan's reply gives the same columns", async () => {
  await using rig = await enrichRig("postgres");
  const place = { city: "Mountain View", region: "California", timezone: "America/Los_Angeles" };
  const legacy = { ...place, country: "US", loc: "37.4056,-122.0775", postal: "94043" };
  const geo = {
    ...place,
    country: "United States",
    country_code: "US",
    latitude: 37.4056,
    longitude: -122.0775,
    postal_code: "94043",
  };
  const [asn, name, org] = ["AS15169", "Google LLC", "AS15169 Google LLC"];
  const full = { ...legacy, asn, org };
  const cases = [
    [{ ...legacy, org, hostname: "dns.google" }, { ...full, hostname: "dns.google" }],
    [
      {
        ...legacy,
        asn: { asn, name },
        company: { name },
        carrier: { name: "Fi" },
        abuse: { email: "a@b.c", phone: "+1" },
      },
      { ...full, company: name, carrier: "Fi", is_mobile: 1, abuse_email: "a@b.c", abuse_phone: "+1" },
    ],
    [{ asn, as_name: name, country_code: "US", country: "United States" }, { asn, org, country: "US" }],
    [{ geo, as: { asn, name }, is_mobile: false }, full],
    [{ geo, as: { asn, name }, is_mobile: true, mobile: { name: "Fi" } }, { ...full, carrier: "Fi", is_mobile: 1 }],
    [{ bogon: true }, { is_bogon: 1 }],
    [{ city: "'); DROP TABLE ipinfo;\0", region: null, asn: null }, { city: "'); DROP TABLE ipinfo;\\x00" }],
  ];
  ips(7).forEach((ip, at) => rig.service.entries.set(ip, { ip, ...cases[at][0] }));
  await rig.run({ ipsFile: rig.file(ips(7)) });
  const filled = (row) =>
    Object.fromEntries(Object.entries(row).filter(([key, value]) => value && !key.endsWith("_at")));
  assert.deepEqual(
    (await rig.store.sql("SELECT * FROM ipinfo ORDER BY ip")).map(filled),
    cases.map(([, row], at) => ({ ip: `11.0.0.${at}`, ...row, attempts: 1, success: 1 })),
  );
});

Deno.test("batches hold a thousand, and a plan without them falls back to single requests", async () => {
  await using rig = await enrichRig("sqlite");
  const requests = () => rig.service.requests.splice(0).map(({ path, ips }) => `${path} ${ips.length}`);
  await rig.run({ ipsFile: rig.file(ips(1500)), provider: "ipinfo-lite", rateLimit: undefined });
  assert.deepEqual([requests(), rig.clock.slept], [["/batch/lite 1000", "/batch/lite 500"], []]);
  rig.service.batches = false;
  assert.equal((await rig.run({ ipsFile: rig.file(ips(2, 2048)), monthlyBudget: 2 })).saved_ok, 2);
  assert.deepEqual(requests(), ["/batch 2", "/11.0.8.0 1", "/11.0.8.1 1"]);
});

Deno.test("a quota or token error inside a 200 is never stored as a bad address", async () => {
  await using rig = await enrichRig("sqlite");
  const entries = [{ error: "Rate limit exceeded" }, { message: "Something else" }, undefined, { ip: "8.8.8.8" }, {
    error: { title: "Wrong ip", message: "Please provide a valid IP address" },
  }];
  entries.forEach((entry, at) => rig.service.entries.set(`11.0.0.${at}`, entry));
  assert.deepEqual(counts(await rig.run({ ipsFile: rig.file(ips(6)) })), [1, 1, 4, 0]);
  rig.service.entries.set("11.0.0.0", { error: "Invalid token" });
  assert.equal((await rig.run({ ipsFile: rig.file(ips(7)) })).reason, "auth");
  assert.deepEqual(await rig.saved(), ips(3, 4));
});

Deno.test("the rate and the monthly budget hold across restarts, each batch entry counting", async () => {
  await using rig = await enrichRig("sqlite");
  const options = { ipsFile: rig.file(ips(40)), rateLimit: 50_000, monthlyBudget: 30, maxIps: 12 };
  const sent = [];
  rig.service.intercept = ({ ips }) => void sent.push(...ips.map(() => rig.clock.nowMs - NOW));
  const summaries = [await rig.run(options), await rig.run(options), await rig.run(options), await rig.run(options)];
  assert.deepEqual(summaries.map((each) => [each.saved_ok, each.skipped_budget]), [[12, 0], [12, 0], [6, 6], [0, 10]]);
  sent.forEach((atMs, before) => assert.ok(atMs >= before * 86_400_000 / 47_500 - 1, `${before} at ${atMs}`));
  rig.clock.nowMs = Date.parse("2026-10-01T00:00:00Z");
  assert.equal((await rig.run(options)).saved_ok, 10);
});

fullTest("paid answers outlive a store outage, a lost reply and SIGKILL, and are saved once", async () => {
  await using rig = await enrichRig("clickhouse");
  await using relay = clickHouseRelay(rig.store.db);
  const onInsert = (act) => relay.intercept = (sql, pass) => sql.includes("ipinfo FORMAT") ? act(pass) : undefined;
  onInsert(() => clickHouseError(242, "TABLE_IS_READ_ONLY"));
  const failed = await rig.run({ db: relay.db, ipsFile: rig.file(ips(3)) });
  assert.deepEqual([failed.reason, failed.exit_code, rig.asked(), await rig.saved()], ["store", 1, ips(3), []]);
  onInsert((pass) => pass().then(() => clickHouseError(319, "UNKNOWN_STATUS_OF_INSERT")));
  assert.deepEqual([(await rig.run({ db: relay.db, ipsFile: rig.file(ips(3)) })).recovered, rig.asked()], [3, []]);

  let killed;
  const flags = replacing(rig.flags, "--db", relay.db);
  await using job = start(["enrich", "--ips-file", rig.file(ips(5)), ...flags], { env: rig.env });
  onInsert(() => (killed = job.kill("SIGKILL")).then(() => new Response(null, { status: 500 })));
  await until(() => killed);
  await killed;
  relay.intercept = undefined;
  assert.equal((await rig.run({ db: relay.db, ipsFile: rig.file(ips(5)) })).recovered, 2);
  assert.deepEqual([rig.asked(), await rig.saved()], [ips(2, 3), ips(5)]);
});

fullTest("a connection that closes before the reply makes no request twice unseen", async () => {
  await using rig = await enrichRig("clickhouse");
  const losingSecond = (url: string, words: string) => {
    const relay = tcpRelay(() => Number(new URL(url).port));
    let seen = 0;
    relay.loses = (request) => request.includes(words) && ++seen === 2;
    return relay;
  };
  await using store = losingSecond(rig.store.db, "ipinfo FORMAT");
  await using service = losingSecond(rig.service.url, "GET /");
  const urls = { db: store.through(rig.store.db), ipinfoUrl: service.through(rig.service.url) };
  await rig.run({ ...urls, ipsFile: rig.file(ips(9)), noBatch: true, monthlyBudget: 4 });
  assert.deepEqual([rig.asked().length, await rig.saved()], [4, ips(3)]);
});

fullTest("an address that another job saves meanwhile is not paid for", async () => {
  await using rig = await enrichRig("clickhouse");
  rig.service.intercept = async () => void await rig.store.sql("INSERT INTO ipinfo (ip) VALUES ('11.0.0.1')");
  const summary = await rig.run({ ipsFile: rig.file(ips(2)), noBatch: true });
  assert.deepEqual([summary.looked_up, summary.skipped_existing, rig.asked()], [1, 1, ips(1)]);
});
