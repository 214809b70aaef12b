import type { Status } from "../ops/status.ts";
import type { Conditions } from "./conditions.ts";

/** The store and the node's RPC count as jobs, since a fault of theirs stops several. */
export function observeJobs(
  conditions: Conditions,
  { jobs, store_problem, node_problem }: Status,
  redact: (text: string) => string,
): void {
  const observe = (label: string, problem: string | null, isStale = false): void => {
    const subject = `job ${label}`;
    if (problem === null) {
      conditions.well(subject, { type: "job_recovered", label, text: `${label}: all is well again` });
    } else {conditions.fault(subject, {
        type: isStale ? "job_stale" : "job_failing",
        label,
        text: `Problem: ${redact(problem)}`,
      });}
  };
  // A snapshot keeps the node from answering, and its audit holds the index back, for longer than an alert waits.
  const isSnapshotting = jobs["rich-list"]?.running === true;
  observe("store", store_problem);
  if (isSnapshotting) conditions.unknown("job rpc");
  else observe("rpc", node_problem);
  for (const [name, { problem, stale, state }] of Object.entries(jobs)) {
    const isUnknown = store_problem !== null || name === "index" && isSnapshotting && state !== "failed";
    if (isUnknown) conditions.unknown(`job ${name}`);
    else observe(name, problem, stale && state !== "failed");
  }
}
