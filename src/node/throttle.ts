import type { Clock } from "../base/clock.ts";
import type { Reporter } from "../base/reporter.ts";

const PROBE_INTERVAL_MS = 1000;
const SLOW_MS = 750;
const RECOVERED_MS = 250;
/** A pause is limited, so that the scan still advances when the node is slow for other reasons. */
const PAUSE_MS_MAX = 60_000;

/** Pauses a scan while the node is slow to answer a trivial call, so that its other clients are not starved. */
export class NodeThrottle {
  pauses = 0;
  readonly #probe: () => Promise<unknown>;
  readonly #clock: Clock;
  readonly #reporter: Reporter;
  #probedAtMs: number;
  #checking: Promise<void> | undefined;

  constructor(probe: () => Promise<unknown>, clock: Clock, reporter: Reporter) {
    this.#probe = probe;
    this.#clock = clock;
    this.#reporter = reporter;
    this.#probedAtMs = clock.monotonicMs();
  }

  /** Measures the node's latency at most once a second, and waits if it is too high. */
  async waitIfSlow(signal: AbortSignal): Promise<void> {
    if (this.#clock.monotonicMs() - this.#probedAtMs < PROBE_INTERVAL_MS) return;
    this.#checking ??= this.#check(signal).finally(() => {
      this.#probedAtMs = this.#clock.monotonicMs();
      this.#checking = undefined;
    });
    await this.#checking;
  }

  async #check(signal: AbortSignal): Promise<void> {
    const latencyMs = await this.#latencyMs();
    if (latencyMs < SLOW_MS) return;
    this.pauses++;
    this.#reporter.note(`Pausing: the node took ${Math.round(latencyMs)} ms to answer`);
    const untilMs = this.#clock.monotonicMs() + PAUSE_MS_MAX;
    do {
      await this.#clock.sleep(PROBE_INTERVAL_MS, signal);
    } while (await this.#latencyMs() > RECOVERED_MS && this.#clock.monotonicMs() < untilMs);
  }

  async #latencyMs(): Promise<number> {
    const startedMs = this.#clock.monotonicMs();
    await this.#probe();
    return this.#clock.monotonicMs() - startedMs;
  }
}
