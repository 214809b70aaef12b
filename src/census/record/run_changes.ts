/**
 * A span is a period in which a node stayed up and unchanged. It ends only when a run finds the node down or changed,
 * or when the node has not answered for 30 days.
 */
import { isoTime } from "../../base/days.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import { closedAt } from "../../queries/record/spans.ts";
import {
  type RecordedRun,
  REMEMBERED_MS,
  resultsOf,
  type Schedule,
  scheduleFinder,
} from "../../queries/record/timeline.ts";
import type { RowChange } from "../../store/view.ts";
import type { NodeRow } from "../../tables/census.ts";
import { SPAN_CONSTANT_COLUMNS, type SpanRow, type UntestedRow } from "../../tables/census_past.ts";
import { isDue } from "../history/backoff.ts";
import type { FailureReason } from "../net/outcome.ts";
import { emptyRecord, type KnownNode, type RecentPast } from "./recent.ts";

/** Under `--transport v2` these nodes answered over v1. The run does not count them, and they are not down. */
const ANSWERED_OVER_V1: readonly (FailureReason | undefined)[] = ["V1Only", "V2ClaimFalse"];

export interface FinishedRun extends RecordedRun {
  readonly startedMs: number;
  readonly roster: readonly NodeRow[];
  /** The map is keyed by address, and covers at least the known nodes. */
  readonly failures: ReadonlyMap<string, FailureReason>;
}

export interface Turnover {
  joined: number;
  left: number;
}

export function spanOf(row: NodeRow, first_seen: string): SpanRow {
  const span: Record<string, unknown> = { host: row.host, port: row.port, first_seen, last_seen: null };
  for (const name of SPAN_CONSTANT_COLUMNS) span[name] = row[name];
  span.length_class = null;
  span.inferred = false;
  return span as SpanRow;
}

/** Computes the rows that one new run adds or changes, and updates `past.records` in place. */
export class RunChanges {
  readonly spans: RowChange<SpanRow>[] = [];
  readonly untested: RowChange<UntestedRow>[] = [];
  /** These nodes are known after the run. The map is keyed by address. */
  readonly known = new Map<string, KnownNode>();
  /** The records of these addresses have changed. */
  readonly changed = new Set<string>();
  /**
   * Turnover is counted only on networks that an earlier run reached. On any other, all nodes would appear to have
   * joined.
   */
  readonly turnover = new Map<string, Turnover>();
  /** The run could not count these nodes, but an earlier result that is still valid says that they are up. */
  readonly leftOut: KnownNode[] = [];

  readonly #past: RecentPast;
  readonly #run: FinishedRun;
  readonly #finishedAt: string;
  readonly #earlierRunsOf: (node: Pick<NodeRow, "network" | "host">) => Schedule;

  constructor(past: RecentPast, run: FinishedRun) {
    this.#past = past;
    this.#run = run;
    this.#finishedAt = isoTime(run.finishedMs);
    this.#earlierRunsOf = scheduleFinder(past.runs);
    for (const { network } of past.known.values()) this.turnover.getOrInsert(network, { joined: 0, left: 0 });
    for (const row of run.roster) this.#recordAnswer(formatEndpoint(row), row);
    for (const [address, node] of past.known) if (!this.known.has(address)) this.#recordNoAnswer(address, node);
  }

