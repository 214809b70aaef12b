import { setImmediate } from "node:timers/promises";
import { BitcensusError, messageOf, StoreUnavailableError } from "../base/errors.ts";
import { backoffMs, retry } from "../base/retry.ts";
import { grouped } from "../base/text.ts";
import type { IpRow } from "../tables/ipinfo.ts";
import { SHORT_STORE_WAIT_MS, waitForStore } from "../store/outage.ts";
import { type EnrichJob, withFailureReason, withReason } from "./job.ts";
import type { Answers } from "./providers/provider.ts";
import type { ServiceHealth } from "./providers/service_health.ts";

const STORE_ATTEMPTS = 3;
const STORE_PAUSE_MS = 1000;

export interface LookupCounts {
  looked_up: number;
  saved_ok: number;
  saved_failed: number;
  lookup_failed: number;
  skipped_existing: number;
  skipped_shutdown: number;
  /** These addresses were not looked up, because the monthly budget is spent. */
  skipped_budget: number;
  /** These addresses were not looked up, because the service kept failing or its quota is spent. */
  skipped_service_error: number;
}

export function zeroCounts(): LookupCounts {
  return {
    looked_up: 0,
    saved_ok: 0,
    saved_failed: 0,
    lookup_failed: 0,
    skipped_existing: 0,
    skipped_shutdown: 0,
    skipped_budget: 0,
    skipped_service_error: 0,
  };
}

/**
 * Waits out a store outage, and retries other errors a few times. Signals are ignored, so that paid answers are saved.
 */
export function withStoreRetries<T>({ clock, reporter }: EnrichJob, work: () => Promise<T>): Promise<T> {
  return withFailureReason("store", () =>
    retry(() => waitForStore({ clock, reporter }, SHORT_STORE_WAIT_MS, work), {
      clock,
      delayMs: ({ error, attempt }) =>
        error instanceof StoreUnavailableError || attempt >= STORE_ATTEMPTS
          ? undefined
          : backoffMs(attempt, STORE_PAUSE_MS, Infinity),
    }));
}

/** Moves paid answers from the state to the store, and returns how many there were. */
export async function flushUnsaved(job: EnrichJob): Promise<number> {
  const { store, live } = job;
  const rows = live!.state.unsaved(store.description);
  if (rows.length === 0) return 0;
  await withStoreRetries(job, () => store.save(rows)).catch((cause) => {
    const kept = `${grouped(rows.length)} answers are kept, and the next run saves them`;
    throw withReason("store", new BitcensusError(`${kept}. ${messageOf(cause)}`, { cause }));
  });
  live!.state.forgetSaved(store.description);
  return rows.length;
}

export interface LookupSettings {
  readonly phase: string;
  readonly healthEvery: number;
  readonly service: ServiceHealth;
  /** Returns true once a signal has arrived or the phase's time limit has passed. */
  stopped(): boolean;
}

/** Runs and counts the lookups of one phase, whose addresses may come in several lists. */
export class Lookups {
  readonly counts: LookupCounts = zeroCounts();
  readonly #job: EnrichJob;
  readonly #settings: LookupSettings;
  #done = 0;
  #total = 0;
  #doneAtHealthLog = 0;
  #lastProblem: string | undefined;

  constructor(job: EnrichJob, settings: LookupSettings) {
    this.#job = job;
    this.#settings = settings;
  }

  /**
   * Looks up addresses and saves the answers. Stops early if the budget ends, the service fails or the job is stopped.
   */
  async lookUp(ips: readonly string[]): Promise<void> {
    const { service, stopped } = this.#settings;
    const { provider } = this.#job.live!;
    this.#total += ips.length;
    let next = 0;
    while (next < ips.length && !stopped() && service.stopReason === undefined && provider.batchSize() > 0) {
      const batch = ips.slice(next, next + provider.batchSize());
      if (await this.#lookUpBatch(batch)) next += batch.length;
      // Offline lookups into SQLite are synchronous, so yield to let signal handlers run.
      await setImmediate();
    }
    await this.#save(service.endList(next === ips.length));
    const left = ips.length - next;
    if (service.stopReason !== undefined) this.counts.skipped_service_error += left;
    else if (provider.batchSize() === 0) this.counts.skipped_budget += left;
    else this.counts.skipped_shutdown += left;
  }

  /**
   * Returns false if the batch was not looked up, because a signal arrived or the service takes only single requests.
   */
  async #lookUpBatch(batch: readonly string[]): Promise<boolean> {
    const { store, reporter, signal } = this.#job;
    const { provider } = this.#job.live!;
    // Check again before paying: another job may have saved some of these since the list was made.
    const known = provider.paid ? await withStoreRetries(this.#job, () => store.known(batch)) : new Set<string>();
    const wanted = batch.filter((ip) => !known.has(ip));
    let answers: Answers = { asked: 0, rows: [] };
    try {
      if (wanted.length > 0) answers = await provider.lookUp(wanted, signal);
    } catch (error) {
      if (error !== signal.reason) throw error;
    }
    const { asked, problem, refused } = answers;
    if (asked < wanted.length) return false;
    const rows = this.#settings.service.record(answers);
    this.counts.looked_up += asked;
    this.counts.lookup_failed += asked;
    this.counts.skipped_existing += known.size;
    await this.#save(rows);
    if (refused) {
      const message = `${provider.name} refused the token (${problem}). Check IPINFO_API_TOKEN`;
      throw withReason("auth", new BitcensusError(message));
    }
    if (problem !== undefined && problem !== this.#lastProblem) reporter.note(`A lookup failed: ${problem}`);
    this.#lastProblem = problem ?? this.#lastProblem;
    this.#showProgress(batch.length);
    return true;
  }

  /** An address that was asked about counts as `lookup_failed` until its row is saved. */
  async #save(rows: readonly IpRow[]): Promise<void> {
    if (rows.length === 0) return;
    const { store, live } = this.#job;
    if (live!.provider.paid) {
      live!.state.keepUnsaved(store.description, rows);
      await flushUnsaved(this.#job);
    } else {
      await withStoreRetries(this.#job, () => store.save(rows));
    }
    const succeeded = rows.filter(({ success }) => success).length;
    this.counts.saved_ok += succeeded;
    this.counts.saved_failed += rows.length - succeeded;
    this.counts.lookup_failed -= rows.length;
  }

  #showProgress(count: number): void {
    const { phase, healthEvery } = this.#settings;
    this.#done += count;
    const done = this.#done;
    this.#job.reporter.progress({ phase, done, total: this.#total, unit: "addresses" });
    if (done - this.#doneAtHealthLog < healthEvery) return;
    this.#doneAtHealthLog = done;
    this.#job.logs.health(`${phase}: ${done} of ${this.#total}`);
  }
}
