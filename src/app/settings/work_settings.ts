/** Sets the memory, disk and threads of the jobs that sum addresses. */
import { hash } from "node:crypto";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import type { BuildSettings } from "../../index/job.ts";
import type { WorkSettings } from "../../tally/scratch_tally.ts";
import { threadsWithin } from "../../tally/threads.ts";
import type { WORK_OPTIONS } from "../options/common_options.ts";
import type { BUILD_OPTIONS } from "../options/index_options.ts";
import type { Values } from "../../base/options.ts";

const DEFAULT_THREADS_MAX = 8;

/** Holds the `WorkSettings` that are known before the network is. The bucket folder depends on the network. */
export interface WorkLimits extends Omit<WorkSettings, "bucketFolder"> {
  readonly workDir: string | undefined;
}

export type BuildLimits = WorkLimits & Omit<BuildSettings, "bucketFolder">;

export function workLimitsOf({ workDir, memory, minFree }: Values<typeof WORK_OPTIONS>): WorkLimits {
  return { workDir, memoryBytes: memory * 1e6, minFreeBytes: minFree * 1e6 };
}

/** Returns the threads that were asked for, or else one for each core, but no more than the memory has room for. */
export function threadCountOf(asked: number | undefined, { memoryBytes }: WorkLimits): number {
  return Math.min(threadsWithin(memoryBytes), asked ?? Math.min(DEFAULT_THREADS_MAX, availableParallelism()));
}

export function buildLimitsOf(options: Values<typeof BUILD_OPTIONS & typeof WORK_OPTIONS>): BuildLimits {
  const limits = workLimitsOf(options);
  const workers = threadCountOf(options.workers, limits);
  return {
    ...limits,
    workers,
    foldThreads: threadCountOf(options.foldThreads ?? Math.min(DEFAULT_THREADS_MAX, workers), limits),
    tipMargin: options.tipMargin,
    checkpointBlocks: options.checkpointBlocks,
    storeWaitMs: 1000 * options.storeWaitSeconds,
  };
}

/** Under `--work-dir` the folder's name holds a hash of the network folder, so that data folders can share one. */
export function withBucketFolder<Limits extends WorkLimits>(
  { workDir, ...limits }: Limits,
  networkFolder: string,
  job: "index" | "rich" | "audit",
): Omit<Limits, "workDir"> & Pick<WorkSettings, "bucketFolder"> {
  const bucketFolder = workDir === undefined
    ? join(networkFolder, `${job}-buckets`)
    : resolve(workDir, `bitcensus-${job}-buckets-${hash("sha256", networkFolder).slice(0, 12)}`);
  return { ...limits, bucketFolder };
}
