import type { Reporter } from "../base/reporter.ts";

/** A caller watches and stops a job through this. */
export interface JobContext {
  readonly signal: AbortSignal;
  readonly reporter: Reporter;
}
