import type { Clock } from "../base/clock.ts";
import type { Gossip, Ipv4Key } from "../bitcoin/p2p_addr.ts";
import { Backlog } from "./backlog.ts";
import type { Candidate } from "./dial_queue.ts";
import { type DialPath, groupOf } from "./dialer.ts";
import type { Frontier } from "./frontier.ts";
import type { Intake } from "./intake.ts";
import { Lane } from "./lane.ts";
import type { Outcome } from "./outcome.ts";
import { PROXY_UNAVAILABLE } from "./proxy_socket.ts";
import type { SweepSettings } from "./settings.ts";
import { Verdicts } from "./verdicts.ts";
import { Visit, type VisitHost, type VisitPlan } from "./visit.ts";

/** Dials start from a tick. It follows several quiet pauses: one can end before the runtime looks at the sockets. */
const PAUSE_MS = 3;
const QUIET_PAUSES = 3;
/** No more of one tick counts against a deadline, so a stalled process blames no peer. */
const TICK_CREDIT_MS_MAX = 50;
const DEADLINE_CHECK_MS = 40;
/** This many completions in a pause mean that more may be waiting. */
const BUSY_COMPLETIONS = 32;
/** Or peers that never stop sending could hold every deadline off. */
const CATCH_UP_MS_MAX = 1000;

export interface SweepParts {
  readonly settings: SweepSettings;
  readonly clock: Clock;
  readonly paths: readonly DialPath[];
  readonly frontier: Frontier;
  readonly intake: Intake;
  /** Whether to ask a node for its addresses. */
  readonly harvests: (candidate: Candidate) => boolean;
}

export interface SweepHooks {
  /** Time that earlier sittings of this run took. */
  readonly spentMs: number;
  readonly bootstrapping: () => boolean;
  readonly onTick: () => void;
}

export type SweepEnd = "drained" | "budget" | "sampled";

/** The loop that owns the frontier: it paces each lane's dials and keeps their deadlines. */
export class Sweep implements VisitHost<Candidate> {
  readonly settings: SweepSettings;
  readonly clock: Clock;
  readonly verdicts: Verdicts;
  nowMs = 0;
  reachable = 0;
  completions = 0;
  /** Real time in which a dial was under way, as against only waiting for old nodes. */
  diallingMs = 0;
  readonly late = { admitted: 0, turnedAway: 0 };
  readonly spareBuffers: Uint8Array[] = [];
  readonly isKnown = (key: Ipv4Key): boolean => this.#parts.frontier.hasIpv4(key);

  readonly #parts: SweepParts;
  readonly #lanes = new Map<DialPath, Lane>();
  /** Each group's lanes. */
  readonly #groups = new Map<Backlog, Lane[]>();
  readonly #connected = new Set<Visit<Candidate>>();
  readonly #waiting = new Set<Visit<Candidate>>();
  readonly #running = new Set<Promise<void>>();
  #started = 0;
  #allowance = 0;
  #checkedAtMs = 0;
  #closing: "keep reachable" | "keep none" | undefined;

