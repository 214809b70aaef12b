import type { TransportName } from "../../bitcoin/p2p/transport.ts";
import { hasService, P2P_V2 } from "../../bitcoin/p2p/services.ts";
import { failed, type Outcome } from "./outcome.ts";

export const TRANSPORT_MODES = ["auto", "v1", "v2"] as const;
export type TransportMode = typeof TRANSPORT_MODES[number];

/**
 * A peer that keeps hanging up is tried with these transports in order. A node with no free slots also hangs up, so the
 * first transport is tried twice before switching.
 */
const TRANSPORT_ORDER: Readonly<Record<TransportMode, readonly TransportName[]>> = {
  auto: ["v1", "v1", "v2"],
  v1: ["v1", "v1"],
  v2: ["v2", "v2", "v1"],
};
const NO_ROUTE_RETRIES_MAX = 1;
const SILENCE_RETRIES_MAX = 1;
const OUTAGE_RETRIES_MAX = 12;

/** Counts one candidate's failed dials, and limits its retries. */
export class Attempts {
  /** The SOCKS5 proxy has answered "general failure" this many times. */
  generalFailures = 0;
  readonly #mode: TransportMode;
  #hangUps = 0;
  #noRouteFailures = 0;
  #silences = 0;
  #outages = 0;

  constructor(mode: TransportMode) {
    this.#mode = mode;
  }

  get transport(): TransportName {
    return TRANSPORT_ORDER[this.#mode][this.#hangUps]!;
  }

  /** Each `mayRetry` method counts one failure of its kind, and returns whether to dial again. */
  mayRetryAfterHangUp(): boolean {
    if (this.#hangUps === TRANSPORT_ORDER[this.#mode].length - 1) return false;
    this.#hangUps++;
    return true;
  }

  mayRetryAfterNoRoute(): boolean {
    return this.#noRouteFailures++ < NO_ROUTE_RETRIES_MAX;
  }

  mayRetryAfterSilence(): boolean {
    return this.#silences++ < SILENCE_RETRIES_MAX;
  }

  mayRetryAfterOutage(): boolean {
    return this.#outages++ < OUTAGE_RETRIES_MAX;
  }

  /** Forgets the failures that an outage may have caused. */
  startOver(): void {
    this.#hangUps = 0;
    this.#noRouteFailures = 0;
    this.generalFailures = 0;
  }
}

/** In `v2` mode, a node that answered only over v1 counts as failed. Its service bits decide the reason. */
export function applyTransportMode(mode: TransportMode, outcome: Outcome): Outcome {
  if (mode !== "v2" || outcome.kind !== "reachable" || outcome.transport === "v2") return outcome;
  return failed(hasService(BigInt(outcome.services), P2P_V2) ? "V2ClaimFalse" : "V1Only");
}
