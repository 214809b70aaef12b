import type { TransportName } from "../bitcoin/p2p_transport.ts";
import { Attempts, underMode } from "./attempts.ts";
import type { Candidate } from "./dial_queue.ts";
import type { Frontier } from "./frontier.ts";
import type { Lane } from "./lane.ts";
import { type Outcome, untested } from "./outcome.ts";
import { PROXY_UNAVAILABLE } from "./proxy_socket.ts";
import { RouteWatch } from "./route_watch.ts";
import type { SweepSettings } from "./settings.ts";
import type { Visit } from "./visit.ts";

/** A proxy that has reached nobody is believed about a few peers, and not about this many. */
const UNPROVEN_MISSES_MAX = 20;

/** Decides what each ended dial means: an outcome to file, a reason to dial again, or a doubt to hold. */
export class Verdicts {
  settled = 0;
  readonly routes = new RouteWatch();
  readonly #settings: SweepSettings;
  readonly #frontier: Frontier;
  readonly #time: { readonly nowMs: number };
  /** Only candidates that have missed, and are not settled yet. */
  readonly #attempts = new Map<Candidate, Attempts>();
  readonly #untried: Attempts;

  constructor(settings: SweepSettings, frontier: Frontier, time: { readonly nowMs: number }) {
    this.#settings = settings;
    this.#frontier = frontier;
    this.#time = time;
    this.#untried = new Attempts(settings.transport);
  }

  transportFor(candidate: Candidate): TransportName {
    return (this.#attempts.get(candidate) ?? this.#untried).transport;
  }

  /** `dial` is the number that `routes` gave it. */
  judge(lane: Lane, visit: Visit<Candidate>, outcome: Outcome, dial: number): void {
    const { target: candidate, startedMs } = visit;
    const reason = outcome.kind === "reachable" ? undefined : outcome.reason;
    if (visit.connected || reason === "ConnectionRefused") this.routes.answered(candidate.network);
    if (reason === "ProxyUnavailable") {
      lane.proxy!.strike(this.#time.nowMs);
      return this.#redial(lane, candidate);
    }
    if (reason === "NetworkUnreachable" && this.routes.unreachableFromHere(candidate.network, dial)) {
      outcome = untested(reason);
    }
    const again = reason === "NetworkUnreachable" || reason === "ProxyRefused"
      ? this.#attemptsOn(candidate).unrouted()
      : visit.refusedTransport(outcome) && this.#attemptsOn(candidate).refused();
    if (again) this.#retry(lane, candidate);
    else if (outcome.kind === "failed" && lane.proxy) lane.proxy.hold({ candidate, miss: outcome, startedMs });
    else this.settle(candidate, outcome);
  }

  /** A lane's proxy has just reached a node. */
  proven(lane: Lane): void {
    const { standing = [], overlapped = [] } = lane.proxy?.answered(this.#time.nowMs) ?? {};
    for (const { candidate, miss } of standing) this.settle(candidate, miss);
    for (const { candidate } of overlapped) this.#redial(lane, candidate);
  }

  /** A lane's proxy has reached nobody, and has nobody left to try. Its silence proves nothing. */
  unproven(lane: Lane): void {
    const held = lane.proxy!.release();
    for (const { candidate, miss } of held) {
      const believed = held.length < UNPROVEN_MISSES_MAX && miss.reason !== "ConnectTimeout";
      this.settle(candidate, believed ? miss : PROXY_UNAVAILABLE);
    }
  }

  settle(candidate: Candidate, outcome: Outcome): void {
    this.settled++;
    this.#attempts.delete(candidate);
    this.#frontier.settle(candidate, underMode(this.#settings.transport, outcome));
  }

  #redial(lane: Lane, candidate: Candidate): void {
    if (this.#attemptsOn(candidate).letDown()) this.#retry(lane, candidate);
    else this.settle(candidate, PROXY_UNAVAILABLE);
  }

  #retry({ backlog }: Lane, candidate: Candidate): void {
    backlog.retryAt(this.#time.nowMs + this.#settings.retryDelayMs, candidate);
  }

  #attemptsOn(candidate: Candidate): Attempts {
    if (!this.#attempts.has(candidate)) this.#attempts.set(candidate, new Attempts(this.#settings.transport));
    return this.#attempts.get(candidate)!;
  }
}
