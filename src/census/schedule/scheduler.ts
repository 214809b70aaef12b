import type { Clock } from "../../base/clock.ts";
import type { PeerNetwork } from "../../bitcoin/p2p/endpoint.ts";
import type { Gossip, Ipv4Key } from "../../bitcoin/p2p/addr.ts";
import { Backlog } from "./backlog.ts";
import { type Control, Controls } from "./controls.ts";
import type { Candidate } from "./dial_queue.ts";
import type { OwnChain } from "../net/chain_check.ts";
import type { DialPath } from "../net/dialer.ts";
import type { Frontier } from "./frontier.ts";
import type { CandidateCollector } from "./collector.ts";
import { DialPool } from "./dial_pool.ts";
import type { Outcome } from "../net/outcome.ts";
import type { SchedulerSettings } from "../settings.ts";
import { outageFailure, OutcomeClassifier } from "./classifier.ts";
import { Visit, type VisitHost, type VisitPlan } from "../net/visit.ts";
import { ShortDeadline } from "./short_deadline.ts";

/**
 * Each tick waits for several quiet pauses in a row, because one pause can end before the runtime polls the sockets.
 */
const PAUSE_MS = 3;
const QUIET_PAUSES = 3;
/** A tick advances the deadline clock by at most this much, so that a stalled process times out no peer. */
const TICK_ADVANCE_MS_MAX = 50;
const DEADLINE_CHECK_MS = 40;
/** This many completions in a pause mean that more may be waiting. */
const BUSY_COMPLETIONS = 32;
/** Limits the wait for a quiet pause. Otherwise peers that never stop sending could postpone every deadline. */
const CATCH_UP_MS_MAX = 1000;
/** With fewer control nodes than this, all may be offline or full, so any reply counts as a successful control. */
const CONTROLS_ENOUGH = 3;
/**
 * Once this many nodes in a row have named only known addresses, the old nodes are unlikely to know more. They then get
 * a share of the dialling time after the last dial, up to a limit, and not their whole deadline.
 */
const SATURATION = { replies: 1000, waitShare: 0.1, waitMsMax: 10_000 };

export interface SchedulerParts {
  readonly settings: SchedulerSettings;
  readonly clock: Clock;
  readonly paths: readonly DialPath[];
  readonly frontier: Frontier;
  readonly collector: CandidateCollector;
  readonly ownChain: OwnChain | undefined;
  /** Tells whether to ask a node for its addresses. */
  readonly asksForAddresses: (candidate: Candidate) => boolean;
  /** Tells whether an address is a seed, or has answered an earlier run. */
  readonly isKnownNode: (candidate: Candidate) => boolean;
  /** For each network, this many nodes answered earlier runs within a day. */
  readonly recentNodes: ReadonlyMap<string, number>;
}

export interface SchedulerHooks {
  /** The run had already taken this long before it was resumed. */
  readonly spentMs: number;
  readonly bootstrapping: () => boolean;
  readonly onTick: () => void;
}

export type EndReason = "drained" | "budget" | "sampled";

function wasRefusedDirectly({ path }: DialPool, outcome: Outcome): boolean {
  return !path.proxied && outcome.kind === "failed" && outcome.reason === "ConnectionRefused";
}

/** Runs the crawl's main loop, which starts dials at the allowed rate in each pool and enforces their deadlines. */
export class DialScheduler implements VisitHost<Candidate> {
  readonly settings: SchedulerSettings;
  readonly clock: Clock;
  readonly classifier: OutcomeClassifier;
  readonly ownChain: OwnChain | undefined;
  /** This is undefined unless a path shortens its deadline, which only the direct path for IPv4 and IPv6 does. */
  readonly shortDeadline: ShortDeadline | undefined;
  nowMs = 0;
  reachable = 0;
  completions = 0;
  /**
   * This is the real time during which a dial was in progress. Time spent only waiting for late addresses is left out.
   */
  diallingMs = 0;
  readonly late = { admitted: 0, turnedAway: 0, abandoned: 0 };
  readonly spareBuffers: Uint8Array[] = [];
  readonly isKnown = (key: Ipv4Key): boolean => this.#parts.frontier.mentionIpv4(key);