  constructor(parts: SweepParts) {
    const { settings, frontier, paths } = this.#parts = parts;
    this.settings = settings;
    this.clock = parts.clock;
    this.verdicts = new Verdicts(settings, frontier, this);
    for (const [group, own] of Map.groupBy(paths, (path) => path.group)) {
      const backlog = new Backlog(frontier.queue(group));
      for (const path of own) this.#lanes.set(path, new Lane(path, backlog, settings.retryDelayMs));
      this.#groups.set(backlog, own.map((path) => this.#lanes.get(path)!));
    }
    for (const candidate of frontier.candidates()) {
      if (candidate.outcome !== undefined) this.verdicts.settled++;
      if (candidate.outcome?.kind !== "reachable") continue;
      this.reachable++;
      this.verdicts.routes.answered(candidate.network);
      this.#lanes.values().find(({ path }) => path.group === groupOf(candidate.network))!.backlog.answered.push(
        candidate,
      );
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
        await this.#catchUp();
        signal.throwIfAborted();
        const tickMs = this.clock.monotonicMs();
        if (this.#running.size > this.#waiting.size) this.diallingMs += tickMs - lastMs;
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
      for (const { dialling } of this.#lanes.values()) for (const visit of dialling) visit.stop();
      for (const visit of this.#waiting) visit.stop();
      await Promise.all(this.#running);
    }
  }

  connected(visit: Visit<Candidate>): void {
    this.#connected.add(visit);
  }

  shookHands({ plan, target }: Visit<Candidate>): void {
    if (plan.purpose === "control") return;
    const lane = this.#lanes.get(plan.path)!;
    this.reachable++;
    lane.backlog.answered.push(target);
    this.verdicts.proven(lane);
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
    this.#lanes.get(visit.plan.path)!.dialling.delete(visit);
    this.#waiting.add(visit);
    return true;
  }

  get #sampled(): boolean {
    return this.#started >= this.settings.dialsMax || this.reachable >= this.settings.reachableTarget;
  }

  /**
   * Waits until nothing is ready. The runtime hands over 128 completions a turn, mostly the newest: with new dials always
   * coming, a connection that was made at once would wait past its deadline.
   */
  async #catchUp(): Promise<void> {
    const untilMs = this.clock.monotonicMs() + CATCH_UP_MS_MAX;
    for (let quiet = 0; quiet < QUIET_PAUSES && this.clock.monotonicMs() < untilMs;) {
      this.completions = 0;
      await this.clock.sleep(PAUSE_MS);
      quiet = this.completions < BUSY_COMPLETIONS ? quiet + 1 : 0;
    }
  }

  #expireOverdue(): void {
    for (const visit of this.#connected) if (visit.deadlineMs <= this.nowMs) visit.expire();
    for (const { dialling } of this.#lanes.values()) {
      // A lane's dials fall due in the order that they began.
      for (const visit of dialling) {
        if (visit.connected) continue;
        if (visit.deadlineMs > this.nowMs) break;
        visit.expire();
      }
    }
  }

  #hasWork(backlog: Backlog): boolean {
    return backlog.hasRepeats || (!this.#sampled && backlog.queue.hasNext);
  }

  #end(elapsedMs: number, bootstrapping: boolean): SweepEnd | undefined {
    if (elapsedMs >= this.settings.budgetMs) return "budget";
    if (this.#lanes.values().some((lane) => lane.busy || this.#hasWork(lane.backlog))) return undefined;
    return this.#sampled ? "sampled" : bootstrapping || this.#waiting.size > 0 ? undefined : "drained";
  }

  #tick(elapsedMs: number): void {
    this.nowMs += elapsedMs;
    if (this.nowMs - this.#checkedAtMs >= DEADLINE_CHECK_MS) {
      this.#checkedAtMs = this.nowMs;
      this.#expireOverdue();
      for (const lane of this.#lanes.values()) lane.widen();
    }
    // Only the fraction of a dial carries over, so an idle spell earns no burst.
    this.#allowance = Math.min(this.#allowance, 1) % 1 + this.settings.rate * elapsedMs / 1000;
    // The lane that was served goes to the back, so that each gets its turn however low the rate.
    for (let lane; this.#allowance >= 1 && (lane = this.#lanes.values().find((each) => this.#startOn(each)));) {
      this.#allowance--;
      if (this.#lanes.size === 1) continue;
      this.#lanes.delete(lane.path);
      this.#lanes.set(lane.path, lane);
    }
    for (const [backlog, lanes] of this.#groups) this.#watchProxies(backlog, lanes);
  }

  #next(backlog: Backlog, nowMs: number): Candidate | undefined {
    const repeat = backlog.nextRepeat(nowMs);
    if (repeat !== undefined || this.#sampled) return repeat;
    const candidate = backlog.queue.next();
    if (candidate !== undefined) this.#started++;
    return candidate;
  }

  /** False if the lane is full, or has nothing to dial now. */
  #startOn(lane: Lane): boolean {
    const candidate = lane.hasRoom(this.nowMs) ? this.#next(lane.backlog, this.nowMs) : undefined;
    if (candidate === undefined) return false;
    const dial = this.verdicts.routes.dialling(candidate.network);
    this.#visit(lane, candidate, this.#parts.harvests(candidate) ? "harvest" : "test", (visit, outcome) => {
      if (this.#closing !== undefined) {
        if (this.#closing === "keep reachable" && outcome.kind === "reachable") {
          this.verdicts.settle(candidate, outcome);
        }
      } else if (outcome.kind !== "untested" || outcome.reason !== "SocketUnavailable") {
        lane.gotSocket();
        this.verdicts.judge(lane, visit, outcome, dial);
      } else if (lane.ranOutOfSockets(this.#running.size === 0)) lane.backlog.defer(candidate);
      else this.verdicts.settle(candidate, outcome);
    });
    return true;
  }

  #watchProxies(backlog: Backlog, lanes: readonly Lane[]): void {
    for (const lane of lanes) {
      const { proxy, dialling } = lane;
      if (proxy === undefined) return;
      const idle = dialling.size === 0 && !this.#hasWork(backlog);
      if (proxy.dead && dialling.size === 0) { for (const { candidate } of proxy.release()) backlog.defer(candidate); }
      if (!proxy.wantsControl(this.nowMs, idle)) continue;
      const control = backlog.nextControl();
      if (control !== undefined) this.#control(lane, control);
      else if (idle) this.verdicts.unproven(lane);
    }
    if (!lanes.every((lane) => lane.proxy!.dead && !lane.busy)) return;
    for (let left; (left = this.#next(backlog, Infinity));) this.verdicts.settle(left, PROXY_UNAVAILABLE);
  }

  #control(lane: Lane, node: Candidate): void {
    const proxy = lane.proxy!;
    proxy.controlling = true;
    this.#visit(lane, node, "control", ({ connected }) => {
      proxy.controlling = false;
      if (connected) this.verdicts.proven(lane);
      else proxy.strike(this.nowMs);
    });
  }

  #visit(
    lane: Lane,
    candidate: Candidate,
    purpose: VisitPlan["purpose"],
    onEnd: (visit: Visit<Candidate>, outcome: Outcome) => void,
  ): void {
    const transport = this.verdicts.transportFor(candidate);
    const visit = new Visit(candidate, { path: lane.path, transport, purpose }, this);
    lane.dialling.add(visit);
    const running = visit.run().then((outcome) => {
      this.#running.delete(running);
      lane.dialling.delete(visit);
      this.#connected.delete(visit);
      this.#waiting.delete(visit);
      onEnd(visit, outcome);
    });
    this.#running.add(running);
  }
}
