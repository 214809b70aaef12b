/** Puts a job's status in words, for a terminal, a journal and the site alike. */
import { duration, grouped, percentText } from "../base/text.ts";
import type { NotPublishedError } from "../queries/parts.ts";
import type { JobProgress } from "../state/progress_file.ts";
import { isIndexBuild } from "./activity.ts";
import type { JobStatus, Status } from "./status.ts";

const JOB_BY_COMMAND_WORD: Readonly<Record<string, string>> = {
  "crawl": "The crawl",
  "index": "The index's build",
  "rich-list": "The snapshot",
  "geo": "The download",
};

/** These jobs have no end, and so no success. */
const ENDLESS_JOBS = ["serve", "alerts"];

export interface Outlook {
  readonly text: string;
  readonly isComing: boolean;
}

export function progressText({ phase, done, total, unit, seconds_left }: JobProgress): string {
  const left = seconds_left === null ? "" : `, about ${duration(seconds_left)} left`;
  return `${phase}: ${percentText(100 * done / total, 0)} of ${grouped(total)} ${unit}${left}`;
}

/** Says what the job is doing, or why it is not. */
export function activityText({ progress, phase, reason, next_run }: JobStatus): string {
  const dueInSeconds = next_run === null ? undefined : Math.max(0, Date.parse(next_run) - Date.now()) / 1000;
  return [
    progress === null ? phase : progressText(progress),
    reason,
    dueInSeconds !== undefined && `next in ${duration(dueInSeconds)}`,
  ].filter(Boolean).join("; ");
}

export function lastSuccessText(name: string, { age_s, last_success, stale }: JobStatus): string {
  if (ENDLESS_JOBS.includes(name)) return "-";
  return (age_s === null ? last_success ?? "never" : `${duration(age_s)} ago`) + (stale ? " (STALE)" : "");
}

export function resultText(name: string, { jobs, index }: Status): string | null {
  if (name !== "index" || index === null) return jobs[name]!.detail;
  return `block ${grouped(index.indexed_height)}, lag ${index.lag_blocks ?? "unknown"}, ${index.trust}`;
}

/**
 * Says when a result will come, or why it will not, if a job is seeing to it. Returns undefined if the reader has to run
 * the command.
 */
export function outlookOf(
  { command }: Pick<NotPublishedError, "command">,
  { jobs, index }: Pick<Status, "jobs" | "index">,
): Outlook | undefined {
  const [asked = ""] = command.split(" ");
  const isBuilding = isIndexBuild(jobs.index?.holder);
  // The index has a rich list of its own, which comes before the first snapshot.
  const name = asked === "rich-list" && !jobs[asked]?.running && isBuilding && index === null ? "index" : asked;
  const job = jobs[name];
  const subject = JOB_BY_COMMAND_WORD[name];
  if (job === undefined || subject === undefined || job.state === "idle" || job.state === "unknown") return undefined;
  // Following a published index adds nothing that only a new build can.
  if (name === "index" && index !== null && !isBuilding) return undefined;
  // A job that is only waiting for its next turn has had the chance to publish this.
  if (job.state === "waiting" && job.next_run !== null) return undefined;
  if (job.state === "off") return { text: `None is being made: ${job.reason}`, isComing: false };
  if (job.state === "failed") return { text: `${subject} has failed, and will be tried again`, isComing: false };
  const progress = job.progress === null ? "" : ` (${progressText(job.progress)})`;
  const doing = job.state === "waiting" ? job.reason : `running${progress}`;
  return { text: `It is on its way. ${subject} is ${doing}`, isComing: true };
}
