/**
 * Most addresses never answer a SYN, and waiting for them is nearly all of a census's time. A live node almost always
 * connects within a retransmission or two. So an address that has never answered gets a short deadline, which is learnt
 * from the run's own connect times.
 */
import { sum } from "../../base/counts.ts";
import type { Candidate } from "./dial_queue.ts";

/** Times are counted in steps of this length. */
const STEP_MS = 250;
/** Linux sends a SYN again after one second, and recent versions after two as well. */
export const RETRANSMISSIONS_MS = 2000;
/** The full deadline applies until this many nodes have connected. */
const CONNECTS_MIN = 50;
/** This share of dials waits twice as long, which finds slow nodes without any extra dial. */
const DOUBLED_SHARE = 0.2;
/** This share of the silent addresses is dialled again with the full deadline. */
const RETRIED_SHARE = 0.02;
/** The deadline aims to miss at most the `aim` share of live nodes. Above `max`, silent addresses are dialled again. */
const MISSED_SHARE = { aim: 0.0003, max: 0.0005 };
/**
 * A margin is added, because few dials wait past the deadline, so there are probably slower nodes than any that were
 * seen.
 */
const TAIL_MARGIN_MS = 500;
const REDIALS_AT_ONCE = 64;

/** The crawl's summary reports these figures about the short deadline. */
export interface ShortDeadlineReport {
  /** The deadline was this long when the run ended. */
  readonly deadline_ms: number;
  /** This many addresses were given up before the full deadline. */
  readonly cut_short: number;
  readonly retried: number;
  readonly found_on_retry: number;
  /** About this many live nodes are among the addresses that were cut short. */
  readonly estimated_misses: number;
}

export class ShortDeadline {
  readonly #fullMs: number;
  readonly #isKnown: (candidate: Candidate) => boolean;
  readonly #random: () => number;
  /**
   * These count the dials that connected in each step: all dials, and only those to addresses that had never answered.
   */
  readonly #connects: number[];
  readonly #firstConnects: number[];
  /**
   * The addresses that stayed silent are listed by how many steps they were given. The last list had the full deadline.
   */
  readonly #silent: Candidate[][];
  /**
   * For each address that has never answered and has no outcome yet, this holds how many steps its last dial was given.
   */
  readonly #stepsGiven = new Map<Candidate, number>();
  /** For each address that is being dialled again, this holds how many steps it stayed silent before. */
  readonly #earlierSteps = new Map<Candidate, number>();
  readonly #getsFullDeadline = new Set<Candidate>();
  #retrySample: Candidate[] = [];
  #deadlineSteps: number;
  #retried = 0;
  #foundOnRetry = 0;

  /** `isKnown` picks out the known nodes and the seeds, which always get the full deadline. */
  constructor(fullMs: number, isKnown: (candidate: Candidate) => boolean, random: () => number = Math.random) {
    this.#fullMs = fullMs;
    this.#isKnown = isKnown;
    this.#random = random;
    this.#deadlineSteps = Math.ceil(fullMs / STEP_MS);
    this.#connects = Array(this.#deadlineSteps).fill(0);
    this.#firstConnects = Array(this.#deadlineSteps).fill(0);
    this.#silent = Array.from({ length: this.#deadlineSteps + 1 }, () => []);
  }

