import type { Reporter } from "../base/reporter.ts";
import { recordingProgress } from "../state/progress_file.ts";

/** A caller watches and stops a job through this. */
export interface JobContext {
  readonly signal: AbortSignal;
  readonly reporter: Reporter;
}

/** Lets `status` and the site show the progress of the job that holds the lock in `folder`. */
export function withRecordedProgress<Context extends JobContext>(
  context: Context,
  folder: string,
  job: string,
): Context {
  return { ...context, reporter: recordingProgress(folder, job, context.reporter) };
}