  readonly #parts: SchedulerParts;
  readonly #pools = new Map<DialPath, DialPool>();
  /** Several pools may dial from one backlog. */
  readonly #poolsByBacklog = new Map<Backlog, DialPool[]>();
  readonly #controls = new Controls();
  readonly #connected = new Set<Visit<Candidate>>();
  readonly #awaitingAddresses = new Set<Visit<Candidate>>();
  readonly #running = new Set<Promise<void>>();
  #candidatesStarted = 0;
  /** The rate limit is a token bucket, and each dial takes one token. */
  #dialTokens = 0;
  #checkedAtMs = 0;
  #dialledAtMs = 0;
  #repliesWithoutNewAddresses = 0;
  #closing: "keep reachable" | "keep none" | undefined;

  constructor(parts: SchedulerParts) {
    const { settings, frontier, paths } = parts;
    this.#parts = parts;
    this.settings = settings;
    this.clock = parts.clock;
    this.ownChain = parts.ownChain;
    const shortened = paths.find(({ shortensDeadline }) => shortensDeadline);
    this.shortDeadline = shortened && new ShortDeadline(shortened.connectTimeoutMs, parts.isKnownNode);
    this.classifier = new OutcomeClassifier(settings, frontier, this);
    for (const [group, groupPaths] of Map.groupBy(paths, (path) => path.group)) {
      const backlog = new Backlog(frontier.queue(group));
      for (const path of groupPaths) this.#pools.set(path, new DialPool(path, backlog, settings.retryDelayMs));
      this.#poolsByBacklog.set(backlog, groupPaths.map((path) => this.#pools.get(path)!));
    }
    for (const candidate of frontier.candidates()) {
      if (candidate.outcome !== undefined) this.classifier.settled++;
      if (candidate.outcome?.kind !== "reachable") continue;
      this.reachable++;
      this.#controls.add({ node: candidate, transport: candidate.outcome.transport });
    }
  }

  get waiting(): number {
    return this.#awaitingAddresses.size;
  }

