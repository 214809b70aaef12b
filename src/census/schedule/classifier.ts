import type { PeerNetwork } from "../../bitcoin/p2p/endpoint.ts";
import type { TransportName } from "../../bitcoin/p2p/transport.ts";
import { applyTransportMode, Attempts } from "../net/attempts.ts";
import { isLocal } from "./controls.ts";
import type { Candidate } from "./dial_queue.ts";
import type { Frontier } from "./frontier.ts";
import type { DialPool } from "./dial_pool.ts";
import type { HeldFailure, Overlap } from "./outage_watch.ts";
import { type DialFailure, type Outcome, untested } from "../net/outcome.ts";
import { PROXY_UNAVAILABLE } from "../net/proxy_socket.ts";
import type { SchedulerSettings } from "../settings.ts";
import type { Visit } from "../net/visit.ts";
import type { ShortDeadline } from "./short_deadline.ts";

/** If no node of a network answers, this many failures suggest a local outage. */
const SUSPECT_FAILURES = 20;
/**
 * Fewer failures suffice when the evidence is stronger: every dial found no route, or the nodes answered within a day.
 */
const SUSPECT_STRONG_FAILURES = 3;
/**
 * Remote routers report "network unreachable" for a few addresses. This many, with no reply from any address, means
 * that the missing route is ours.
 */
const SUSPECT_UNROUTED_DIALS = 8;
/** This is the accepted chance of recording a live node as down because the proxy kept reporting a general failure. */
const FALSE_FAILURE_CHANCE = 0.001;
const NO_ROUTE = untested("NetworkUnreachable");
const PROXY_REFUSED = untested("ProxyRefused");

/** Counts what the dials to one network have shown so far. */
interface NetworkEvidence {
  handshakes: number;
  /** The SOCKS5 proxy reported this many general failures for nodes that proved to be up. */
  falseFailures: number;
  /** This count and the next leave out loopback and private addresses. */
  publicReplies: number;
  publicUnrouted: number;
}

interface SchedulerState {
  readonly nowMs: number;
  readonly shortDeadline: ShortDeadline | undefined;
}

function foundNoRoute({ reason }: DialFailure): boolean {
  return reason === "NetworkUnreachable" || reason === "HostUnreachable";
}

/** Returns the outcome to record for an address that an outage kept from being tested. */
export function outageFailure({ path }: DialPool, failure?: DialFailure): DialFailure {
  if (path.proxied) return PROXY_UNAVAILABLE;
  return failure !== undefined && foundNoRoute(failure) ? NO_ROUTE : untested("NetworkOutage");
}

/**
 * Decides what to do with each finished dial: record its outcome, retry it, or hold it until an outage is ruled out.
 */
export class OutcomeClassifier {
  /** This many candidates have a final outcome. */
  settled = 0;
  readonly #settings: SchedulerSettings;
  readonly #frontier: Frontier;
  readonly #scheduler: SchedulerState;
  /** The map holds only the candidates that have failed at least once and have no final outcome yet. */
  readonly #attempts = new Map<Candidate, Attempts>();
  readonly #noAttempts: Attempts;
  readonly #evidence = new Map<PeerNetwork, NetworkEvidence>();

  constructor(settings: SchedulerSettings, frontier: Frontier, scheduler: SchedulerState) {
    this.#settings = settings;
    this.#frontier = frontier;
    this.#scheduler = scheduler;
    this.#noAttempts = new Attempts(settings.transport);
  }

