/**
 * A made-up census of mainnet's size, run every five minutes: 5% of its nodes come and go hourly, and the others change
 * weekly. Its past is written straight into the tables, since publishing a year of rounds would take days.
 */
import { type Endpoint, onionText } from "../../src/bitcoin/p2p/endpoint.ts";
import { CrawlState } from "../../src/census/crawl_state.ts";
import { failed } from "../../src/census/net/outcome.ts";
import type { PublishTarget } from "../../src/census/publish.ts";
import { spanOf } from "../../src/census/record/run_changes.ts";
import { dayChangesOf } from "../../src/census/record/days.ts";
import { recordScope, rowsOfRun } from "../../src/census/record/new_run.ts";
import { runKeyOf } from "../../src/census/record/runs.ts";
import { CensusStore } from "../../src/census/record/store.ts";
import { type Census, nodeRow } from "../../src/census/summary/summary.ts";
import { Geo } from "../../src/geo/geo.ts";
import { readScopes } from "../../src/queries/record/scope.ts";
import { closedAt } from "../../src/queries/record/spans.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import type { Engine } from "../../src/store/engine.ts";
import { openEngine } from "../../src/store/open.ts";
import type { Writer } from "../../src/store/view.ts";
import { type NodeRow, NODES_CENSUS, NODES_NETWORKS } from "../../src/tables/census.ts";
import { NODES_SPANS, type SpanRow } from "../../src/tables/census_past.ts";
import { answered, censusOf } from "../support/census_rounds.ts";
import { targetOf } from "../support/store_target.ts";

const ROUND_MS = 300_000;
const ROUNDS = { hour: 12, day: 288, week: 2016 };
const SPANS_PER_WRITE = 100_000;
const COUNTRIES = "US DE FR CA FI NL GB CH SG AU RU JP KR ES BR SE HK IT CZ CN IE PL IN ZA NO AR MX TH NZ TR".split(
  " ",
);
const NETWORKS = ["onion", "onion", "onion", "onion", "onion", "ipv4", "ipv4", "ipv6"] as const;

interface Node extends Endpoint {
  /** It changes after this many rounds, and is `phase` rounds into the first such stretch at round 0. */
  readonly period: number;
  readonly phase: number;
  readonly services: string;
  /** It takes turns with them. Undefined means that it is down. */
  readonly agents: readonly [string, string | undefined];
}

export class LargeCensus implements AsyncDisposable {
  readonly nodes: readonly Node[];
  /** How many rounds the past has. */
  readonly rounds: number;
  readonly #startMs: number;
  readonly #geo: Geo;
  readonly #engine: Engine;
  readonly #state: CrawlState;

  constructor(db: string, folder: string, { nodes, days }: { nodes: number; days: number }) {
    const random = new SeededRandom(1), skewed = (count: number): number => Math.floor(count * random.fraction() ** 3);
    const agent = (): string =>
      `/Satoshi:${30 - skewed(9)}.${skewed(3)}.0/${random.below(6) === 0 ? "Knots:20251110/" : ""}`;
    this.nodes = Array.from({ length: nodes }, (_, id): Node => {
      const [network, flaps] = [random.pick(NETWORKS), id % 20 === 0];
      const hosts = {
        onion: () => onionText(random.bytes(32)),
        ipv4: () => `10.${id & 255}.${id >> 8 & 255}.${1 + (id >> 16)}`,
        ipv6: () => `2001:db8:${(1 + (id >> 4)).toString(16)}::${(1 + id % 16).toString(16)}`,
      };
      const [period, first] = [flaps ? ROUNDS.hour : ROUNDS.week, agent()];
      return {
        network,
        host: hosts[network](),
        port: 8333,
        period,
        phase: random.below(2 * period),
        services: String([0xc09, 0xc08, 0x409, 0xc49, 0x40d][skewed(5)]),
        agents: [first, flaps ? undefined : first.replace(".0/", ".1/")],
      };
    });
    const places = new Map(this.nodes.map(({ host }) => {
      const operator = skewed(1200), country = COUNTRIES[skewed(COUNTRIES.length)];
      return [host, { country, asn: 64_512 + operator, asName: `Simulated ISP ${operator + 1}` }];
    }));
    this.#geo = new Geo([{ path: "", lookup: ({ host }) => places.get(host)! }]);
    this.rounds = days * ROUNDS.day;
    this.#startMs = Date.now() - (this.rounds + ROUNDS.hour) * ROUND_MS;
    this.#engine = openEngine(targetOf(db), "regtest");
    this.#state = new CrawlState(folder);
  }

