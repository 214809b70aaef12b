/** Random pasts, against a plain model of who was up when. Every view must give the model's answer. */
import assert from "node:assert/strict";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { CrawlState } from "../../src/census/crawl_state.ts";
import { isDue } from "../../src/census/history/backoff.ts";
import { finishRepair, markForRepair } from "../../src/census/record/repair.ts";
import { CensusStore } from "../../src/census/record/store.ts";
import { Geo } from "../../src/geo/geo.ts";
import { readNode } from "../../src/queries/nodes/node.ts";
import { readPastRoster } from "../../src/queries/nodes/past_roster.ts";
import { findNodes } from "../../src/queries/nodes/roster.ts";
import { parseMoment } from "../../src/queries/moments.ts";
import { Published } from "../../src/queries/published.ts";
import { locatorOf } from "../../src/queries/roster_places.ts";
import { readSeries } from "../../src/queries/series/series.ts";
import { openStoreReader } from "../../src/queries/store_reader.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { openEngine } from "../../src/store/open.ts";
import { NODES_HISTORY } from "../../src/tables/census.ts";
import { NODES_DAY_TOTALS, NODES_DAYS, NODES_SPANS } from "../../src/tables/census_past.ts";
import { answered, censusOf, publishRound } from "../../tasks/support/census_rounds.ts";
import { CensusModel, DAY, HOUR, KINDS, MINUTE, NODES, placeOf, SCOPES } from "../support/census_model.ts";
import { DOWN, UNTESTED } from "../support/past.ts";
import { serving } from "../support/site.ts";
import { emptyStore, fullTestEachStore, targetOf } from "../support/stores.ts";

const [GEO, NO_GEO] = [new Geo([{ path: "", lookup: placeOf }]), new Geo([])];
const FILTERS = [
  {},
  { network: "onion" },
  { client: "Knots" },
  { client_version: "Core 30", country: "DE" },
  { release: "Knots 29.2", asn: "AS2" },
  { tag: "BIP110" },
  { storage: "archival", service: "0" },
];
const KEEP_DAYS = 31;
const iso = (ms) => new Date(ms).toISOString();
const sum = (items) => items.reduce((total, { nodes }) => total + nodes, 0);

/** A store that two boxes crawl into, and the model beside it. */
class Story {
  model = new CensusModel();
  nowMs = Date.UTC(2025, 0);
  hasGeo = false;
  /** The first time whose runs are all kept. */
  keptFromMs = 0;
  truth = new Map(NODES.map((node) => [node, KINDS[0]]));
  resources = new AsyncDisposableStack();

  static async start(store, seed) {
    const story = new Story(), use = (resource) => story.resources.use(resource);
    story.random = new SeededRandom(seed);
    story.keepDays = seed % 2 === 0 ? KEEP_DAYS : undefined;
    story.states = ["one", "two"].map((name) => use(new CrawlState(store.folder.at(name))));
    story.engine = use(openEngine(targetOf(store.db), "regtest"));
    story.census = await CensusStore.open(story.engine);
    story.reader = use(openStoreReader(targetOf(store.db), "regtest"));
    return story;
  }

  [Symbol.asyncDispose]() {
    return this.resources.disposeAsync();
  }

  get published() {
    return new Published(this.reader, { version: () => "", open: () => Promise.resolve(this.hasGeo ? GEO : NO_GEO) });
  }

  /** As the crawl does, it skips a node that has long been down. An outage hits only those that are due in every run. */
  async crawl(atMs, { scope, complete }) {
    const { random, model } = this, found = new Map(), results = [];
    const known = new Map((await this.census.knownNodes()).map((node) => [node.host, node]));
    for (const node of NODES.filter(scope.has)) {
      const last = model.resultsOf(node), truth = this.truth.get(node);
      const isAlwaysDue = last.at(-1)?.up !== false || atMs - last.findLast(({ up }) => up).run.atMs < DAY;
      if (known.has(node.host) && !isDue(known.get(node.host), atMs - 10_000)) found.set(node, "skipped");
      else if (!complete && node !== NODES[0] && isAlwaysDue && random.below(2) === 0) results.push([node, UNTESTED]);
      else {
        found.set(node, truth);
        results.push([node, truth === "down" ? DOWN : answered(atMs, truth.claims)]);
      }
    }
    const limits = { only: [], exclude: scope.exclude, transport: "auto" };
    const census = censusOf({ atMs, networks: scope.networks, limits, results, geo: this.hasGeo ? GEO : NO_GEO });
    const state = this.states[Number(random.below(5) === 0)];
    await publishRound({ state, store: this.census, force: true, candidatesMax: 100, keepDays: this.keepDays }, census);
    const standsUntilMs = Date.parse((await this.census.latestRun()).stands_until);
    assert.ok(standsUntilMs >= atMs + HOUR && standsUntilMs <= atMs + 36 * HOUR);
    return { atMs, standsUntilMs, scope, found, complete: census.summary.complete, placed: this.hasGeo };
  }

