import type { Clock } from "../base/clock.ts";
import type { EnrichState, Spending } from "./enrich_state.ts";

const DAY_MS = 86_400_000;
const SAFETY = 0.95;
/** A throttled batch holds this long's worth of entries, so that little is at stake in one. */
const BATCH_MS = 10_000;

export interface Limits {
  /** 0 for no limit, here and in `perMonth`. */
  readonly perDay: number;
  readonly perMonth: number;
}

/** A service's rate and monthly budget, kept in the state so that a restart cannot overspend. */
export class Allowance {
  readonly #state: EnrichState;
  readonly #provider: string;
  readonly #clock: Clock;
  readonly #intervalMs: number;
  readonly #perMonth: number;

  constructor(state: EnrichState, provider: string, { perDay, perMonth }: Limits, clock: Clock) {
    this.#state = state;
    this.#provider = provider;
    this.#clock = clock;
    this.#intervalMs = perDay === 0 ? 0 : DAY_MS / (perDay * SAFETY);
    this.#perMonth = perMonth || Infinity;
  }

  get left(): number {
    return Math.max(0, this.#perMonth - this.#spending().sent_in_month);
  }

  /** How many entries the next request may hold. */
  get batchSize(): number {
    return Math.min(this.left, Math.max(1, Math.floor(BATCH_MS / this.#intervalMs)));
  }

  /** Waits until each of `count` entries has had its interval, and records them as sent. Returns a way to undo that. */
  async spend(count: number, signal: AbortSignal): Promise<() => void> {
    const before = this.#spending();
    // A clock that was set back must not stall the job.
    const passedMs = Math.max(0, this.#clock.wallMs() - before.last_sent_ms);
    const waitMs = count * this.#intervalMs - passedMs;
    if (waitMs > 0) await this.#clock.sleep(Math.ceil(waitMs), signal);
    signal.throwIfAborted();
    const { month, sent_in_month } = this.#spending();
    const sent = { last_sent_ms: this.#clock.wallMs(), month, sent_in_month: sent_in_month + count };
    this.#state.saveSpending(this.#provider, sent);
    return () => this.#state.saveSpending(this.#provider, { last_sent_ms: before.last_sent_ms, month, sent_in_month });
  }

  #spending(): Spending {
    const nowMs = this.#clock.wallMs();
    const month = new Date(nowMs).toISOString().slice(0, 7);
    const saved = this.#state.spending(this.#provider);
    if (saved !== undefined && saved.month >= month) return saved;
    return { last_sent_ms: saved?.last_sent_ms ?? nowMs - Math.ceil(this.#intervalMs), month, sent_in_month: 0 };
  }
}
