import type { FrameFault } from "../../bitcoin/p2p/frames.ts";
import type { TransportName } from "../../bitcoin/p2p/transport.ts";
import type { ChainVerdict } from "./chain_check.ts";

/** Why a peer does not count. */
export type FailureReason =
  | FrameFault
  | "ConnectTimeout"
  | "HandshakeTimeout"
  | "ConnectionRefused"
  | "ConnectionResetByPeer"
  | "HostUnreachable"
  | "NetworkUnreachable"
  | "EndOfStream"
  | "MalformedVersion"
  | "TooManyCompletions"
  | "SelfConnection"
  | "CircuitTimeout"
  | "GeneralFailure"
  | "NotPublished"
  | "KeyRequired"
  | "V1Only"
  | "V2ClaimFalse"
  | "Unexpected";

/** Why a peer could not be tested. The cause is local, and says nothing about the peer. */
export type UntestedReason =
  | "SocketUnavailable"
  | "NetworkUnreachable"
  | "NetworkOutage"
  | "NotPermitted"
  | "ProxyUnavailable"
  | "ProxyRefused";

export interface Reachable extends Partial<ChainVerdict> {
  readonly kind: "reachable";
  readonly protocolVersion: number;
  /** Decimal, unsigned. */
  readonly services: string;
  readonly userAgent: string;
  readonly height: number;
  readonly transport: TransportName;
  /** From the start of the dial to the end of the handshake. */
  readonly latencyMs: number;
  readonly seenAtMs: number;
  /** The time in its version message minus ours, in seconds. */
  readonly clockOffsetS: number;
  /** How many addresses it sent. */
  readonly disclosed: number;
}

export type DialFailure =
  | { readonly kind: "failed"; readonly reason: FailureReason }
  | { readonly kind: "untested"; readonly reason: UntestedReason };

export type Outcome = Reachable | DialFailure;

export function failed(reason: FailureReason): DialFailure {
  return { kind: "failed", reason };
}

export function untested(reason: UntestedReason): DialFailure {
  return { kind: "untested", reason };
}
