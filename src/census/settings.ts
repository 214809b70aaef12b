import type { Network } from "../bitcoin/networks.ts";

/** How one peer is spoken to. */
export interface VisitSettings {
  readonly network: Network;
  readonly userAgent: string;
  readonly protocolVersion: number;
  readonly services: bigint;
  readonly connectTimeoutMs: number;
  readonly handshakeTimeoutMs: number;
  /** Counted from the end of the handshake. */
  readonly getaddrTimeoutMs: number;
}

export interface SweepSettings extends VisitSettings {
  readonly concurrency: number;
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
  readonly candidatesMax: number;
  readonly only: readonly string[];
  readonly exclude: readonly string[];
  readonly addrMaxAgeDays: number | undefined;
  readonly resumeWithinMs: number;
  readonly bootstrapTimeoutMs: number;
}
