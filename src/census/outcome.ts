import type { FrameFault } from "../bitcoin/p2p_frames.ts";
import type { TransportName } from "../bitcoin/p2p_transport.ts";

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
  | "NotPublished"
  | "KeyRequired"
  | "V1Only"
  | "V2ClaimFalse"
  | "Unexpected";

/** Why this box could not find out. It says nothing about the peer. */
export type UntestedReason =
  | "SocketUnavailable"
  | "NetworkUnreachable"
  | "NotPermitted"
  | "ProxyUnavailable"
  | "ProxyRefused";

export interface Reachable {
  readonly kind: "reachable";
  readonly protocolVersion: number;
  /** Decimal, unsigned. */
  readonly services: string;
  readonly userAgent: string;
  readonly height: number;
  /** Absent from the checkpoints of format 1, which knew only v1. */
  readonly transport?: TransportName;
  /** From the start of the dial to the end of the handshake. */
  readonly latencyMs: number;
  readonly seenAtMs: number;
  /** Entries in its address messages. */
  readonly disclosed: number;
}

export type Miss =
  | { readonly kind: "failed"; readonly reason: FailureReason }
  | { readonly kind: "untested"; readonly reason: UntestedReason };

export type Outcome = Reachable | Miss;

export function failed(reason: FailureReason): Miss {
  return { kind: "failed", reason };
}

export function untested(reason: UntestedReason): Miss {
  return { kind: "untested", reason };
}