  async step(intervalMs, usualScope) {
    const { random, model } = this;
    for (const [index, node] of NODES.entries()) {
      if (index > 0 && random.below(2 + 3 * index) === 0) this.truth.set(node, random.pick([...KINDS, "down", "down"]));
    }
    const plan = () => ({
      scope: random.below(4) === 0 ? random.pick(SCOPES) : usualScope,
      complete: random.below(5) > 0,
    });
    this.nowMs += intervalMs;
    // The run after it withdraws this one.
    const isAfterMisdated = model.runs.length > 0 && random.below(12) === 0;
    if (isAfterMisdated) await this.crawl(this.nowMs + random.pick([2 * HOUR, 400 * DAY]), plan());
    if (this.keepDays && model.runs.length > 0) {
      this.keptFromMs = (Math.floor(model.runs.at(-1).atMs / DAY) - KEEP_DAYS) * DAY;
    }
    model.runs.push(await this.crawl(this.nowMs, plan()));
  }

  /** Readers place the last run at once. The next job places every run whose roster is kept. */
  async addGeo() {
    this.hasGeo = true;
    this.model.runs.at(-1).placed = true;
    await checkDays(this, this.model.days.slice(-1));
    await checkNodes(this);
    const kept = new Set((await this.published.dayRuns()).flatMap(({ day, run }) => run.has_spans ? day : []));
    await this.census.placeNodes(locatorOf(GEO, this.reader.tables));
    for (const run of this.model.runs) run.placed = kept.has(iso(run.atMs).slice(0, 10));
  }
}

async function checkNodes({ model, published, engine, nowMs }) {
  const rows = await engine.latest.select(NODES_HISTORY);
  assert.deepEqual(rows.map(({ host }) => host).sort(), model.known.map(({ host }) => host).sort());
  for (const node of model.known) {
    const [row, shown] = [rows.find(({ host }) => host === node.host), await readNode(published, node, {}, nowMs)];
    const status = model.statusOf(node), ofThisRun = { "up": 1, "down": 0, "not tested": null }[status];
    assert.equal(shown.status, status);
    for (const [name, hours] of Object.entries({ "2h": 2, "8h": 8, "1d": 24, "7d": 168, "30d": 720 })) {
      const uptime = model.uptimeOf(node, nowMs - hours * HOUR, nowMs);
      assert.equal(row[`uptime_${name}`], uptime.share ?? ofThisRun, `${node.host} ${name}`);
      if (hours >= 24) assert.deepEqual(shown.uptime[name], uptime);
    }
    assert.equal(row.tests_30d, model.resultsOf(node).filter(({ run }) => run.atMs > nowMs - 30 * DAY).length);
    if (model.runs.at(-1).placed) assert.equal(shown.node.country, placeOf(node).country ?? null);
  }
  const missing = await findNodes(published, { status: "missing", limit: 100 });
  const down = model.known.filter((node) => !model.resultsOf(node).at(-1).up);
  assert.deepEqual(missing.nodes.map(({ host }) => host).sort(), down.map(({ host }) => host).sort());
}

