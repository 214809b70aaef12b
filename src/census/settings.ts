import type { Network } from "../bitcoin/networks.ts";
import type { TransportMode } from "./attempts.ts";

/** How one peer is spoken to. */
export interface VisitSettings {
  readonly network: Network;
  readonly userAgent: string;
  readonly protocolVersion: number;
  readonly services: bigint;
  /** Counted from the end of the handshake. */
  readonly getaddrTimeoutMs: number;
}

export interface SweepSettings extends VisitSettings {
  readonly transport: TransportMode;
  /** Dials a second. */
  readonly rate: number;
  readonly retryDelayMs: number;
  /** Old nodes waited for at once, and in all. */
  readonly latePoolSize: number;
  readonly latePeersMax: number;
  readonly budgetMs: number;
  /** Infinity unless this is a sample. */
  readonly dialsMax: number;
  readonly reachableTarget: number;
}

export interface CrawlSettings extends SweepSettings {
  /** Clearnet's. */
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