  #recordAnswer(address: string, row: NodeRow): void {
    const { host, port, network, user_agent, protocol_version, services, height, chain, seen_at } = row;
    const before = this.#past.known.get(address);
    this.known.set(address, {
      host,
      port,
      network,
      user_agent,
      protocol_version,
      services,
      height,
      chain,
      first_seen: before?.first_seen ?? seen_at,
      last_seen: seen_at,
      last_tested: seen_at,
      failure: null,
    });
    const span = this.#past.openSpans.get(address);
    if (span !== undefined && !span.inferred && SPAN_CONSTANT_COLUMNS.every((name) => span[name] === row[name])) return;
    if (span !== undefined) this.#closeSpan(address, span);
    // A node that a wider scope brings in has not joined the network.
    else if (before?.failure !== null && (before !== undefined || this.#wasInScope(row))) {
      this.#countTurnover(network, "joined");
    }
    this.spans.push({ after: spanOf(row, this.#finishedAt) });
    this.#past.records.getOrInsertComputed(address, emptyRecord).spans.push(this.#run.finishedMs, Infinity);
    this.changed.add(address);
  }

  #recordNoAnswer(address: string, node: KnownNode): void {
    const { finishedMs, startedMs, failures, scope } = this.#run;
    const span = this.#past.openSpans.get(address);
    const isV1Node = ANSWERED_OVER_V1.includes(failures.get(address));
    const failure = isV1Node ? undefined : failures.get(address);
    const lastAnswer = span && this.#lastAnswer(address, span);
    const lastSeenMs = lastAnswer?.finishedMs ?? this.#past.records.get(address)?.spans.at(-1);
    const isForgotten = finishedMs - (lastSeenMs ?? Date.parse(node.last_seen)) >= REMEMBERED_MS;
    if (span !== undefined && (failure !== undefined || isForgotten)) this.#closeSpan(address, span);
    if (failure !== undefined && node.failure === null) this.#countTurnover(node.network, "left");
    if (isForgotten) return;
    this.known.set(address, failure === undefined ? node : { ...node, failure, last_tested: this.#finishedAt });
    if (failure !== undefined) return;
    const inScope = scope.includes(node);
    if ((!inScope || isV1Node) && (lastAnswer?.standsUntilMs ?? 0) > finishedMs) this.leftOut.push(node);
    // A node that has long been down is skipped on purpose, and stays down until its next test.
    if (inScope && (isV1Node || isDue(node, startedMs))) this.#noteUntested(address, node);
  }

  #wasInScope(row: NodeRow): boolean {
    return this.#past.runs.length === 0 || this.#earlierRunsOf(row).finishesMs.length > 0;
  }

  #countTurnover(network: string, change: keyof Turnover): void {
    const turnover = this.turnover.get(network);
    if (turnover !== undefined) turnover[change]++;
  }

  /** Finds the last run that tested the node during its open span. */
  #lastAnswer(address: string, span: SpanRow): Omit<RecordedRun, "scope"> {
    const schedule = this.#earlierRunsOf(span);
    const firstMs = Date.parse(span.first_seen);
    const { untested } = this.#past.records.get(address)!;
    const last = resultsOf(schedule, { spans: [firstMs, Infinity], untested }).at(-1);
    if (last === undefined) return { finishedMs: firstMs, standsUntilMs: firstMs };
    return { finishedMs: schedule.finishesMs[last.end - 1]!, standsUntilMs: schedule.standsUntilMs[last.end - 1]! };
  }

  #closeSpan(address: string, span: SpanRow): void {
    const { finishedMs } = this.#lastAnswer(address, span);
    this.spans.push({ before: span, after: closedAt(span, isoTime(finishedMs)) });
    this.#past.records.get(address)!.spans.splice(-1, 1, finishedMs);
    this.changed.add(address);
  }

  #noteUntested(address: string, node: KnownNode): void {
    const untested = this.#past.records.get(address)?.untested;
    if (untested === undefined) return;
    const lastRow = (): UntestedRow => (
      { host: node.host, port: node.port, first_run: isoTime(untested.at(-2)!), last_run: isoTime(untested.at(-1)!) }
    );
    const extendsLastStretch = untested.length > 0 && untested.at(-1) === this.#earlierRunsOf(node).finishesMs.at(-1);
    const before = extendsLastStretch ? lastRow() : undefined;
    if (extendsLastStretch) untested.splice(-1, 1, this.#run.finishedMs);
    else untested.push(this.#run.finishedMs, this.#run.finishedMs);
    this.untested.push({ before, after: lastRow() });
    this.changed.add(address);
  }
}
