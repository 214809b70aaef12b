import type { Reporter } from "../base/reporter.ts";

/** How a caller watches and stops a job. */
export interface JobContext {
  readonly signal: AbortSignal;
  readonly reporter: Reporter;
}