async function checkDays({ model, published, keptFromMs, nowMs }, days) {
  const charted = new Map((await published.dayRuns()).map((each) => [each.day, each]));
  for (const filter of FILTERS) {
    const where = Object.entries(filter).map((pair) => pair.join("=")).join(",") || undefined;
    const { items } = await readSeries(published, { name: "nodes_days", step: "day", from: days[0].day, where });
    for (const { day, run, complete } of days) {
      const [expected, own] = [model.rosterOf(run, filter), items.filter((item) => item.day === day)];
      assert.equal(sum(own), expected.length, `${day} ${where}`);
      for (const item of own) assert.deepEqual([item.complete, item.total], [complete, model.rosterOf(run).length]);
      assert.deepEqual([charted.get(day).run.finished_at, charted.get(day).complete], [iso(run.atMs), complete]);
      if (Date.parse(day) < keptFromMs) continue;
      const page = await findNodes(published, {
        ...filter,
        peerNetwork: filter.network,
        version: filter.client_version,
        at: day,
      });
      assert.deepEqual([page.nodes.map(({ host }) => host), page.complete], [
        expected.map(({ host }) => host).sort(),
        complete,
      ]);
    }
  }
  for (const { day } of days.filter(({ day }) => Date.parse(day) >= keptFromMs)) {
    for (const node of model.known.slice(-2)) {
      const { uptime } = await readNode(published, node, { from: day, to: day }, nowMs + DAY);
      assert.deepEqual(
        uptime.period,
        model.uptimeOf(node, Date.parse(day), Date.parse(day) + DAY),
        `${day} ${node.host}`,
      );
    }
  }
}

async function checkRuns({ model, published, keptFromMs, engine }) {
  for (const run of model.runs.filter(({ atMs }) => atMs >= keptFromMs)) {
    const { roster } = await readPastRoster(published, parseMoment(iso(run.atMs)));
    assert.deepEqual(roster.map(({ host }) => host), model.rosterOf(run).map(({ host }) => host).sort());
  }
  // However the scopes changed, a node that never did has one span.
  const spans = await engine.latest.select(NODES_SPANS, { where: [["host", "=", NODES[0].host]] });
  assert.equal(spans.length, 1);
}

async function checkRollUpsRebuild({ engine }) {
  const read = () =>
    Promise.all([NODES_DAYS, NODES_DAY_TOTALS, NODES_SPANS].map((table) => engine.latest.select(table)));
  const before = await read();
  await engine.write("crawl", async (writer) => {
    await markForRepair(writer, "1970-01-01");
    await finishRepair(writer);
  });
  assert.deepEqual(await read(), before);
}

async function tell(story, steps) {
  const { random } = story, geoStep = random.below(steps);
  let intervalMs, scope;
  for (let step = 0; step < steps; step++) {
    if (step % 8 === 0) {
      [intervalMs, scope] = [random.pick([5 * MINUTE, HOUR, 7 * HOUR, DAY, 4 * DAY]), random.pick(SCOPES)];
    }
    await story.step(random.below(15) === 0 ? random.pick([9 * HOUR, 3 * DAY, 27 * DAY]) : intervalMs, scope);
    if (step === geoStep) await story.addGeo();
    if (step % 10 === 9) await checkNodes(story);
  }
  await checkDays(story, story.model.days);
  await checkRuns(story);
  await checkRollUpsRebuild(story);
}

Deno.test("every view agrees with the model, whatever the schedule, scopes, outages and clocks", async () => {
  const [first, count] = (Deno.env.get("RECORD_SEEDS") ?? "111,4").split(",").map(Number);
  for (let seed = first; seed < first + count; seed++) {
    await using store = await emptyStore("sqlite");
    await using story = await Story.start(store, seed);
    await tell(story, 60).catch((cause) => Promise.reject(new Error(`RECORD_SEEDS=${seed},1`, { cause })));
  }
});

fullTestEachStore("the feeds and the pages agree with the model too", async (store) => {
  await using story = await Story.start(store, 12);
  await tell(story, 20);
  await using site = await serving(store.flags);
  const { model, keptFromMs } = story;
  const clearnet = (run) => model.rosterOf(run).filter(({ network }) => network !== "onion").length;
  assert.deepEqual(
    (await site.get("/nodes")).json.history,
    model.days.filter(({ complete }) => complete).map(({ day, run }) => ({ d: day, reachable: clearnet(run) })),
  );
  for (const { day, run, complete } of model.days.filter(({ day }) => Date.parse(day) >= keptFromMs)) {
    const { text } = await site.get(`/network/nodes?at=${day}&country=DE`);
    assert.equal(text.match(/href="[^"]*\/node\//g)?.length ?? 0, model.rosterOf(run, { country: "DE" }).length);
    assert.equal(/This (is|was) a partial/.test(text), !complete);
    if (!complete) continue;
    const snapshot = (await site.get(`/api/v1/snapshots/${run.atMs / 1000}/`)).json;
    assert.deepEqual(Object.keys(snapshot.nodes).sort(), model.rosterOf(run).map(formatEndpoint).sort());
  }
});
