/**
 * Most addresses never answer a SYN, and waiting for them is nearly all of a census's time. A live node almost always
 * connects within a retransmission or two. So an address that has never answered gets a short deadline, which is learnt
 * from the run's own connect times.
 */
import type { Candidate } from "./dial_queue.ts";

/** Times are counted in steps of this length. */
const STEP_MS = 250;
/** Linux sends a SYN again after one second, and recent versions after two as well. */
export const RETRANSMISSIONS_MS = 2000;
/** The full deadline applies until this many nodes have connected. */
const CONNECTS_MIN = 50;
/** The share of dials that wait twice as long. They find a slow tail at no cost in dials. */
const DOUBLED_SHARE = 0.2;
/** The share of silent addresses that are dialled again with the full deadline. */
const RETRIED_SHARE = 0.02;
/** The share of live nodes that the deadline may miss, and the share over which earlier silent addresses are dialled again. */
const MISSED_SHARE = { aim: 0.0003, max: 0.0005 };
/** Few dials wait past the deadline, so a slow tail is likely to go on beyond where they have found it. */
const TAIL_MARGIN_MS = 500;
const REDIALS_AT_ONCE = 64;

/** What the summary says of the short deadline. */
export interface ShortDeadlineReport {
  /** Its length when the run ended. */
  readonly deadline_ms: number;
  /** The addresses that were given up before the full deadline. */
  readonly cut_short: number;
  readonly retried: number;
  readonly found_on_retry: number;
  /** How many live nodes are likely to be among those that were cut short. */
  readonly estimated_misses: number;
}

const sum = (counts: readonly number[]): number => counts.reduce((total, count) => total + count, 0);

export class ShortDeadline {
  readonly #fullMs: number;
  readonly #isKnown: (candidate: Candidate) => boolean;
  readonly #random: () => number;
  /** By step, how many dials connected in it: all of them, and those to addresses that had never answered. */
  readonly #connects: number[];
  readonly #firstConnects: number[];
  /** By the number of steps that they were given, the addresses that stayed silent. The last list had the full deadline. */
  readonly #silent: Candidate[][];
  /** The steps that the last dial was given, for each address that has never answered and has no outcome yet. */
  readonly #waits = new Map<Candidate, number>();
  /** The steps for which an address that is being dialled again was silent before. */
  readonly #earlierWaits = new Map<Candidate, number>();
  readonly #dueFullDeadline = new Set<Candidate>();
  #sample: Candidate[] = [];
  #steps: number;
  #retried = 0;
  #foundOnRetry = 0;

  /** `isKnown` tells the nodes and seeds that always get the full deadline. */
  constructor(fullMs: number, isKnown: (candidate: Candidate) => boolean, random: () => number = Math.random) {
    this.#fullMs = fullMs;
    this.#isKnown = isKnown;
    this.#random = random;
    this.#steps = Math.ceil(fullMs / STEP_MS);
    this.#connects = Array(this.#steps).fill(0);
    this.#firstConnects = Array(this.#steps).fill(0);
    this.#silent = Array.from({ length: this.#steps + 1 }, () => []);
  }

