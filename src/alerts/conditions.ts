/** Turns repeated observations of nodes and jobs into one event when a fault begins, and one when it ends. */
import type { Clock } from "../base/clock.ts";
import type { AlertState } from "./alert_state.ts";
import type { EventFacts } from "./event.ts";

export class Conditions {
  readonly #state: AlertState;
  readonly #afterMs: number;
  readonly #clock: Clock;
  readonly #faultySinceMs = new Map<string, number>();

  /** A fault is reported once it has been seen twice, `afterMs` apart, with nothing else seen in between. */
  constructor(state: AlertState, afterMs: number, clock: Clock) {
    this.#state = state;
    this.#afterMs = afterMs;
    this.#clock = clock;
  }

  fault(subject: string, facts: EventFacts): void {
    const nowMs = this.#clock.monotonicMs();
    const hasLasted = nowMs - this.#faultySinceMs.getOrInsert(subject, nowMs) >= this.#afterMs;
    if (hasLasted && this.#state.condition(subject) === undefined) this.#report(subject, facts, true);
  }

  well(subject: string, facts: EventFacts): void {
    this.unknown(subject);
    if (this.#state.condition(subject) !== undefined) this.#report(subject, facts, false);
  }

  unknown(subject: string): void {
    this.#faultySinceMs.delete(subject);
  }

  #report(subject: string, facts: EventFacts, isFault: boolean): void {
    this.#state.file.transaction(() => {
      this.#state.setCondition(subject, isFault ? facts.type : undefined);
      this.#state.enqueue(facts);
    });
  }
}
