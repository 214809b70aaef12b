import type { FrameFault } from "../bitcoin/p2p_frames.ts";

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
  | "Unexpected";

/** Why this box could not find out. It says nothing about the peer. */
export type UntestedReason = "SocketUnavailable" | "NetworkUnreachable" | "NotPermitted";

export interface Reachable {
  readonly kind: "reachable";
  readonly protocolVersion: number;
  /** Decimal, unsigned. */
  readonly services: string;
  readonly userAgent: string;
  readonly height: number;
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
