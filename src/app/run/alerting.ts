/** Watches the nodes, the coins and the jobs, and delivers the events. A fault in one of those stops none of the others. */
import { join } from "node:path";
import { AlertState } from "../../alerts/alert_state.ts";
import { keyOf, observeCoins } from "../../alerts/coin_events.ts";
import { Conditions } from "../../alerts/conditions.ts";
import { observeJobs } from "../../alerts/job_events.ts";
import { observeNode } from "../../alerts/node_events.ts";
import { commandReceiver, type Receiver, urlReceiver } from "../../alerts/receivers.ts";
import { lineProblem, readWatchFile, type Watch } from "../../alerts/watch_file.ts";
import { systemClock } from "../../base/clock.ts";
import { messageOf, StoreUnavailableError, UsageError } from "../../base/errors.ts";
import { millisecondsIn } from "../../base/options.ts";
import { silentReporter } from "../../base/reporter.ts";
import { backoffMs, repeatUntilStopped } from "../../base/retry.ts";
import { allOnceSettled } from "../../base/settled.ts";
import type { NodeVerdict } from "../../census/watched_nodes.ts";
import { readStatus } from "../../ops/status.ts";
import { tipOf } from "../../queries/index/reader.ts";
import { CRAWL_OPTIONS } from "../options/crawl_options.ts";
import { type Box, jobValues, throughProxy } from "./box.ts";
import { runInChild } from "./child.ts";
import type { Supervision } from "./keep_going.ts";
import { CHAIN_METHODS } from "./node_rules.ts";

const POLL_MS = { outbox: 250, coins: 1000, file: 2000, jobs: 10_000, nodes: 60_000 };
const RETRY_MS = { first: 1000, max: 60_000 };

class Alerting {
  readonly #box: Box;
  readonly #supervision: Supervision;
  readonly #state: AlertState;
  readonly #afterMs: number;
  readonly #conditions: Conditions;
  readonly #node: ReturnType<typeof throughProxy>;
  /** Maps each loop to what is wrong in it. */
  readonly #problems = new Map<string, readonly string[]>();
  /** Maps each address or wallet to the block at which it was last read, and to why it could not be. */
  readonly #readings = new Map<string, { hash: string; error?: UsageError }>();
  #watches: readonly Watch[] = [];

  constructor(box: Box, supervision: Supervision, state: AlertState) {
    this.#box = box;
    this.#supervision = supervision;
    this.#state = state;
    this.#afterMs = millisecondsIn(box.options.alertAfter);
    this.#conditions = new Conditions(state, this.#afterMs, systemClock);
    this.#node = throughProxy(box, CHAIN_METHODS);
  }

