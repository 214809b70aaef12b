import type { TransportName } from "../bitcoin/p2p_transport.ts";
import { hasService, P2P_V2 } from "../bitcoin/services.ts";
import { failed, type Outcome } from "./outcome.ts";

export const TRANSPORT_MODES = ["auto", "v1", "v2"] as const;
export type TransportMode = typeof TRANSPORT_MODES[number];

/**
 * The transport of each dial to a peer that keeps hanging up. A full node does that too, so the first is repeated before
 * the other is tried.
 */
const SEQUENCES: Readonly<Record<TransportMode, readonly TransportName[]>> = {
  auto: ["v1", "v1", "v2"],
  v1: ["v1", "v1"],
  v2: ["v2", "v2", "v1"],
};
const REROUTES_MAX = 1;
const REDIALS_MAX = 12;

/** What has been tried on one candidate. */
export class Attempts {
  readonly #mode: TransportMode;
  #refusals = 0;
  #reroutes = 0;
  #redials = 0;

  constructor(mode: TransportMode) {
    this.#mode = mode;
  }

  get transport(): TransportName {
    return SEQUENCES[this.#mode][this.#refusals]!;
  }

  /** Each of these three records a miss of its kind, and says whether to dial again. This one: the peer hung up. */
  refused(): boolean {
    if (this.#refusals === SEQUENCES[this.#mode].length - 1) return false;
    this.#refusals++;
    return true;
  }

  /** No way to the peer was found. */
  unrouted(): boolean {
    return this.#reroutes++ < REROUTES_MAX;
  }

  /** The proxy was at fault. */
  letDown(): boolean {
    return this.#redials++ < REDIALS_MAX;
  }
}

/** Under `v2`, a node that speaks only v1 does not count. That visit served to read what it claims. */
export function underMode(mode: TransportMode, outcome: Outcome): Outcome {
  if (mode !== "v2" || outcome.kind !== "reachable" || outcome.transport === "v2") return outcome;
  return failed(hasService(BigInt(outcome.services), P2P_V2) ? "V2ClaimFalse" : "V1Only");
}
