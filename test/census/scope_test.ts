import assert from "node:assert/strict";
import { nodeHistory, roster } from "../../mod.ts";
import { failed } from "../../src/census/net/outcome.ts";
import { scopeOf } from "../../src/queries/record/scope.ts";
import { core, publishRounds, UNTESTED } from "../support/past.ts";
import { at } from "../support/peers.ts";
import { serving } from "../support/site.ts";
import { emptyStore } from "../support/stores.ts";

const ALL = { networks: "ipv4 ipv6", only_ranges: "", excluded_ranges: "", v2_only: false, addr_max_age_days: null };
const scope = (more) => scopeOf({ ...ALL, ...more });

Deno.test("a scope is wider than any that it holds", () => {
  const widestFirst = [
    { networks: "ipv4 ipv6 onion" },
    {},
    { addr_max_age_days: 30 },
    { addr_max_age_days: 10 },
    { v2_only: true },
    { excluded_ranges: "2a01::1" },
    { excluded_ranges: "11.0.0.1 2a01::1" },
    { networks: "ipv4" },
    { only_ranges: "11.0.0.0/8" },
    { only_ranges: "11.0.0.0/8", excluded_ranges: "11.1.0.0/16" },
    { only_ranges: "11.0.0.0/8", excluded_ranges: "10.0.0.0/7" },
  ].map((more) => scope(more).width);
  assert.ok(widestFirst.slice(1).every((width, index) => width < widestFirst[index]));
  const overlapping = { only_ranges: "11.0.0.0/8 11.2.0.0/16", excluded_ranges: "11.1.0.0/16 11.1.2.0/24 12.0.0.0/8" };
  assert.equal(scope(overlapping).width, widestFirst.at(-2));
  // The last is 11.1.0.1, wrapped in 6to4.
  const hosts = ["11.0.0.1", "11.1.0.1", "2a01::1", "2002:b01:1::1"];
  assert.deepEqual(hosts.map((host) => scope({ excluded_ranges: "11.1.0.0/16" }).includes(at(host))), [
    true,
    false,
    true,
    false,
  ]);
});

Deno.test("a node that a run over v2 alone does not count is not down, and every count of that run is partial", async () => {
  await using store = await emptyStore("sqlite");
  const places = { db: store.db, dataDir: store.dataDir, network: "regtest" };
  await publishRounds(store, {
    "2026-03-01T23:00": { a: core(30), b: core(25) },
    "2026-03-02T00:00": { a: core(30), b: failed("V1Only") },
  });
  const { status, uptime } = await nodeHistory("12.0.0.1:8333", { ...places, from: "2026-03", to: "2026-03" });
  assert.deepEqual([status, uptime.period.share, (await roster(places)).complete], ["not tested", 1, false]);
  await using site = await serving(store.flags);
  const { completeSweep, history } = (await site.get("/nodes")).json;
  assert.deepEqual([completeSweep, history], [false, [{ d: "2026-03-01", reachable: 2 }]]);
  assert.equal((await site.get("/api/v1/snapshots/latest/")).json.total_nodes, 2);
  assert.match((await site.get("/")).text, /partial count: the run.{1,6}s scope left out 1 nodes/);
  assert.match((await site.get("/metrics")).text, /census_complete 0/);
});

Deno.test("a day that has no complete run of its widest scope stays partial under --keep-days", async () => {
  await using store = await emptyStore("sqlite");
  const narrow = { a: core(30) };
  const rounds = { "2026-03-01T00:00": { ...narrow, o: UNTESTED }, "2026-03-01T01:00": narrow };
  await publishRounds(store, { ...rounds, "2026-05-01T00:00": narrow, "2026-05-02T00:00": narrow }, { keepDays: 31 });
  await using site = await serving(store.flags);
  assert.deepEqual((await site.get("/nodes")).json.history.map(({ d }) => d), ["2026-05-01", "2026-05-02"]);
});
