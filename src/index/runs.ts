import { StoreUnavailableError } from "../base/errors.ts";
import { seconds } from "../base/text.ts";
import { NodeUnavailableError } from "../node/errors.ts";
import { waitForStore } from "../store/outage.ts";
import { Build, type BuildPart, type BuildReport } from "./build/build.ts";
import { Follower, type FollowState } from "./follow/follower.ts";
import { blockSourceName, type BuildSettings, type IndexJob } from "./job.ts";

/** What `index --full`, `--incremental` and `--follow` print. */
export interface IndexSummary {
  readonly mode: "full" | "incremental" | "follow";
  readonly network: string;
  readonly source: string;
  /** The keys about the index are null if this run did not get as far as a published index. */
  readonly indexed_height: number | null;
  readonly indexed_hash: string | null;
  readonly node_height: number | null;
  readonly standing: FollowState | null;
  readonly heights_exact: boolean | null;
  readonly blocks_applied: number;
  readonly blocks_undone: number;
  readonly build?: Readonly<BuildReport>;
  readonly duration_s: number;
  readonly published_to: string | null;
}

async function runAndSummarize(
  job: IndexJob,
  mode: IndexSummary["mode"],
  work: (follower: Follower) => Promise<BuildReport | void>,
): Promise<IndexSummary> {
  const startedMs = job.clock.monotonicMs();
  using follower = new Follower(job);
  const build = await work(follower);
  const { tip } = follower;
  return {
    mode,
    network: job.network.id,
    source: blockSourceName(job),
    indexed_height: tip?.height ?? null,
    indexed_hash: tip?.hash ?? null,
    node_height: follower.nodeHeight ?? null,
    standing: tip === undefined ? null : follower.syncState,
    heights_exact: tip?.heightsExact ?? null,
    blocks_applied: follower.applied,
    blocks_undone: follower.undone,
    ...build && { build },
    duration_s: seconds(job.clock.monotonicMs() - startedMs),
    published_to: tip === undefined ? null : job.store.description,
  };
}

export function runFull(job: IndexJob, settings: BuildSettings, part: BuildPart): Promise<IndexSummary> {
  return runAndSummarize(job, "full", async (follower) => {
    await using build = new Build(job, settings);
    await build.run(part);
    if (part !== "scan") {
      try {
        await waitForStore(job, settings.storeWaitMs, async () => {
          await follower.catchUp(Infinity);
          await follower.writeHeartbeat();
        });
      } catch (error) {
        // After any other failure the build is forgotten, since a new build may be what mends it.
        const isTransient = job.signal.aborted || error instanceof StoreUnavailableError ||
          error instanceof NodeUnavailableError;
        if (!isTransient) job.state.forgetBuild();
        const remedy = isTransient ? ", and so does the same command" : "; --full builds anew";
        job.reporter.note(
          `The build is published, and lacks the newest blocks. index --incremental applies them${remedy}`,
        );
        throw error;
      }
      job.state.forgetBuild();
    }
    return build.report;
  });
}

/** If a build was stopped after it published, the follower applies the newest blocks in its place. */
function forgetPublishedBuild({ state }: IndexJob): void {
  if (state.build()?.published) state.forgetBuild();
}

export function runIncremental(job: IndexJob, blocksMax: number): Promise<IndexSummary> {
  forgetPublishedBuild(job);
  return runAndSummarize(job, "incremental", async (follower) => {
    await follower.catchUp(blocksMax);
    await follower.writeHeartbeat();
  });
}

export function runFollow(job: IndexJob): Promise<IndexSummary> {
  forgetPublishedBuild(job);
  return runAndSummarize(job, "follow", (follower) => follower.follow());
}
