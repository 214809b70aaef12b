/** How long a server may be silent before it is asked whether it is still working. */
const SILENCE_MS = 10_000;
const FAILED_PROBES_MAX = 2;

/**
 * Notices a server that has vanished without closing its connections. A query may rightly take hours, so no deadline
 * will do. Instead, while a reply is awaited and nothing arrives, `probe` asks over a new connection.
 */
export class Watchdog implements Disposable {
  readonly #probe: () => Promise<boolean>;
  readonly #onVanished: () => void;
  #waiting = 0;
  #failedProbes = 0;
  /** Rises with each sign of life, so that a probe can tell that it has been overtaken. */
  #activity = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** `probe` resolves to true if the server is still working on our requests. */
  constructor(probe: () => Promise<boolean>, onVanished: () => void) {
    this.#probe = probe;
    this.#onVanished = onVanished;
  }

  /** Watches the server until `reply` settles. */
  watch<T>(reply: PromiseLike<T>): Promise<T> {
    return this.#during(1, reply);
  }

  /** Within `watch`: marks a stretch in which the server waits for us. */
  pause<T>(ownWork: PromiseLike<T>): Promise<T> {
    return this.#during(-1, ownWork);
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
  }

  async #during<T>(change: number, work: PromiseLike<T>): Promise<T> {
    this.#count(change);
    try {
      return await work;
    } finally {
      this.#count(-change);
    }
  }

  #count(change: number): void {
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
