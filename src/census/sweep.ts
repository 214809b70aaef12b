import type { Clock } from "../base/clock.ts";
import type { Gossip, Ipv4Key } from "../bitcoin/p2p_addr.ts";
import type { Dialers } from "./dialer.ts";
import type { Candidate, Frontier } from "./frontier.ts";
import type { Intake } from "./intake.ts";
import { type Outcome, untested } from "./outcome.ts";
import { RouteWatch } from "./route_watch.ts";
import type { SweepSettings } from "./settings.ts";
import { Visit, type VisitHost } from "./visit.ts";

/** Dials start from a tick: started freely, they starve the loop and finished connects time out unread. */
const TICK_MS = 10;
/** No more of one tick counts against a deadline, so a stalled process blames no peer. */
const TICK_CREDIT_MS_MAX = 50;
const DEADLINE_CHECK_MS = 40;
/** Dials in a row that get no socket while none is open, before candidates are given up as not tested. */
const STARVED_DIALS_MAX = 20;

export interface SweepParts {
  readonly settings: SweepSettings;
  readonly clock: Clock;
  readonly dialers: Dialers;
  readonly frontier: Frontier;
  readonly intake: Intake;
}

export interface SweepHooks {
  /** Time that earlier sittings of this run took. */
  readonly spentMs: number;
  readonly bootstrapping: () => boolean;
  readonly onTick: () => void;
}

export type SweepEnd = "drained" | "budget" | "sampled";

/** The loop that owns the frontier: it paces dials, keeps their deadlines and files their outcomes. */
export class Sweep implements VisitHost<Candidate> {
  readonly settings: SweepSettings;
  readonly clock: Clock;
  nowMs = 0;
  settled = 0;
  reachable = 0;
  /** Real time in which a dial was under way, as against only waiting for old nodes. */
  diallingMs = 0;
  readonly late = { admitted: 0, turnedAway: 0 };
  readonly spareBuffers: Uint8Array[] = [];
  readonly isKnown = (key: Ipv4Key): boolean => this.#parts.frontier.hasIpv4(key);

  readonly #parts: SweepParts;
  readonly #dialling = new Set<Visit<Candidate>>();
  readonly #waiting = new Set<Visit<Candidate>>();
  readonly #running = new Set<Promise<void>>();
  readonly #routes = new RouteWatch();
  readonly #retried = new Set<Candidate>();
  readonly #retries: { readonly candidate: Candidate; readonly dueMs: number }[] = [];
  readonly #deferred: Candidate[] = [];
  #started = 0;
  #allowance = 0;
  #socketsMax: number;
  #starvedDials = 0;
  #checkedAtMs = 0;
  #closing: "keep reachable" | "keep none" | undefined;

  constructor(parts: SweepParts) {
    this.#parts = parts;
    this.settings = parts.settings;
    this.clock = parts.clock;
    this.#socketsMax = parts.settings.concurrency;
    for (const { outcome, network } of parts.frontier.candidates()) {
      if (outcome !== undefined) this.settled++;
      if (outcome?.kind !== "reachable") continue;
      this.reachable++;
      this.#routes.answered(network);
    }
  }

  get waiting(): number {
    return this.#waiting.size;
  }