  /** `earlier` is the report of a resumed run, from before it was stopped. */
  reportAfter(earlier: ShortDeadlineReport | undefined): ShortDeadlineReport {
    return {
      deadline_ms: Math.min(this.#fullMs, this.#steps * STEP_MS),
      cut_short: (earlier?.cut_short ?? 0) + sum(this.#silent.slice(0, -1).map(({ length }) => length)),
      retried: (earlier?.retried ?? 0) + this.#retried,
      found_on_retry: (earlier?.found_on_retry ?? 0) + this.#foundOnRetry,
      estimated_misses: (earlier?.estimated_misses ?? 0) + Math.round(this.#estimatedMisses()),
    };
  }

  /** Returns the deadline for a dial that is about to start. */
  dialStarted(candidate: Candidate): number {
    if (this.#isKnown(candidate)) return this.#fullMs;
    const wanted = this.#random() < DOUBLED_SHARE ? 2 * this.#steps : this.#steps;
    const steps = this.#dueFullDeadline.has(candidate) ? this.#fullSteps : Math.min(wanted, this.#fullSteps);
    this.#waits.set(candidate, steps);
    return Math.min(this.#fullMs, steps * STEP_MS);
  }

  connected(candidate: Candidate, afterMs: number): void {
    const step = Math.min(Math.floor(afterMs / STEP_MS), this.#fullSteps - 1);
    this.#connects[step]!++;
    // It may yet hang up and be dialled again, as a node that has answered.
    this.#dueFullDeadline.add(candidate);
    if (!this.#waits.delete(candidate)) return;
    const earlierWait = this.#earlierWaits.get(candidate);
    if (earlierWait !== undefined) this.#foundOnRetry++;
    // However soon it connects now, it was missed in the steps that it had before.
    this.#firstConnects[Math.max(step, earlierWait ?? 0)]!++;
  }

  /** Call it once a candidate's outcome is final. A dial that failed in an outage is repeated first, and so is not counted. */
  settled(candidate: Candidate, { silent }: { silent: boolean }): void {
    const steps = this.#waits.get(candidate);
    const earlierWait = this.#earlierWaits.get(candidate) ?? 0;
    for (const each of [this.#waits, this.#earlierWaits, this.#dueFullDeadline]) each.delete(candidate);
    if (!silent || steps === undefined) return;
    if (steps < this.#fullSteps && this.#random() < RETRIED_SHARE) {
      this.#dueFullDeadline.add(candidate);
      this.#earlierWaits.set(candidate, steps);
      this.#sample.push(candidate);
    } else this.#silent[Math.max(steps, earlierWait)]!.push(candidate);
  }

  /**
   * Updates the deadline, and returns the silent addresses to dial again: the random sample and, if nothing else is left
   * to dial, some of those that were cut short before the deadline grew.
   */
  takeRetries({ idle }: { idle: boolean }): Candidate[] {
    this.#steps = this.#learntSteps();
    const retries = this.#sample;
    this.#sample = [];
    const shortest = this.#silent.findIndex(({ length }) => length > 0);
    if (idle && shortest < this.#steps && this.#estimatedMisses() > MISSED_SHARE.max * sum(this.#connects)) {
      for (const candidate of this.#silent[shortest]!.splice(0, REDIALS_AT_ONCE)) {
        this.#earlierWaits.set(candidate, shortest);
        retries.push(candidate);
      }
    }
    this.#retried += retries.length;
    return retries;
  }

  get #fullSteps(): number {
    return this.#connects.length;
  }

  /**
   * By step, the chance that an address which is still silent then would connect by the full deadline. It is the
   * Nelson-Aalen estimate: each connect counts as one in all the dials that waited so long.
   */
  #chancesToConnect(): number[] {
    const chances: number[] = Array(this.#fullSteps + 1).fill(0);
    let waiting = 0;
    for (let step = this.#fullSteps - 1; step >= 0; step--) {
      const connects = this.#firstConnects[step]!;
      waiting += this.#silent[step + 1]!.length + connects;
      chances[step] = chances[step + 1]! + (connects === 0 ? 0 : connects / waiting);
    }
    return chances;
  }

  #estimatedMisses(): number {
    return sum(this.#chancesToConnect().map((chance, steps) => chance * this.#silent[steps]!.length));
  }

  /** The usual connect time and the retransmissions, or as much longer as keeps the misses within the aim. */
  #learntSteps(): number {
    const connects = sum(this.#connects);
    if (connects < CONNECTS_MIN) return this.#fullSteps;
    let quicker = 0;
    const usualSteps = 1 + this.#connects.findIndex((count) => (quicker += count) >= 0.9 * connects);
    const leastSteps = Math.min(this.#fullSteps, usualSteps + RETRANSMISSIONS_MS / STEP_MS);
    const silent = sum(this.#silent.map(({ length }) => length));
    const enough = this.#chancesToConnect().findIndex((chance, steps) =>
      steps >= leastSteps && chance * silent <= MISSED_SHARE.aim * connects
    );
    return enough === leastSteps ? enough : Math.min(this.#fullSteps, enough + TAIL_MARGIN_MS / STEP_MS);
  }
}
