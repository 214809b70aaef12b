import assert from "node:assert/strict";
import commonSql from "../../schema/state/common.sql" with { type: "text" };
import formatOne from "../../schema/state/enrich_1.sql" with { type: "text" };
import { StoreUnavailableError } from "../../src/base/errors.ts";
import { silentReporter } from "../../src/base/reporter.ts";
import { UsageLimiter } from "../../src/enrich/providers/usage_limiter.ts";
import { runEnrich } from "../../src/enrich/enrich.ts";
import { EnrichState } from "../../src/enrich/enrich_state.ts";
import { ipRow } from "../../src/enrich/providers/provider.ts";
import { SqliteFile } from "../../src/state/sqlite_file.ts";
import { enrichRig, ips, jumpingClock, NOW } from "../support/enrich.ts";
import { never, scratch } from "../support/fixtures.ts";
import { ENGINES } from "../support/stores.ts";

const WRONG_IP = { status: 404, error: { title: "Wrong ip", message: "Please provide a valid IP address" } };
const text = (status: number, body = "no") => () => new Response(body, { status });
const json = (status: number, body: object) => () => Response.json(body, { status });

Deno.test("a service that fails for every address leaves no row, and stops the run", async () => {
  await using rig = await enrichRig("sqlite");
  const ipsFile = rig.file(ips(30));
  const cases = [
    [20, text(200, "<html>Sign in</html>")],
    [20, text(200, '{"ip": "11.')],
    [20, text(404, "<!doctype html>")],
    [20, text(404)],
    [20, text(410)],
    [20, text(503)],
    [20, json(404, WRONG_IP)],
    [20, json(200, WRONG_IP)],
    [20, json(200, { error: "Internal" })],
    [20, json(200, { status: "ok" })],
    [20, ({ ips: [ip] }) => Response.json({ ip })],
    [2, text(402)],
    [2, text(429)],
    [2, json(200, { error: "Monthly quota exceeded" })],
  ];
  for (const [tried, intercept] of cases) {
    rig.service.intercept = intercept;
    const { exit_code, lookup_failed, skipped_service_error } = await rig.run({ ipsFile, noBatch: true });
    assert.deepEqual([exit_code, lookup_failed, skipped_service_error], [1, tried, 30 - tried]);
    assert.equal((await rig.run({ ipsFile })).exit_code, 1);
  }
  assert.deepEqual([await rig.saved(), await rig.store.sql("SELECT * FROM job_heartbeats")], [[], []]);
});

Deno.test("a rejected address is stored only when the service is shown to work", async () => {
  // g: a good answer; w: "wrong ip"; n: a bare 404; h: an HTML 404; x: a 503. A capital marks a stored rejection.
  const replies = { w: json(404, WRONG_IP), n: text(404), h: text(404, "<html>"), x: text(503) };
  for (const script of ["NWNg", "wwwwg", "wxg", "ghg", "gWWW", "gwwww", "gn", "w", "gwx", "wwwwgNg"]) {
    await using rig = await enrichRig("sqlite");
    const list = ips(script.length);
    rig.service.intercept = ({ ips: [ip] }) => replies[script[list.indexOf(ip)].toLowerCase()]?.();
    const summary = await rig.run({ ipsFile: rig.file(list), noBatch: true });
    assert.deepEqual(await rig.saved(), list.filter((_, at) => /[gA-Z]/.test(script[at])), script);
    assert.deepEqual(
      [summary.saved_failed, summary.lookup_failed],
      [script.replace(/[a-z]/g, "").length, script.replace(/[gA-Z]/g, "").length],
      script,
    );
  }
});

Deno.test("failed batches stop the run at the third, with no heartbeat though some answers were saved", async () => {
  await using rig = await enrichRig("sqlite");
  rig.service.intercept = () => rig.service.requests.length > 1 ? text(502)() : undefined;
  const summary = await rig.run({ ipsFile: rig.file(ips(4500)) });
  assert.deepEqual(
    [summary.saved_ok, summary.lookup_failed, summary.skipped_service_error, summary.exit_code],
    [1000, 3000, 500, 1],
  );
  assert.deepEqual(await rig.store.sql("SELECT * FROM job_heartbeats"), []);
});

