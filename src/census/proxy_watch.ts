const STRIKES_MAX = 6;

export interface Doubted {
  readonly startedMs: number;
}

/**
 * A proxy that is overloaded or cut off makes live peers look dead. So a failure through one is held until the proxy
 * next reaches some node, and it stands only if no outage overlapped it. When no dial happens to succeed, a node that
 * has already answered is dialled as a control.
 */
export class ProxyWatch<Failure extends Doubted> {
  /** A control is under way. */
  controlling = false;
  readonly #deadlineMs: number;
  readonly #pauseMs: number;
  #held: Failure[] = [];
  #strikes = 0;
  #pausedUntilMs = 0;
  #answeredMs = 0;
  #outageEndedMs = 0;

  constructor({ deadlineMs, pauseMs }: { deadlineMs: number; pauseMs: number }) {
    this.#deadlineMs = deadlineMs;
    this.#pauseMs = pauseMs;
  }

  /** Only a dial that is already under way can revive it. */
  get dead(): boolean {
    return this.#strikes >= STRIKES_MAX;
  }

  get holding(): boolean {
    return this.#held.length > 0;
  }

  isOpen(nowMs: number): boolean {
    return !this.dead && nowMs >= this.#pausedUntilMs;
  }

  /** `idle`: it has nothing else to dial, so no answer will come by itself. */
  wantsControl(nowMs: number, idle: boolean): boolean {
    if (this.controlling || !this.isOpen(nowMs)) return false;
    return idle ? this.holding : nowMs - this.#answeredMs > this.#deadlineMs / 3;
  }

  hold(failure: Failure): void {
    this.#held.push(failure);
  }

  release(): Failure[] {
    return this.#held.splice(0);
  }

  /** The proxy itself failed, or a control did. */
  strike(nowMs: number): void {
    if (nowMs < this.#pausedUntilMs) return;
    this.#strikes++;
    this.#pausedUntilMs = nowMs + this.#pauseMs;
  }

  /** It reached a node. Returns the held failures that stand, and those that must be dialled again. */
  answered(nowMs: number): { standing?: Failure[]; overlapped?: Failure[] } {
    if (this.#strikes > 0 || nowMs - this.#answeredMs > 1.5 * this.#deadlineMs) this.#outageEndedMs = nowMs;
    [this.#strikes, this.#pausedUntilMs, this.#answeredMs] = [0, 0, nowMs];
    return Object.groupBy(
      this.release(),
      ({ startedMs }) => startedMs < this.#outageEndedMs ? "overlapped" : "standing",
    );
  }
}