  async run({ spentMs, bootstrapping, onTick }: SchedulerHooks, signal: AbortSignal): Promise<EndReason> {
    const startedMs = this.clock.monotonicMs();
    let closing: "keep reachable" | "keep none" = "keep none";
    try {
      for (let lastMs = startedMs;;) {
        await this.#catchUp();
        signal.throwIfAborted();
        const tickMs = this.clock.monotonicMs();
        if (this.#running.size > this.#awaitingAddresses.size) this.diallingMs += tickMs - lastMs;
        this.#tick(Math.min(tickMs - lastMs, TICK_ADVANCE_MS_MAX), bootstrapping());
        lastMs = tickMs;
        onTick();
        const end = this.#endIfDone(spentMs + tickMs - startedMs, bootstrapping());
        if (end === undefined) continue;
        closing = "keep reachable";
        return end;
      }
    } finally {
      // An interrupted visit is not recorded, so that the resumed run repeats it and gets its addresses.
      this.#closing = closing;
      if (closing === "keep reachable") this.late.abandoned = this.#awaitingAddresses.size;
      for (const { dialling } of this.#pools.values()) for (const visit of dialling) visit.stop();
      for (const visit of this.#awaitingAddresses) visit.stop();
      await Promise.all(this.#running);
    }
  }

  onConnect(visit: Visit<Candidate>): void {
    this.#connected.add(visit);
    const { path, purpose } = visit.plan;
    if (purpose !== "control") this.#shortDeadlineOn(path)?.connected(visit.target, this.nowMs - visit.startedMs);
    this.#pools.get(path)!.connecting.delete(visit);
    if (!path.proxied) this.#pools.get(path)!.watch(visit.target.network).replied(this.nowMs, "accepted");
  }

  onHandshake(visit: Visit<Candidate>): void {
    const { plan, target } = visit;
    const pool = this.#pools.get(plan.path)!;
    pool.watch(target.network).pending.delete(visit);
    this.classifier.succeeded(pool, visit);
    if (plan.purpose === "control") return;
    this.reachable++;
    this.#controls.add({ node: target, transport: plan.transport });
  }

  onAddresses({ target }: Visit<Candidate>, gossip: readonly Gossip[]): void {
    const { collector, frontier } = this.#parts;
    const before = frontier.everAdded;
    collector.admitFromPeer(target, gossip);
    if (frontier.everAdded > before) this.#repliesWithoutNewAddresses = 0;
  }

  mayWaitForAddresses(visit: Visit<Candidate>): boolean {
    if (
      this.#awaitingAddresses.size >= this.settings.latePoolSize || this.late.admitted >= this.settings.latePeersMax
    ) {
      this.late.turnedAway++;
      return false;
    }
    this.late.admitted++;
    this.#pools.get(visit.plan.path)!.dialling.delete(visit);
    this.#awaitingAddresses.add(visit);
    return true;
  }

  get #sampleIsComplete(): boolean {
    return this.#candidatesStarted >= this.settings.dialsMax || this.reachable >= this.settings.reachableTarget;
  }

  /**
   * Waits until pending I/O has been handled. The runtime delivers 128 completions per event-loop turn, mostly the
   * newest, so under a constant stream of new dials an older connection could wait past its deadline.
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
    for (const { dialling } of this.#pools.values()) {
      for (const visit of dialling) if (visit.deadlineMs <= this.nowMs && !visit.connected) visit.expire();
    }
  }

  #shortDeadlineOn({ shortensDeadline }: DialPath): ShortDeadline | undefined {
    return shortensDeadline ? this.shortDeadline : undefined;
  }

  #hasWork(backlog: Backlog): boolean {
    return backlog.hasRepeats || (!this.#sampleIsComplete && backlog.queue.hasNext);
  }

  /** Tells whether a pool has a dial in progress or still to make. */
  #isActive(pool: DialPool): boolean {
    if (pool.busy || (!pool.givenUp && this.#hasWork(pool.backlog))) return true;
    return pool.watches.entries().some(([network, watch]) =>
      !watch.givenUp && (watch.postponed.length > 0 || (watch.holding && this.#controls.count(network) > 0))
    );
  }

  #endIfDone(elapsedMs: number, bootstrapping: boolean): EndReason | undefined {
    if (elapsedMs >= this.settings.budgetMs) return "budget";
    if (this.#pools.values().some((pool) => this.#isActive(pool))) {
      this.#dialledAtMs = this.nowMs;
      return undefined;
    }
    if (!this.#sampleIsComplete) {
      const saturated = this.#repliesWithoutNewAddresses >= SATURATION.replies &&
        this.nowMs - this.#dialledAtMs >= Math.min(SATURATION.waitShare * this.diallingMs, SATURATION.waitMsMax);
      if (bootstrapping || this.#awaitingAddresses.size > 0 && !saturated) return undefined;
      if (this.#poolsByBacklog.keys().some(({ queue }) => queue.releaseStaleSeeds())) return undefined;
    }
    const end = this.#sampleIsComplete ? "sampled" : "drained";
    for (const pool of this.#pools.values()) {
      for (const network of pool.watches.keys()) {
        this.classifier.settleRemaining(pool, network, this.#parts.recentNodes.get(network) ?? 0);
      }
      for (;;) {
        const undialled = this.#nextCandidate(pool.backlog, Infinity);
        if (undialled === undefined) break;
        this.classifier.settle(undialled, outageFailure(pool));
      }
    }
    return end;
  }

  #tick(elapsedMs: number, bootstrapping: boolean): void {
    this.nowMs += elapsedMs;
    if (this.nowMs - this.#checkedAtMs >= DEADLINE_CHECK_MS) {
      this.#checkedAtMs = this.nowMs;
      this.#expireOverdue();
      for (const pool of this.#pools.values()) pool.raiseLimit();
    }
    for (const { path, backlog } of this.#pools.values()) {
      const idle = !this.#sampleIsComplete && !this.#hasWork(backlog);
      for (const candidate of this.#shortDeadlineOn(path)?.takeRetries({ idle }) ?? []) backlog.defer(candidate);
    }
    // Carry over only the fraction of a token, so that an idle period is not followed by a burst.
    this.#dialTokens = Math.min(this.#dialTokens, 1) % 1 + this.settings.rate * elapsedMs / 1000;
    // Move each pool that starts a dial to the back, so that all get a turn however low the rate.
    while (this.#dialTokens >= 1) {
      const pool = this.#pools.values().find((each) => this.#tryStartDial(each));
      if (pool === undefined) break;
      this.#dialTokens--;
      if (this.#pools.size === 1) continue;
      this.#pools.delete(pool.path);
      this.#pools.set(pool.path, pool);
    }
    for (const [backlog, pools] of this.#poolsByBacklog) {
      const idle = !pools.some((pool) => pool.busy) && !this.#hasWork(backlog);
      if (idle && !bootstrapping) backlog.queue.releaseStaleSeeds();
      for (const pool of pools) for (const network of pool.watches.keys()) this.#watchNetwork(pool, network, idle);
    }
  }

  #nextCandidate(backlog: Backlog, nowMs: number): Candidate | undefined {
    const repeat = backlog.nextRepeat(nowMs);
    if (repeat !== undefined || this.#sampleIsComplete) return repeat;
    const candidate = backlog.queue.next();
    if (candidate !== undefined) this.#candidatesStarted++;
    return candidate;
  }

  /** Starts one dial. Returns false if the pool is full, or has nothing to dial now. */
  #tryStartDial(pool: DialPool): boolean {
    if (!pool.hasRoom(this.nowMs)) return false;
    for (;;) {
      const candidate = this.#nextCandidate(pool.backlog, this.nowMs);
      if (candidate === undefined) return false;
      const watch = pool.watch(candidate.network);
      if (watch.allowsDials(this.nowMs)) {
        this.#dial(pool, candidate);
        return true;
      }
      watch.postponed.push(candidate);
    }
  }

  #dial(pool: DialPool, candidate: Candidate): void {
    const watch = pool.watch(candidate.network);
    const purpose = this.#parts.asksForAddresses(candidate) ? "harvest" : "test";
    const { path } = pool;
    const connectTimeoutMs = this.#shortDeadlineOn(path)?.dialStarted(candidate) ?? path.connectTimeoutMs;
    const plan = { path, transport: this.classifier.transportFor(candidate), connectTimeoutMs, purpose } as const;
    const visit = this.#startVisit(pool, candidate, plan, (outcome) => {
      watch.pending.delete(visit);
      if (outcome.kind === "reachable" && outcome.disclosed > 1) this.#repliesWithoutNewAddresses++;
      if (this.#closing !== undefined) {
        if (this.#closing === "keep reachable" && outcome.kind === "reachable") {
          this.classifier.settle(candidate, outcome);
        }
      } else if (outcome.kind !== "untested" || outcome.reason !== "SocketUnavailable") {
        pool.gotSocket();
        if (wasRefusedDirectly(pool, outcome)) watch.replied(this.nowMs, "refused");
        this.classifier.classify(pool, visit, outcome);
      } else if (pool.ranOutOfSockets(this.#running.size === 0)) pool.backlog.defer(candidate);
      else this.classifier.settle(candidate, outcome);
    });
    watch.dialStarted(visit, this.nowMs);
  }

  #watchNetwork(pool: DialPool, network: PeerNetwork, idle: boolean): void {
    const { backlog } = pool;
    const watch = pool.watch(network);
    if (watch.allowsDials(this.nowMs)) {
      for (const candidate of watch.postponed.splice(0).reverse()) backlog.defer(candidate);
    }
    if (watch.givenUp && this.#poolsByBacklog.get(backlog)!.some((other) => !other.watch(network).givenUp)) {
      for (const { candidate } of watch.releaseAll()) backlog.defer(candidate);
    }
    const control = watch.wantsControl(this.nowMs, idle) ? this.#controls.next(network) : undefined;
    if (control !== undefined) this.#dialControl(pool, control);
  }

  #dialControl(pool: DialPool, { node, transport }: Control): void {
    const watch = pool.watch(node.network);
    watch.controlStarted(this.nowMs);
    pool.controls++;
    const { path } = pool;
    const plan = { path, transport, connectTimeoutMs: path.connectTimeoutMs, purpose: "control" } as const;
    const visit = this.#startVisit(pool, node, plan, (outcome) => {
      pool.controls--;
      if (this.#closing !== undefined) return;
      if (outcome.kind === "reachable") return watch.controlEnded(this.nowMs, false);
      const replied = visit.connected || wasRefusedDirectly(pool, outcome);
      const passed = replied && this.#controls.count(node.network) < CONTROLS_ENOUGH;
      const crowdedOut = outcome.reason === "SocketUnavailable" && this.#running.size > 0;
      watch.controlEnded(this.nowMs, !passed && !crowdedOut);
      if (passed) this.classifier.succeeded(pool, visit);
      else this.classifier.controlFailed(node, outcome);
    });
  }

  #startVisit(
    pool: DialPool,
    candidate: Candidate,
    plan: VisitPlan,
    onEnd: (outcome: Outcome) => void,
  ): Visit<Candidate> {
    const visit = new Visit(candidate, plan, this);
    pool.dialling.add(visit);
    if (plan.path.connectsMax !== undefined && plan.purpose !== "control") pool.connecting.add(visit);
    const running = visit.run().then((outcome) => {
      this.#running.delete(running);
      pool.dialling.delete(visit);
      pool.connecting.delete(visit);
      this.#connected.delete(visit);
      this.#awaitingAddresses.delete(visit);
      onEnd(outcome);
    });
    this.#running.add(running);
    return visit;
  }
}
