import type { TransportName } from "../../bitcoin/p2p/transport.ts";
import { hasService, P2P_V2 } from "../../bitcoin/p2p/services.ts";
import { failed, type Outcome } from "./outcome.ts";

export const TRANSPORT_MODES = ["auto", "v1", "v2"] as const;
export type TransportMode = typeof TRANSPORT_MODES[number];

/**
 * The transports to try, in order, on a peer that keeps hanging up. A node with no free slots also hangs up, so the
 * first transport is tried twice before switching.
 */
const SEQUENCES: Readonly<Record<TransportMode, readonly TransportName[]>> = {
  auto: ["v1", "v1", "v2"],
  v1: ["v1", "v1"],
  v2: ["v2", "v2", "v1"],
};
const REROUTES_MAX = 1;
const SILENCE_REDIALS_MAX = 1;
const REDIALS_MAX = 12;

/** What has been tried on one candidate. */
export class Attempts {
  /** How many times the SOCKS5 proxy answered "general failure". */
  generalFailures = 0;
  readonly #mode: TransportMode;
  #refusals = 0;
  #reroutes = 0;
  #silences = 0;
  #redials = 0;

  constructor(mode: TransportMode) {
    this.#mode = mode;
  }

  get transport(): TransportName {
    return SEQUENCES[this.#mode][this.#refusals]!;
  }

  /** Each `mayRetry` method counts one failure of its kind, and returns whether to dial again. */
  mayRetryAfterHangUp(): boolean {
    if (this.#refusals === SEQUENCES[this.#mode].length - 1) return false;
    this.#refusals++;
    return true;
  }

  mayRetryAfterNoRoute(): boolean {
    return this.#reroutes++ < REROUTES_MAX;
  }

  mayRetryAfterSilence(): boolean {
    return this.#silences++ < SILENCE_REDIALS_MAX;
  }

  mayRetryAfterOutage(): boolean {
    return this.#redials++ < REDIALS_MAX;
  }

  /** Forgets the failures that an outage may have caused. */
  startOver(): void {
    this.#refusals = this.#reroutes = this.generalFailures = 0;
  }
}

/** In `v2` mode, a node that answered only over v1 counts as failed. Its service bits decide the reason. */
export function applyTransportMode(mode: TransportMode, outcome: Outcome): Outcome {
  if (mode !== "v2" || outcome.kind !== "reachable" || outcome.transport === "v2") return outcome;
  return failed(hasService(BigInt(outcome.services), P2P_V2) ? "V2ClaimFalse" : "V1Only");
}
