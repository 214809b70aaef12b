import type { Clock } from "../../base/clock.ts";
import { DAY_MS, HOUR_MS, isoTime } from "../../base/days.ts";
import type { EnrichState, Spending } from "../enrich_state.ts";

/** The rate stays slightly below the daily limit. */
const RATE_FRACTION = 0.95;
/** A rate-limited batch holds at most this much time's quota, so that a failed request wastes little. */
const BATCH_MS = 10_000;
/** Clock errors up to this size are ignored. */
const CLOCK_DRIFT_MS = HOUR_MS;

export interface Limits {
  /** For both limits, 0 means that there is none. */
  readonly perDay: number;
  readonly perMonth: number;
}

/**
 * Enforces a service's rate and monthly budget. Usage is saved in the job's state, so that a restart cannot overspend.
 */
export class UsageLimiter {
  readonly #state: EnrichState;
  readonly #provider: string;
  readonly #clock: Clock;
  readonly #intervalMs: number;
  readonly #perMonth: number;

  constructor(state: EnrichState, provider: string, { perDay, perMonth }: Limits, clock: Clock) {
    this.#state = state;
    this.#provider = provider;
    this.#clock = clock;
    this.#intervalMs = perDay === 0 ? 0 : DAY_MS / (perDay * RATE_FRACTION);
    this.#perMonth = perMonth || Infinity;
  }

  get budgetLeft(): number {
    const { month, sent_in_all } = this.#spending();
    return Math.max(0, this.#perMonth - (sent_in_all - this.#state.month(this.#provider, month)!.sent_before));
  }

  /** The next request may hold at most this many addresses. */
  get batchSize(): number {
    return Math.min(this.budgetLeft, Math.max(1, Math.floor(BATCH_MS / this.#intervalMs)));
  }

  /** Waits until the rate allows `count` lookups, and records them as sent. Returns a function that refunds them. */
  async spend(count: number, signal: AbortSignal): Promise<() => void> {
    const before = this.#spending();
    // A clock that was set back must not stall the job.
    const elapsedMs = Math.max(0, this.#clock.wallMs() - before.last_sent_ms);
    const waitMs = count * this.#intervalMs - elapsedMs;
    if (waitMs > 0) await this.#clock.sleep(Math.ceil(waitMs), signal);
    signal.throwIfAborted();
    const { month, sent_in_all } = this.#spending();
    const sent = { last_sent_ms: this.#clock.wallMs(), month, sent_in_all: sent_in_all + count };
    this.#state.saveSpending(this.#provider, sent);
    return () => this.#state.saveSpending(this.#provider, { last_sent_ms: before.last_sent_ms, month, sent_in_all });
  }

  /** Returns the usage so far, after starting a new month if the clock shows one. */
  #spending(): Spending {
    const nowMs = this.#clock.wallMs();
    const month = isoTime(nowMs).slice(0, 7);
    const saved = this.#state.spending(this.#provider);
    if (saved?.month === month) return saved;
    const spending = { last_sent_ms: nowMs - Math.ceil(this.#intervalMs), sent_in_all: 0, ...saved, month };
    this.#state.file.transaction(() => {
      this.#enterMonth(month, nowMs, saved);
      this.#state.saveSpending(this.#provider, spending);
    });
    return spending;
  }

  /**
   * Sets the count at which a month's budget starts. If the clock returns to a month that it has shown before,
   * everything sent since then counts against that month.
   */
  #enterMonth(month: string, nowMs: number, last: Spending | undefined): void {
    const startAt = (sent_before: number): void =>
      this.#state.saveMonth(this.#provider, month, { first_seen_ms: nowMs, sent_before });
    if (last === undefined) return startAt(0);
    const known = this.#state.month(this.#provider, month);
    if (month < last.month) {
      // Setting the clock back must not grant a new budget.
      if (known === undefined) startAt(this.#state.month(this.#provider, last.month)!.sent_before);
      return;
    }
    // If the month was first seen at a time that is still in the future, the clock was wrong then: start it anew.
    if (known !== undefined && known.first_seen_ms <= nowMs + CLOCK_DRIFT_MS) return;
    startAt(last.sent_in_all);
    // A step to the very next month suggests a correct clock, so any later months on record came from a wrong one.
    const following = Temporal.PlainYearMonth.from(last.month).add({ months: 1 }).toString();
    if (month === following) this.#state.forgetMonthsAfter(this.#provider, month);
  }
}