  async run({ spentMs, bootstrapping, onTick }: SweepHooks, signal: AbortSignal): Promise<SweepEnd> {
    const startedMs = this.clock.monotonicMs();
    let closing: "keep reachable" | "keep none" = "keep none";
    try {
      for (let lastMs = startedMs;;) {
        await this.clock.sleep(TICK_MS);
        signal.throwIfAborted();
        const tickMs = this.clock.monotonicMs();
        if (this.#dialling.size > 0) this.diallingMs += tickMs - lastMs;
        this.#tick(Math.min(tickMs - lastMs, TICK_CREDIT_MS_MAX));
        lastMs = tickMs;
        onTick();
        const end = this.#end(spentMs + tickMs - startedMs, bootstrapping());
        if (end === undefined) continue;
        closing = "keep reachable";
        return end;
      }
    } finally {
      // An interrupted visit is not filed, so the next sitting makes it again and gets its addresses.
      this.#closing = closing;
      for (const visit of [...this.#dialling, ...this.#waiting]) visit.stop();
      await Promise.all(this.#running);
    }
  }

  shookHands(): void {
    this.reachable++;
  }

  heard({ target }: Visit<Candidate>, gossip: readonly Gossip[]): void {
    this.#parts.intake.admitFromPeer(target, gossip);
  }

  admitLate(visit: Visit<Candidate>): boolean {
    if (this.#waiting.size >= this.settings.latePoolSize || this.late.admitted >= this.settings.latePeersMax) {
      this.late.turnedAway++;
      return false;
    }
    this.late.admitted++;
    this.#dialling.delete(visit);
    this.#waiting.add(visit);
    return true;
  }

  get #sampled(): boolean {
    return this.#started >= this.settings.dialsMax || this.reachable >= this.settings.reachableTarget;
  }

  #end(elapsedMs: number, bootstrapping: boolean): SweepEnd | undefined {
    if (elapsedMs >= this.settings.budgetMs) return "budget";
    if (this.#dialling.size + this.#retries.length + this.#deferred.length > 0) return undefined;
    if (this.#sampled) return "sampled";
    return bootstrapping || this.#waiting.size > 0 || this.#parts.frontier.hasNext ? undefined : "drained";
  }

  #tick(elapsedMs: number): void {
    this.nowMs += elapsedMs;
    if (this.nowMs - this.#checkedAtMs >= DEADLINE_CHECK_MS) {
      this.#checkedAtMs = this.nowMs;
      for (const visits of [this.#dialling, this.#waiting]) {
        for (const visit of visits) if (visit.deadlineMs <= this.nowMs) visit.expire();
      }
      // Feel the way back up after a shortage of sockets.
      this.#socketsMax = Math.min(this.settings.concurrency, this.#socketsMax + 1);
    }
    // Only the fraction of a dial carries over, so an idle spell earns no burst.
    this.#allowance = Math.min(this.#allowance, 1) % 1 + this.settings.rate * elapsedMs / 1000;
    for (; this.#allowance >= 1 && this.#dialling.size < this.#socketsMax; this.#allowance--) {
      const candidate = this.#next();
      if (candidate === undefined) break;
      this.#start(candidate);
    }
  }

  #next(): Candidate | undefined {
    if (this.#deferred.length > 0) return this.#deferred.pop();
    if (this.#retries.length > 0 && this.#retries[0]!.dueMs <= this.nowMs) return this.#retries.shift()!.candidate;
    const candidate = this.#sampled ? undefined : this.#parts.frontier.next();
    if (candidate !== undefined) this.#started++;
    return candidate;
  }

  #start(candidate: Candidate): void {
    const visit = new Visit(candidate, this);
    const dial = this.#routes.dialling(candidate.network);
    this.#dialling.add(visit);
    const running = visit.run(this.#parts.dialers[candidate.network]!).then((outcome) => {
      this.#running.delete(running);
      this.#dialling.delete(visit);
      this.#waiting.delete(visit);
      if (this.#closing === undefined) this.#judge(visit, outcome, dial);
      else if (this.#closing === "keep reachable" && outcome.kind === "reachable") this.#settle(candidate, outcome);
    });
    this.#running.add(running);
  }

  #judge(visit: Visit<Candidate>, outcome: Outcome, dial: number): void {
    const candidate = visit.target;
    const reason = outcome.kind === "reachable" ? undefined : outcome.reason;
    if (reason === "SocketUnavailable") return this.#outOfSockets(candidate, outcome);
    this.#starvedDials = 0;
    if (visit.connected || reason === "ConnectionRefused") this.#routes.answered(candidate.network);
    const noRoute = reason === "NetworkUnreachable";
    const ourRoute = noRoute && this.#routes.unreachableFromHere(candidate.network, dial);
    // A full node accepts and then closes without a word, but may have room later.
    const closedEarly = (reason === "EndOfStream" || reason === "ConnectionResetByPeer") && !visit.gotVersion;
    if ((closedEarly || noRoute) && !this.#retried.has(candidate)) {
      this.#retried.add(candidate);
      this.#retries.push({ candidate, dueMs: this.nowMs + this.settings.retryDelayMs });
    } else this.#settle(candidate, ourRoute ? untested("NetworkUnreachable") : outcome);
  }

  /** Makes do with the sockets that there are, and dials the candidate again when one is free. */
  #outOfSockets(candidate: Candidate, outcome: Outcome): void {
    const open = this.#dialling.size + this.#waiting.size;
    if (this.#starvedDials >= STARVED_DIALS_MAX) return this.#settle(candidate, outcome);
    if (open === 0) this.#starvedDials++;
    this.#socketsMax = Math.min(this.#socketsMax, this.#dialling.size);
    this.#deferred.push(candidate);
  }

  #settle(candidate: Candidate, outcome: Outcome): void {
    this.settled++;
    this.#parts.frontier.settle(candidate, outcome);
  }
}
