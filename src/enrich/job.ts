import type { Clock } from "../base/clock.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import type { EnrichState } from "./enrich_state.ts";
import type { IpStore } from "./ipinfo_store.ts";
import type { LogFolder } from "./log_folder.ts";
import type { Provider } from "./providers/provider.ts";

export interface EnrichJob {
  readonly store: IpStore;
  /** `live` is undefined in a dry run, which spends nothing and so takes no lock. */
  readonly live: { readonly provider: Provider; readonly state: EnrichState } | undefined;
  readonly logs: LogFolder;
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly signal: AbortSignal;
}

export type FailureReason = "connect" | "worklist" | "auth" | "window" | "source" | "store" | "setup" | "window_job";

/** A run that could not finish prints this as its last line. */
export interface EnrichFailure {
  readonly event: "run_failure";
  readonly reason: FailureReason;
  readonly error: string;
  readonly exit_code: number;
}

const REASONS = new WeakMap<object, FailureReason>();

/** Tags an error with the step that it came from, unless it is already tagged. */
export function withReason(reason: FailureReason, error: unknown): unknown {
  if (error instanceof Error && !REASONS.has(error)) REASONS.set(error, reason);
  return error;
}

/** Runs `work`, and tags any error from it with `reason`. */
export async function withFailureReason<T>(reason: FailureReason, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw withReason(reason, error);
  }
}

export function describeFailure(error: unknown): EnrichFailure {
  return {
    event: "run_failure",
    reason: REASONS.get(error as object) ?? "setup",
    error: messageOf(error).slice(0, 500),
    exit_code: error instanceof UsageError ? 2 : 1,
  };
}
