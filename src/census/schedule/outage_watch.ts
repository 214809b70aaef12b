import type { Candidate } from "./dial_queue.ts";
import type { DialPath } from "../net/dialer.ts";
import type { DialFailure } from "../net/outcome.ts";
import { RETRANSMISSIONS_MS } from "./short_deadline.ts";

/** The network is given up after this many consecutive failed connectivity checks. */
const FAILED_CHECKS_MAX = 6;
const DIRECT_CONTROL_INTERVAL_MS_MAX = 1000;

/** A failed dial is held, and not yet recorded, while a local outage may have caused it. */
export interface HeldFailure {
  readonly candidate: Candidate;
  readonly failure: DialFailure;
  readonly startedMs: number;
  readonly endedMs: number;
}

/** A failed dial overlapped a confirmed outage, a period with no reply from any peer, or neither. */
export type Overlap = "outage" | "silence" | "none";

/**
 * Distinguishes a local or proxy outage from dead peers, on one network. A failure is held back until a dial that began
 * after it completes a handshake. If none does, a node that has already answered is dialled again as a control.
 */
export class OutageWatch {
  /** These dials are in progress and have no handshake yet. Control dials are not included. */
  readonly pending = new Set<unknown>();
  /** These addresses had their turn during an outage, and are dialled when it ends. */
  readonly postponed: Candidate[] = [];
  /** Some address has accepted or refused a connection. */
  gotReply = false;

  readonly #proxied: boolean;
  readonly #controlIntervalMs: number;
  /** This many controls may run at once, and must fail in a row to show an outage. */
  readonly #controlsPerCheck: number;
  readonly #silenceMsMax: number;
  readonly #pauseMs: number;
  /** The failures are in the order in which their dials ended. */
  #held: HeldFailure[] = [];
  #controlsRunning = 0;
  #failedControls = 0;
  #nextControlMs = 0;
  #failedChecks = 0;
  #pausedUntilMs = 0;
  #hadHandshake = false;
  #silentSinceMs = 0;
  #silenceEndedMs = 0;
  #outageEndedMs = 0;

  /** `pauseMs` is how long dialling pauses after each failed connectivity check. */
  constructor({ proxied, connectTimeoutMs, shortensDeadline }: DialPath, pauseMs: number) {
    this.#proxied = proxied;
    // Space proxied controls further apart: even a healthy circuit can take most of the timeout to build.
    this.#controlIntervalMs = proxied
      ? connectTimeoutMs / 3
      : Math.min(connectTimeoutMs / 8, DIRECT_CONTROL_INTERVAL_MS_MAX);
    // A shorter outage can swallow every SYN of a dial that has the short deadline.
    this.#silenceMsMax = shortensDeadline ? 0.75 * RETRANSMISSIONS_MS : (proxied ? 1.5 : 0.5) * connectTimeoutMs;
    // One direct control may fail because its node went offline, so require two. With a proxy, one suggests overload.
    this.#controlsPerCheck = proxied ? 1 : 2;
    this.#pauseMs = pauseMs;
  }

  /**
   * Once a network is given up, only control dials are made. If one succeeds before the run ends, normal dialling
   * resumes.
   */
  get givenUp(): boolean {
    return this.#failedChecks >= FAILED_CHECKS_MAX;
  }

  get holding(): boolean {
    return this.#held.length + this.postponed.length > 0;
  }

  allowsDials(nowMs: number): boolean {
    return !this.givenUp && nowMs >= this.#pausedUntilMs;
  }

  dialStarted(dial: unknown, nowMs: number): void {
    if (this.pending.size === 0 && this.#held.length === 0) {
      this.#silentSinceMs = nowMs;
      this.#nextControlMs = nowMs + this.#controlIntervalMs;
    }
    this.pending.add(dial);
  }

  hold(held: HeldFailure): void {
    this.#held.push(held);
  }

  releaseAll(): HeldFailure[] {
    return this.#held.splice(0);
  }

  /** Tells whether to start a control dial. `idle` means that no other dial is left to confirm connectivity. */
  wantsControl(nowMs: number, idle: boolean): boolean {
    if (nowMs < this.#pausedUntilMs || this.#controlsRunning >= this.#controlsPerCheck) return false;
    if (!this.holding && this.pending.size === 0 && !this.givenUp) return false;
    return nowMs >= this.#nextControlMs || (this.#controlsRunning === 0 && (idle || this.#failedControls > 0));
  }

  controlStarted(nowMs: number): void {
    this.#controlsRunning++;
    this.#nextControlMs = nowMs + this.#controlIntervalMs;
  }

  controlEnded(nowMs: number, failed: boolean): void {
    this.#controlsRunning--;
    if (!failed) return;
    this.#failedControls++;
    if (this.#failedControls >= this.#controlsPerCheck) this.checkFailed(nowMs);
  }

  /** Records a failed connectivity check, and pauses dialling. */
  checkFailed(nowMs: number): void {
    this.#failedControls = 0;
    if (nowMs < this.#pausedUntilMs) return;
    this.#failedChecks++;
    this.#pausedUntilMs = nowMs + this.#pauseMs;
  }

  /** Records that a direct dial was accepted or refused. */
  replied(nowMs: number, how: "accepted" | "refused"): void {
    this.gotReply = true;
    // A refusal may come from a local firewall, so it counts only once some node has completed a handshake.
    if (how === "accepted" || this.#hadHandshake) this.#endSilence(nowMs);
  }

  /** Records that a dial begun at `startedMs` succeeded. Returns the held failures that can now be classified. */
  succeeded(startedMs: number, nowMs: number, isControl: boolean): [HeldFailure, Overlap][] {
    this.#endSilence(nowMs);
    if (this.#failedChecks > 0) this.#outageEndedMs = nowMs;
    this.#failedChecks = 0;
    this.#failedControls = 0;
    this.#pausedUntilMs = 0;
    this.#nextControlMs = nowMs + this.#controlIntervalMs;
    this.#hadHandshake = true;
    // A proxy may pass one dial and stall the next, so wait for the result of a control dial in progress.
    if (this.#proxied && this.#controlsRunning > 0 && !isControl) return [];
    const firstLater = this.#held.findIndex(({ endedMs }) => endedMs >= startedMs);
    return this.#held.splice(0, firstLater < 0 ? Infinity : firstLater)
      .map((held) => [held, this.#overlapOf(held)]);
  }

  #overlapOf({ startedMs }: HeldFailure): Overlap {
    return startedMs < this.#outageEndedMs ? "outage" : startedMs < this.#silenceEndedMs ? "silence" : "none";
  }

  #endSilence(nowMs: number): void {
    if (nowMs - this.#silentSinceMs > this.#silenceMsMax) this.#silenceEndedMs = nowMs;
    this.#silentSinceMs = nowMs;
  }
}
