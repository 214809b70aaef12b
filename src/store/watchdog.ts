/** After this much silence, the watchdog asks the server whether it is still working. */
const SILENCE_MS = 10_000;
const FAILED_PROBES_MAX = 2;

/**
 * Notices a server that has vanished without closing its connections. A valid query may take hours, so a deadline
 * cannot be used. Instead, while a reply is awaited and nothing arrives, `probe` asks over a new connection.
 */
export class Watchdog implements Disposable {
  readonly #probe: () => Promise<boolean>;
  readonly #onVanished: () => void;
  #waiting = 0;
  #failedProbes = 0;
  /** Counts signs of life, so that a probe's result is ignored if one came while it ran. */
  #activity = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** `probe` resolves to true if the server is still working on our requests. */
  constructor(probe: () => Promise<boolean>, onVanished: () => void) {
    this.#probe = probe;
    this.#onVanished = onVanished;
  }

  /** Watches the server until `reply` settles. */
  watch<T>(reply: PromiseLike<T>): Promise<T> {
    return this.#adjustWaitingDuring(1, reply);
  }

  /** Suspends an enclosing `watch` while the server is waiting for our own work. */
  pause<T>(ownWork: PromiseLike<T>): Promise<T> {
    return this.#adjustWaitingDuring(-1, ownWork);
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
  }

  async #adjustWaitingDuring<T>(change: number, work: PromiseLike<T>): Promise<T> {
    this.#adjustWaiting(change);
    try {
      return await work;
    } finally {
      this.#adjustWaiting(-change);
    }
  }

  #adjustWaiting(change: number): void {
    this.#waiting += change;
    this.#activity++;
    this.#failedProbes = 0;
    this.#schedule();
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    if (this.#waiting > 0) this.#timer = setTimeout(() => this.#check(), SILENCE_MS);
  }

  async #check(): Promise<void> {
    const activity = this.#activity;
    const working = await this.#probe().catch(() => false);
    if (activity !== this.#activity) return;
    this.#failedProbes = working ? 0 : this.#failedProbes + 1;
    if (this.#failedProbes >= FAILED_PROBES_MAX) this.#onVanished();
    this.#schedule();
  }
}