  timeOf(round: number): string {
    return new Date(this.#startMs + round * ROUND_MS).toISOString();
  }

  censusAt(round: number): Census {
    const atMs = Date.parse(this.timeOf(round));
    const results = this.nodes.map((node) => {
      const userAgent = agentAt(node, round), { services } = node;
      return [
        node,
        userAgent ? answered(atMs, { userAgent, services, chain: "same" }) : failed("ConnectTimeout"),
      ] as const;
    });
    return censusOf({ atMs, networks: ["ipv4", "ipv6", "onion"], results, geo: this.#geo });
  }

  /** Resolves to where the rounds from `rounds` on can be published. Before the last `spanDays`, only the first node has spans. */
  async writePast({ spanDays = Infinity } = {}): Promise<PublishTarget> {
    const store = await CensusStore.open(this.#engine);
    const write = (work: (writer: Writer) => Promise<void>): Promise<void> => this.#engine.write("crawl", work);
    const spans = this.#spans(Math.max(0, this.rounds - spanDays * ROUNDS.day));
    for (let some: SpanRow[]; (some = [...stoppingAt(spans, SPANS_PER_WRITE)]).length > 0;) {
      await write((writer) => writer.upsert(NODES_SPANS, some));
    }
    // The nodes repeat themselves every two weeks.
    const [daily, counts] = [new Map<number, Census>(), new Map<number, number>()];
    for (let first = 0; first < this.rounds; first += ROUNDS.day) {
      const last = first + ROUNDS.day - 1;
      const census = daily.getOrInsertComputed(last % (2 * ROUNDS.week), () => this.censusAt(last));
      await write(async (writer) => {
        const scope_id = await recordScope(writer, census);
        const runs = Array.from({ length: ROUNDS.day }, (_, index) => {
          const [finished_at, stands_until] = [this.timeOf(first + index), this.timeOf(first + index + ROUNDS.hour)];
          const reachable = counts.getOrInsertComputed(
            (first + index) % (2 * ROUNDS.week),
            (round) => this.nodes.reduce((sum, node) => sum + Number(agentAt(node, round) !== undefined), 0),
          );
          const own = { run_id: crypto.randomUUID(), started_at: finished_at, finished_at, reachable };
          return rowsOfRun({ ...census.summary, ...own }, { has_spans: true, stands_until, scope_id, left_out: 0 });
        });
        const { run } = runs.at(-1)!;
        const earlier = runs.slice(0, -1);
        await writer.amendRuns(NODES_NETWORKS, runs.flatMap(({ networks }) => networks), runKeyOf);
        await writer.amendRuns(NODES_CENSUS, earlier.map(({ run }) => run), runKeyOf);
        const changes = await dayChangesOf(writer, run, { roster: census.roster, scopes: await readScopes(writer) });
        await writer.publishRun(runKeyOf(run), [[NODES_CENSUS, [run]]], changes);
      });
    }
    return { state: this.#state, store, force: false, candidatesMax: 250_000 };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#state[Symbol.dispose]();
    await this.#engine[Symbol.asyncDispose]();
  }

  /** In the order in which a crawl would write them. */
  *#spans(allFrom: number): Generator<SpanRow> {
    const turns = this.nodes.map((node) => {
      const rowOf = (userAgent: string | undefined): NodeRow | undefined =>
        userAgent === undefined
          ? undefined
          : nodeRow(node, answered(0, { userAgent, services: node.services, chain: "same" }), this.#geo);
      return { node, rows: new Map(node.agents.map((userAgent) => [userAgent, rowOf(userAgent)])) };
    });
    const due = new Map([[0, turns.slice(0, 1)]]);
    due.getOrInsert(allFrom, []).push(...turns.slice(1));
    for (let first = 0; first < this.rounds; due.delete(first++)) {
      for (const turn of due.get(first) ?? []) {
        const { node, rows } = turn, next = first + node.period - (first + node.phase) % node.period;
        const row = rows.get(agentAt(node, first)), span = row && spanOf(row, this.timeOf(first));
        if (span) yield next < this.rounds ? closedAt(span, this.timeOf(next - 1)) : span;
        due.getOrInsert(next, []).push(turn);
      }
    }
  }
}

function agentAt({ agents, period, phase }: Node, round: number): string | undefined {
  return agents[Math.floor((round + phase) / period) % 2];
}

/** Unlike `take`, it leaves the iterator open. */
function stoppingAt<Item>(items: Iterator<Item>, count: number): Iterable<Item> {
  return Iterator.from({ next: () => items.next() }).take(count);
}
