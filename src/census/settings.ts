import type { Network } from "../bitcoin/networks.ts";
import type { TransportMode } from "./net/attempts.ts";

/** Settings for the connection to one peer. */
export interface VisitSettings {
  readonly network: Network;
  readonly userAgent: string;
  readonly protocolVersion: number;
  readonly services: bigint;
  /** Counted from the end of the handshake. */
  readonly getaddrTimeoutMs: number;
}

export interface SchedulerSettings extends VisitSettings {
  readonly transport: TransportMode;
  /** Dials a second. */
  readonly rate: number;
  readonly retryDelayMs: number;
  /** Limits on waiting for old nodes to send addresses: how many at a time, and how many in the whole run. */
  readonly latePoolSize: number;
  readonly latePeersMax: number;
  readonly budgetMs: number;
  /** Infinity unless this is a sample. */
  readonly dialsMax: number;
  readonly reachableTarget: number;
}

export interface CrawlSettings extends SchedulerSettings {
  /** The timeouts for IPv4 and IPv6. */
  readonly connectTimeoutMs: number;
  readonly handshakeTimeoutMs: number;
  readonly candidatesMax: number;
  /** A run this soon after a census is a recheck. */
  readonly recheckWithinMs: number;
  readonly only: readonly string[];
  readonly exclude: readonly string[];
  readonly addrMaxAgeDays: number | undefined;
  readonly resumeWithinMs: number;
  readonly bootstrapTimeoutMs: number;
}
