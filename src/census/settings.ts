import type { Network } from "../bitcoin/networks.ts";
import type { TransportMode } from "./net/attempts.ts";

/** These settings apply to the connection to one peer. */
export interface VisitSettings {
  readonly network: Network;
  readonly userAgent: string;
  readonly protocolVersion: number;
  readonly services: bigint;
  /** This timeout runs from the end of the handshake. */
  readonly getaddrTimeoutMs: number;
}

export interface SchedulerSettings extends VisitSettings {
  readonly transport: TransportMode;
  /** The rate is in dials per second. */
  readonly rate: number;
  readonly retryDelayMs: number;
  /** Old nodes send their addresses late. These limit how many are waited for at a time, and in the whole run. */
  readonly latePoolSize: number;
  readonly latePeersMax: number;
  readonly budgetMs: number;
  /** `dialsMax` and `reachableTarget` are Infinity unless the crawl is a sample. */
  readonly dialsMax: number;
  readonly reachableTarget: number;
}

export interface CrawlSettings extends SchedulerSettings {
  /** These two timeouts apply to IPv4 and IPv6. */
  readonly connectTimeoutMs: number;
  readonly handshakeTimeoutMs: number;
  readonly candidatesMax: number;
  /** A run that starts this soon after a full census only rechecks the known nodes. */
  readonly recheckWithinMs: number;
  readonly only: readonly string[];
  readonly exclude: readonly string[];
  readonly addrMaxAgeDays: number | undefined;
  readonly resumeWithinMs: number;
  readonly bootstrapTimeoutMs: number;
}