  run(receivers: readonly Receiver[]): Promise<void> {
    // A fault must be seen twice, so it is looked for at least twice in the time that an alert waits.
    const often = (pollMs: number): number => Math.min(pollMs, this.#afterMs / 2);
    return allOnceSettled([
      this.#repeat("file", POLL_MS.file, () => this.#readFile()),
      this.#repeat("coins", POLL_MS.coins, () => this.#checkCoins()),
      this.#repeat("nodes", often(POLL_MS.nodes), () => this.#checkNodes()),
      this.#repeat("jobs", often(POLL_MS.jobs), () => this.#checkJobs()),
      ...receivers.map((receiver) => this.#repeat(receiver.name, POLL_MS.outbox, () => this.#deliver(receiver))),
    ]);
  }

  /** `round` gives the problems that it went past. */
  #repeat(name: string, everyMs: number, round: () => readonly string[] | Promise<readonly string[]>): Promise<void> {
    let failures = 0;
    const pauseAfter = (error: unknown): number => {
      this.#setProblems(name, [messageOf(error)]);
      failures++;
      return Math.max(everyMs, backoffMs(failures, RETRY_MS.first, RETRY_MS.max));
    };
    return repeatUntilStopped(async () => {
      this.#setProblems(name, await round());
      failures = 0;
      return everyMs;
    }, { clock: systemClock, signal: this.#supervision.signal, reporter: silentReporter, pauseAfter });
  }

  #setProblems(name: string, found: readonly string[]): void {
    const { reporter, redact, state } = this.#supervision;
    const problems = found.map(redact);
    for (const text of problems) if (!this.#problems.get(name)?.includes(text)) reporter.note(`alerts: ${text}`);
    this.#problems.set(name, problems);
    const [text] = [...this.#problems.values()].flat();
    const reason = `watching the jobs${this.#watches.length === 0 ? "" : `, and ${this.#watches.length} in the file`}`;
    state.save("alerts", {
      state: "running",
      reason,
      problem: text === undefined ? undefined : { text, publicText: "" },
    });
  }

  /** If the file cannot be read, the list that was last read stands. */
  #readFile(): readonly string[] {
    const { options, location } = this.#box;
    if (options.watch === undefined) return [];
    const { watches, problems } = readWatchFile(options.watch, location.network);
    this.#watches = watches;
    return problems;
  }

  async #checkCoins(): Promise<string[]> {
    const { results } = this.#box;
    const watches = this.#watches.filter(({ kind }) => kind !== "node");
    if (watches.length === 0) return [];
    // The start is saved before there is an index, so that what happens during the build is reported after it.
    const { height, wait } = this.#box.node();
    for (const watch of wait === undefined ? watches : []) this.#state.startHeight(keyOf(watch), height);
    const tip = await tipOf(results.index);
    if (tip === undefined) {
      const { state, reason } = this.#supervision.state.record("index");
      return state === "off" ? [`Addresses and wallets need an index, and ${reason}`] : [];
    }
    const { hash } = tip;
    let failure: Error | undefined;
    for (const watch of watches.filter(({ text }) => this.#readings.get(text)?.hash !== hash)) {
      try {
        if (await observeCoins(results, this.#state, watch)) this.#readings.set(watch.text, { hash });
      } catch (error) {
        if (error instanceof StoreUnavailableError) throw error;
        if (error instanceof UsageError) this.#readings.set(watch.text, { hash, error });
        // The other watches are still read, and this one is tried again.
        else failure ??= new Error(lineProblem(watch.line, error));
      }
    }
    if (failure !== undefined) throw failure;
    return watches.flatMap(({ text, line }) => {
      const error = this.#readings.get(text)?.error;
      return error === undefined ? [] : lineProblem(line, error);
    });
  }

  async #checkNodes(): Promise<string[]> {
    const box = this.#box;
    const watches = this.#watches.filter(({ kind }) => kind === "node");
    if (watches.length === 0 || box.isNetworkGuessed) return [];
    const noNode = box.options.noNode || box.node().address === undefined;
    const options = {
      ...jobValues(CRAWL_OPTIONS, box, { ...this.#node, noNode }),
      nodes: watches.map(({ text }) => text),
    };
    let verdicts: NodeVerdict[] = [];
    await runInChild({ name: "watch", options, access: box.access }, {
      ...this.#supervision,
      onNote: (message) => this.#supervision.reporter.note(`alerts: ${message}`),
      onSummary(summary): void {
        verdicts = (summary as { verdicts: NodeVerdict[] }).verdicts;
      },
    });
    return watches.flatMap((watch, position) => {
      const verdict = verdicts[position]!;
      observeNode(this.#conditions, watch, verdict);
      if (verdict.isMisnamed) return lineProblem(watch.line, verdict.reason);
      if (verdict.status !== "unknown") return [];
      return `This box may be cut off, so it cannot tell whether the node on line ${watch.line} is up: ${verdict.reason}`;
    });
  }

  async #checkJobs(): Promise<string[]> {
    const { results, location } = this.#box;
    const { status } = await readStatus(results, { folders: location, isLenient: true });
    observeJobs(this.#conditions, status, this.#supervision.redact);
    return [];
  }

  /** Each receiver gets the events in order, so one that it refuses holds back the rest. */
  async #deliver(receiver: Receiver): Promise<string[]> {
    while (true) {
      const oldest = this.#state.oldestEvent(receiver.name);
      if (oldest === undefined) return [];
      await receiver.deliver(oldest.event, this.#supervision.signal);
      this.#state.removeEvent(oldest.position);
      this.#supervision.reporter.note(`alerts: sent to ${receiver.name}: ${JSON.parse(oldest.event).text}`);
    }
  }
}

export function receiversOf({ notify, notifyCommand }: Box["options"]): Receiver[] {
  return [
    ...notify === undefined ? [] : [urlReceiver(notify)],
    ...notifyCommand === undefined ? [] : [commandReceiver(notifyCommand)],
  ];
}

export async function keepAlerting(box: Box, supervision: Supervision, receivers: readonly Receiver[]): Promise<void> {
  const { dataFolder, network } = box.location;
  // The state tells what is watched, so it is kept out of the folder that the crawler and the server may read.
  const folder = join(dataFolder, "alerts", network.id);
  Deno.mkdirSync(folder, { recursive: true, mode: 0o700 });
  using state = new AlertState(folder, network.id, receivers.map(({ name }) => name));
  await new Alerting(box, supervision, state).run(receivers);
}