Deno.test("continuous mode goes on after a stop, and tries batches again", async () => {
  await using rig = await enrichRig("sqlite");
  const stop = new AbortController();
  rig.service.intercept = () => rig.lines.length === 0 ? text(402)() : stop.abort();
  await rig.run({ ipsFile: rig.file(ips(5)), continuous: true }, stop.signal);
  assert.deepEqual(rig.lines.map((line) => [line.exit_code, line.saved_ok]), [[1, 0], [0, 5]]);
  assert.deepEqual(rig.service.requests.map(({ ips }) => ips.length), [5, 1, 1, 5]);
});

Deno.test("each use of the store waits out a short outage", async () => {
  const clock = jumpingClock();
  /** Unavailable for 10 s from its first call. */
  const late = (result) => {
    let untilMs;
    return () =>
      clock.nowMs < (untilMs ??= clock.nowMs + 10_000)
        ? Promise.reject(new StoreUnavailableError("down"))
        : Promise.resolve(result);
  };
  const page = late(ips(2));
  const store = {
    known: late(new Set()),
    save: late(undefined),
    writeHeartbeat: late(undefined),
    async *source() {
      yield await page();
    },
  };
  const lookUp = (list) => Promise.resolve({ asked: list.length, rows: list.map((ip) => ipRow(ip, {})) });
  const live = { provider: { paid: false, batchSize: () => 10, lookUp }, state: { unsaved: () => [] } };
  const job = { store, live, clock, logs: { health() {} }, reporter: silentReporter, signal: never };
  const plan = { source: "census", recent: { parts: [{ query: "" }], maxIps: 10 } };
  assert.equal((await runEnrich(job, plan, { continuous: false, healthEvery: 50 })).saved_ok, 2);
});

Deno.test("a wrong clock neither sticks the monthly budget nor resets it", async () => {
  // Each step: the day that the clock shows, what is left of 100, and what is then spent.
  const stories = [
    "2026-09-07 100 30, 2027-01-07 100 50, 2026-09-08 20 20, 2026-10-01 100 100, 2027-01-20 100 0",
    "2026-09-07 100 30, 2026-10-17 100 100, 2026-09-08 0 0, 2026-10-01 100 0",
    "2026-09-07 100 30, 2027-01-07 100 5, 2027-06-07 100 5, 2026-09-08 60 0",
    "2026-09-07 100 30, 1970-01-01 70 10, 2000-01-01 100 10, 2026-09-07 50 0, 2026-10-01 100 0",
    "2026-08-07 100 10, 2026-09-07 100 30, 2026-08-09 60 5, 2026-09-08 65 0",
    "2027-01-07 100 100, 2026-09-07 0 0, 2026-10-01 100 0",
  ];
  for (const story of stories) {
    using folder = scratch();
    using state = new EnrichState(folder.path);
    for (const [day, left, spent] of story.split(", ").map((step) => step.split(" "))) {
      const limiter = new UsageLimiter(state, "ipinfo", { perDay: 0, perMonth: 100 }, jumpingClock(Date.parse(day)));
      assert.equal(limiter.budgetLeft, Number(left), `${day} in ${story}`);
      if (spent !== "0") await limiter.spend(Number(spent), never);
    }
  }
});

Deno.test("the first state format keeps its month's count", () => {
  using folder = scratch();
  {
    using file = new SqliteFile(folder.at("enrich.sqlite"));
    file.exec(`${commonSql}${formatOne} PRAGMA user_version = 1`);
    file.run("INSERT INTO spending VALUES ('ipinfo', ?, '2026-09', 30)", NOW);
  }
  using state = new EnrichState(folder.path);
  assert.equal(new UsageLimiter(state, "ipinfo", { perDay: 0, perMonth: 100 }, jumpingClock()).budgetLeft, 70);
});

for (const engine of ENGINES) {
  Deno.test(`the documented DELETE removes failed and empty rows, and no others (${engine})`, async () => {
    await using rig = await enrichRig(engine);
    [WRONG_IP, { ip: "11.0.0.1" }, { bogon: true }].forEach((entry, at) => rig.service.entries.set(ips(3)[at], entry));
    await rig.run({ ipsFile: rig.file(ips(4)) });
    assert.deepEqual(await rig.saved(), ips(4));
    await rig.store.sql(
      /^DELETE[^;]*/m.exec(Deno.readTextFileSync(new URL("../../docs/enrich.md", import.meta.url)))[0],
    );
    assert.deepEqual(await rig.saved(), ips(2, 2));
  });
}
