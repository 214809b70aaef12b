import type { FrameFault } from "../../bitcoin/p2p/frames.ts";
import type { TransportName } from "../../bitcoin/p2p/transport.ts";
import type { ChainVerdict } from "./chain_check.ts";

/** These are the reasons why a dialled peer does not count as reachable. */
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
  // The peer echoed our own version message.
  | "SelfConnection"
  | "CircuitTimeout"
  | "GeneralFailure"
  | "NotPublished"
  | "KeyRequired"
  | "V1Only"
  | "V2ClaimFalse"
  | "Unexpected";

/** These are the reasons why a peer could not be tested. They are local, and say nothing about the peer. */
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
  /** The service bits are written as an unsigned decimal number. */
  readonly services: string;
  readonly userAgent: string;
  readonly height: number;
  readonly transport: TransportName;
  /** Latency runs from the start of the dial to the end of the handshake. */
  readonly latencyMs: number;
  readonly seenAtMs: number;
  /** The offset is the time in the peer's version message minus ours, in seconds. */
  readonly clockOffsetS: number;
  /** The peer sent this many addresses. */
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
