/** Keeps one job going: starts it when it is due, and again after a failure. */
import { systemClock } from "../../base/clock.ts";
import { FailedRunError, messageOf, type Problem, StoreUnavailableError } from "../../base/errors.ts";
import { backoffMs, repeatUntilStopped } from "../../base/retry.ts";
import { duration } from "../../base/text.ts";
import { NodeUnavailableError } from "../../node/errors.ts";
import { holderOf, type StateFolders } from "../../ops/activity.ts";
import type { JobRecord, RunState } from "../../ops/run_state.ts";
import type { JobContext } from "../context.ts";
import { runInChild, type Task } from "./child.ts";

const RECHECK_MS = { ended: 100, waiting: 500, scheduled: 5000 };
/** A run that went to its end and was refused has had its cost, so it is not repeated at once. */
const FIRST_RETRY_MS = { crashed: 1000, refused: 60_000 };
/** A job that resumes its work is taken to have recovered once it has run for this long. */
const RECOVERED_MS = 60_000;

export interface Explanation {
  /** Any visitor may see the reason, and only the operator sees the detail. */
  readonly reason?: string;
  readonly detail?: string;
  /** The operator has to act before the job can go on. */
  readonly isProblem?: boolean;
}

/** Says what a job should do now. */
export type Step =
  & Explanation
  & { readonly everyMs?: number }
  & (
    | { readonly state: "off" }
    | { readonly state: "waiting"; readonly nextRunMs?: number }
    | { readonly state: "running"; readonly task: Task }
  );

export interface JobRule {
  readonly name: string;
  /** The pause between attempts doubles up to this. */
  readonly retryMsMax: number;
  /** The job has no end, or one that is hours away, so it need not succeed to count as recovered. */
  readonly isLongRunning?: boolean;
  nextStep(lastSuccess: JobRecord["lastSuccess"]): Step | Promise<Step>;
  /** Returns true for a failed run that has done its work, and would only fail again. */
  isFinal?(error: unknown): boolean;
}

export interface Supervision extends JobContext {
  readonly state: RunState;
  readonly folders: StateFolders;
  redact(text: string): string;
  onSummary(job: string, summary: object): void;
  onNoLandlock(): void;
}

function publicTextOf(error: unknown): string {
  if (error instanceof NodeUnavailableError) return "it cannot reach the node";
  if (error instanceof StoreUnavailableError) return "it cannot reach the store";
  return "`bitcensus status` has the cause";
}

class JobKeeper {
  readonly #rule: JobRule;
  readonly #supervision: Supervision;
  #failures = 0;
  #lastNote = "";

  constructor(rule: JobRule, supervision: Supervision) {
    this.#rule = rule;
    this.#supervision = supervision;
  }

  /** Resolves to the pause before the next turn. */
  async takeTurn(): Promise<number> {
    try {
      const step = await this.#nextStep();
      const { state, reason, detail, everyMs = this.#record.everyMs } = step;
      if (reason !== undefined) {
        this.#noteOnce([state === "off" ? `off, since ${reason}` : reason, detail ?? []].flat().join(". "));
      }
      if (step.state === "running") {
        await this.#run(step.task, { reason, everyMs });
        return RECHECK_MS.ended;
      }
      const nextRunMs = step.state === "waiting" ? step.nextRunMs : undefined;
      this.#failures = 0;
      const publicText = `${this.#rule.name} is ${reason}`;
      const problem = step.isProblem
        ? { text: this.#supervision.redact(`${publicText}. ${detail}`), publicText }
        : undefined;
      this.#save({ state, reason, everyMs, nextRunMs, problem });
      if (nextRunMs === undefined) return state === "off" ? RECHECK_MS.scheduled : RECHECK_MS.waiting;
      return Math.min(RECHECK_MS.scheduled, Math.max(0, nextRunMs - Date.now()));
    } catch (error) {
      return this.#supervision.signal.aborted ? 0 : this.#pauseAfter(error);
    }
  }

  #nextStep(): Step | Promise<Step> {
    const { name, nextStep } = this.#rule;
    if (holderOf(name, this.#supervision.folders) === undefined) return nextStep(this.#record.lastSuccess);
    return { state: "waiting", reason: "being run by another process" };
  }

  async #run(task: Task, { reason, everyMs }: JobRecord): Promise<void> {
    const { name, isLongRunning, isFinal } = this.#rule;
    const { signal, reporter, onSummary, onNoLandlock } = this.#supervision;
    const startedMs = Date.now();
    const recover = (): void => {
      this.#failures = 0;
      this.#save({ ...this.#record, problem: undefined });
    };
    const timer = isLongRunning ? setTimeout(recover, RECOVERED_MS) : undefined;
    // One failure is mended by starting again. After several, the problem stands until the job is seen to work.
    const problem = this.#failures > 1 ? this.#record.problem : undefined;
    try {
      await runInChild(task, {
        signal,
        onSpawn: (pid) => this.#save({ state: "running", pid, reason, everyMs, problem }),
        onNote: (message) => reporter.note(`${name}: ${message}`),
        onSummary: (summary) => onSummary(name, summary),
        onNoLandlock,
      });
    } catch (error) {
      if (!isFinal?.(error)) throw error;
      reporter.note(`${name}: ${messageOf(error)}`);
    } finally {
      clearTimeout(timer);
    }
    this.#failures = 0;
    this.#save({
      state: "waiting",
      reason: "about to go on",
      everyMs,
      lastSuccess: { startedMs, endedMs: Date.now() },
    });
  }

  #pauseAfter(error: unknown): number {
    const { name, retryMsMax } = this.#rule;
    this.#failures++;
    const firstMs = error instanceof FailedRunError ? FIRST_RETRY_MS.refused : FIRST_RETRY_MS.crashed;
    // An outage is cheap to test, and the job should not stay down long after it.
    const isOutage = error instanceof StoreUnavailableError || error instanceof NodeUnavailableError;
    const pauseMs = backoffMs(this.#failures, firstMs, isOutage ? Math.min(retryMsMax, RECOVERED_MS) : retryMsMax);
    const cause = this.#supervision.redact(messageOf(error));
    const problem: Problem = { text: `${name} failed. ${cause}`, publicText: `${name} failed: ${publicTextOf(error)}` };
    this.#noteOnce(`failed, and will be tried again in ${duration(pauseMs / 1000)}. ${cause}`);
    this.#save({ state: "failed", everyMs: this.#record.everyMs, nextRunMs: Date.now() + pauseMs, problem });
    return pauseMs;
  }

  get #record(): JobRecord {
    return this.#supervision.state.record(this.#rule.name);
  }

  #save(record: JobRecord): void {
    this.#supervision.state.save(this.#rule.name, { lastSuccess: this.#record.lastSuccess, ...record });
  }

  /** A reason may hold a figure that keeps changing, such as a syncing node's height, which is no news. */
  #noteOnce(message: string): void {
    const gist = message.startsWith("failed") ? message : message.replace(/[\d,.]+/g, "");
    if (gist !== this.#lastNote) this.#supervision.reporter.note(`${this.#rule.name}: ${message}`);
    this.#lastNote = gist;
  }
}

/** Resolves once the signal has aborted and the job's child has ended. */
export function keepGoing(rule: JobRule, supervision: Supervision): Promise<void> {
  const keeper = new JobKeeper(rule, supervision);
  return repeatUntilStopped(() => keeper.takeTurn(), {
    ...supervision,
    clock: systemClock,
    pauseAfter: () => undefined,
  });
}