  transportFor(candidate: Candidate): TransportName {
    return (this.#attempts.get(candidate) ?? this.#noAttempts).transport;
  }

  classify(pool: DialPool, visit: Visit<Candidate>, outcome: Outcome): void {
    const { target: candidate, startedMs } = visit;
    const watch = pool.watch(candidate.network);
    const evidence = this.#evidenceOn(candidate);
    const reason = outcome.kind === "reachable" ? undefined : outcome.reason;
    if (visit.connected || reason === "ConnectionRefused") evidence.publicReplies += isLocal(candidate) ? 0 : 1;
    if (reason === "NetworkUnreachable") evidence.publicUnrouted += isLocal(candidate) ? 0 : 1;
    if (outcome.kind === "reachable") return this.settle(candidate, outcome);
    if (reason === "ProxyUnavailable") {
      watch.checkFailed(this.#scheduler.nowMs);
      return this.#retryAfterOutage(pool, candidate, outcome);
    }
    if (this.#mayRetry(pool, visit, outcome)) this.#retry(pool, candidate);
    else if (outcome.kind === "failed") {
      watch.hold({ candidate, failure: outcome, startedMs, endedMs: this.#scheduler.nowMs });
    } else this.settle(candidate, outcome);
  }

  /** Records that a pool can reach a network, and classifies the failures that were held until that was known. */
  succeeded(pool: DialPool, { target, startedMs, plan }: Visit<Candidate>): void {
    const evidence = this.#evidenceOn(target);
    evidence.handshakes++;
    evidence.falseFailures += this.#attempts.get(target)?.generalFailures ?? 0;
    const released = pool.watch(target.network).succeeded(startedMs, this.#scheduler.nowMs, plan.purpose === "control");
    for (const [held, overlap] of released) this.#classifyHeld(pool, held, overlap);
  }

  controlFailed(control: Candidate, { reason }: DialFailure): void {
    if (reason === "GeneralFailure") this.#evidenceOn(control).falseFailures++;
  }

  /**
   * Records the failures that are still held when nothing is left to dial, because the outage never ended or no node
   * ever answered. `recentNodes` is how many of the network's nodes answered earlier runs within a day.
   */
  settleRemaining(pool: DialPool, network: PeerNetwork, recentNodes: number): void {
    const watch = pool.watch(network);
    const held = watch.releaseAll();
    const allUnrouted = !pool.path.proxied && held.length >= SUSPECT_STRONG_FAILURES &&
      held.every(({ failure }) => foundNoRoute(failure));
    const suspectsOutage = watch.gotReply
      ? recentNodes >= SUSPECT_FAILURES
      : held.length >= SUSPECT_FAILURES || recentNodes >= SUSPECT_STRONG_FAILURES || allUnrouted;
    const outcomeOf = (failure: DialFailure): DialFailure => {
      if (watch.givenUp) return outageFailure(pool, failure);
      if (failure.reason === "NetworkUnreachable" && !watch.gotReply) return NO_ROUTE;
      if (failure.reason === "GeneralFailure") return PROXY_REFUSED;
      return suspectsOutage || (pool.path.proxied && failure.reason === "ConnectTimeout")
        ? outageFailure(pool, failure)
        : failure;
    };
    for (const { candidate, failure } of held) this.settle(candidate, outcomeOf(failure));
    for (const candidate of watch.postponed.splice(0)) {
      this.settle(candidate, outageFailure(pool, held.at(-1)?.failure));
    }
  }

  settle(candidate: Candidate, outcome: Outcome): void {
    // A silent address that is dialled again keeps its first outcome until then.
    if (candidate.outcome === undefined) this.settled++;
    const silent = outcome.kind === "failed" && outcome.reason === "ConnectTimeout";
    this.#scheduler.shortDeadline?.settled(candidate, { silent });
    this.#attempts.delete(candidate);
    this.#frontier.settle(candidate, applyTransportMode(this.#settings.transport, outcome));
  }

  #mayRetry({ path }: DialPool, visit: Visit<Candidate>, failure: DialFailure): boolean {
    const { reason } = failure;
    if (reason === "GeneralFailure") {
      const attempts = this.#attemptsOn(visit.target);
      attempts.generalFailures++;
      return attempts.generalFailures === 1;
    }
    if (reason === "NetworkUnreachable" || reason === "ProxyRefused" || (!path.proxied && foundNoRoute(failure))) {
      return this.#attemptsOn(visit.target).mayRetryAfterNoRoute();
    }
    return visit.mayHaveRefusedTransport(failure) && this.#attemptsOn(visit.target).mayRetryAfterHangUp();
  }

  #classifyHeld(pool: DialPool, { candidate, failure }: HeldFailure, overlap: Overlap): void {
    if (overlap === "outage" || (overlap === "silence" && pool.path.proxied)) {
      this.#attemptsOn(candidate).startOver();
      return this.#retryAfterOutage(pool, candidate, outageFailure(pool, failure));
    }
    if (overlap === "silence" && this.#attemptsOn(candidate).mayRetryAfterSilence()) {
      return this.#retry(pool, candidate);
    }
    const { handshakes, falseFailures, publicReplies, publicUnrouted } = this.#evidenceOn(candidate);
    if (failure.reason === "GeneralFailure") {
      // Tor reports a general failure for a node that is down, but an overloaded proxy does so for any node. The more
      // false reports this run has seen, the more retries are needed before one is believed.
      const chance = (falseFailures / (falseFailures + handshakes)) ** this.#attemptsOn(candidate).generalFailures;
      if (chance > FALSE_FAILURE_CHANCE) return this.#retryAfterOutage(pool, candidate, PROXY_REFUSED);
    }
    // A successful control on this machine or its LAN does not prove that there is a route to the internet.
    const cutOff = failure.reason === "NetworkUnreachable" && publicReplies === 0 &&
      publicUnrouted >= SUSPECT_UNROUTED_DIALS;
    this.settle(candidate, cutOff ? NO_ROUTE : failure);
  }

  #retryAfterOutage(pool: DialPool, candidate: Candidate, otherwise: DialFailure): void {
    if (this.#attemptsOn(candidate).mayRetryAfterOutage()) this.#retry(pool, candidate);
    else this.settle(candidate, otherwise);
  }

  #retry({ backlog }: DialPool, candidate: Candidate): void {
    backlog.retryAt(this.#scheduler.nowMs + this.#settings.retryDelayMs, candidate);
  }

  #attemptsOn(candidate: Candidate): Attempts {
    return this.#attempts.getOrInsertComputed(candidate, () => new Attempts(this.#settings.transport));
  }

  #evidenceOn({ network }: Candidate): NetworkEvidence {
    return this.#evidence.getOrInsert(network, {
      handshakes: 0,
      falseFailures: 0,
      publicReplies: 0,
      publicUnrouted: 0,
    });
  }
}