  /** `earlier` is the report of a resumed run, from before it was stopped. */
  reportAfter(earlier: ShortDeadlineReport | undefined): ShortDeadlineReport {
    return {
      deadline_ms: Math.min(this.#fullMs, this.#deadlineSteps * STEP_MS),
      cut_short: (earlier?.cut_short ?? 0) + sum(this.#silent.slice(0, -1).map(({ length }) => length)),
      retried: (earlier?.retried ?? 0) + this.#retried,
      found_on_retry: (earlier?.found_on_retry ?? 0) + this.#foundOnRetry,
      estimated_misses: (earlier?.estimated_misses ?? 0) + Math.round(this.#estimatedMisses()),
    };
  }

  /** Returns the deadline for a dial that is about to start. */
  dialStarted(candidate: Candidate): number {
    if (this.#isKnown(candidate)) return this.#fullMs;
    const wanted = this.#random() < DOUBLED_SHARE ? 2 * this.#deadlineSteps : this.#deadlineSteps;
    const steps = this.#getsFullDeadline.has(candidate) ? this.#fullSteps : Math.min(wanted, this.#fullSteps);
    this.#stepsGiven.set(candidate, steps);
    return Math.min(this.#fullMs, steps * STEP_MS);
  }

  connected(candidate: Candidate, afterMs: number): void {
    const step = Math.min(Math.floor(afterMs / STEP_MS), this.#fullSteps - 1);
    this.#connects[step]!++;
    // The peer may yet hang up and be dialled again. Having answered, it then gets the full deadline.
    this.#getsFullDeadline.add(candidate);
    if (!this.#stepsGiven.delete(candidate)) return;
    const earlierSteps = this.#earlierSteps.get(candidate);
    if (earlierSteps !== undefined) this.#foundOnRetry++;
    // However soon the peer connects this time, it was missed in the steps that it had before.
    this.#firstConnects[Math.max(step, earlierSteps ?? 0)]!++;
  }

  /** Records a candidate's final outcome. A dial that failed in an outage is repeated first, and so is not counted. */
  settled(candidate: Candidate, { silent }: { silent: boolean }): void {
    const steps = this.#stepsGiven.get(candidate);
    const earlierSteps = this.#earlierSteps.get(candidate) ?? 0;
    for (const each of [this.#stepsGiven, this.#earlierSteps, this.#getsFullDeadline]) each.delete(candidate);
    if (!silent || steps === undefined) return;
    if (steps < this.#fullSteps && this.#random() < RETRIED_SHARE) {
      this.#getsFullDeadline.add(candidate);
      this.#earlierSteps.set(candidate, steps);
      this.#retrySample.push(candidate);
    } else this.#silent[Math.max(steps, earlierSteps)]!.push(candidate);
  }

  /**
   * Updates the deadline, and returns the silent addresses to dial again: the random sample and, if nothing else is
   * left to dial, some of those that were cut short before the deadline grew.
   */
  takeRetries({ idle }: { idle: boolean }): Candidate[] {
    this.#deadlineSteps = this.#learntSteps();
    const retries = this.#retrySample;
    this.#retrySample = [];
    const shortest = this.#silent.findIndex(({ length }) => length > 0);
    if (idle && shortest < this.#deadlineSteps && this.#estimatedMisses() > MISSED_SHARE.max * sum(this.#connects)) {
      for (const candidate of this.#silent[shortest]!.splice(0, REDIALS_AT_ONCE)) {
        this.#earlierSteps.set(candidate, shortest);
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
   * Returns, for each step, the chance that an address which is still silent then would connect by the full deadline.
   * This is the Nelson-Aalen estimate: each step adds its connects, divided by the dials that waited that long.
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

  /**
   * Returns the deadline in steps: the usual connect time plus the retransmissions, or more if that would miss too many
   * nodes.
   */
  #learntSteps(): number {
    const connects = sum(this.#connects);
    if (connects < CONNECTS_MIN) return this.#fullSteps;
    // Nine in ten connects took at most this many steps.
    let usualSteps = 0;
    for (let counted = 0; counted < 0.9 * connects; usualSteps++) counted += this.#connects[usualSteps]!;
    const leastSteps = Math.min(this.#fullSteps, usualSteps + RETRANSMISSIONS_MS / STEP_MS);
    const silent = sum(this.#silent.map(({ length }) => length));
    const enough = this.#chancesToConnect().findIndex((chance, steps) =>
      steps >= leastSteps && chance * silent <= MISSED_SHARE.aim * connects
    );
    return enough === leastSteps ? enough : Math.min(this.#fullSteps, enough + TAIL_MARGIN_MS / STEP_MS);
  }
}
