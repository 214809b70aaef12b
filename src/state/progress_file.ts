/** Lets other processes see how far a job has got. It is a file of its own, because the state may be mid-transaction. */
import { join } from "node:path";
import { readAdvice, writeAdvice } from "../base/files.ts";
import { Pace } from "../base/pace.ts";
import type { Reporter } from "../base/reporter.ts";

const WRITE_INTERVAL_MS = 1000;
/** A job that has reported nothing for this long may be stalled, so its time left is unknown. */
const ESTIMATE_AGE_MS_MAX = 120_000;

export interface JobProgress {
  readonly phase: string;
  readonly done: number;
  readonly total: number;
  readonly unit: string;
  /** The time is that of the phase, and is null until the phase has moved. */
  readonly seconds_left: number | null;
}

interface ProgressRecord extends JobProgress {
  readonly pid: number;
  readonly atMs: number;
}

const pathOf = (folder: string, job: string): string => join(folder, `${job}.progress`);

/** Returns a reporter that also records the progress. A note ends the phase, as it clears a terminal's bar. */
export function recordingProgress(folder: string, job: string, reporter: Reporter): Reporter {
  const pace = new Pace();
  let writtenAtMs = -Infinity;
  let isShown = false;
  const write = (record: ProgressRecord | null): void => {
    if (record !== null || isShown) writeAdvice(pathOf(folder, job), record);
    isShown = record !== null;
  };
  // An earlier process may have had this one's id, as it does in a container.
  writeAdvice(pathOf(folder, job), null);
  return {
    note(message) {
      write(null);
      reporter.note(message);
    },
    progress(progress) {
      const { phase, done, total, unit } = progress;
      const nowMs = performance.now();
      const { secondsLeft } = pace.after(progress, nowMs);
      if (done >= total) write(null);
      else if (nowMs - writtenAtMs >= WRITE_INTERVAL_MS) {
        writtenAtMs = nowMs;
        const seconds_left = secondsLeft === undefined ? null : Math.ceil(secondsLeft);
        write({ phase, done, total, unit, seconds_left, pid: Deno.pid, atMs: Date.now() });
      }
      reporter.progress(progress);
    },
  };
}

/** Returns null unless the process `pid` is in the middle of a phase. */
export function peekProgress(folder: string, job: string, pid: number | undefined): JobProgress | null {
  const record = readAdvice<ProgressRecord>(pathOf(folder, job));
  if (record === undefined || record.pid !== pid) return null;
  const { phase, done, total, unit, seconds_left, atMs } = record;
  const isRecent = Math.abs(Date.now() - atMs) < ESTIMATE_AGE_MS_MAX;
  return { phase, done, total, unit, seconds_left: isRecent ? seconds_left : null };
}
