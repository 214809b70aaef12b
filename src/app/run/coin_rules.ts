/** Says when `run` builds or follows the index, and when it takes a snapshot. */
import { dirname } from "node:path";
import { DAY_MS, HOUR_MS } from "../../base/days.ts";
import { FailedRunError } from "../../base/errors.ts";
import { freeBytes } from "../../base/files.ts";
import { gigabytes } from "../../base/text.ts";
import { countTransactions, DISK_MARGIN, diskNeeds, fitsDisk } from "../../index/build/preflight.ts";
import { peekBuild } from "../../index/index_state.ts";
import { holderOf, isIndexBuild } from "../../ops/activity.ts";
import type { RunState } from "../../ops/run_state.ts";
import { tipOf, type Trust } from "../../queries/index/reader.ts";
import { readStats } from "../../queries/stats.ts";
import { UNDO_BLOCKS } from "../../store/block_engine.ts";
import { connectNode } from "../connect.ts";
import { INDEX_OPTIONS, type IndexValues } from "../options/index_options.ts";
import { RICH_OPTIONS } from "../options/rich_options.ts";
import { indexSettingsOf } from "../settings/index_settings.ts";
import { withBucketFolder } from "../settings/work_settings.ts";
import { type Box, hasHeartbeat, jobValues } from "./box.ts";
import type { JobRule, Step } from "./keep_going.ts";
import { nightAfter, waitIfNotDue } from "./schedule.ts";

const SNAPSHOT_VERSION_MIN = 290_000;
const AUDIT_EVERY_DAYS = 7;
const UNAUDITED: readonly Trust[] = ["built here", "unverified"];
/** An audit replays the blocks between the snapshot and the index, and more arrive while the snapshot is summed. */
const AUDIT_LAG_BLOCKS_MAX = UNDO_BLOCKS / 2;
/** A list that is lost, or whose block a reorg took, is made again this long after the last. */
const REDO_AFTER_MS = HOUR_MS;

/** Returns the step of a job that needs the node, or undefined if the node is ready. */
function stepWithoutNode({ node }: Box): Step | undefined {
  const { isAbsent, wait } = node();
  if (isAbsent) return { state: "off", reason: "there is no node on this box" };
  return wait && { state: "waiting", ...wait };
}

function indexStep(box: Box, chosen: Partial<IndexValues>, reason?: string): Step {
  return {
    state: "running",
    reason,
    task: { name: "index", options: jobValues(INDEX_OPTIONS, box, { history: false, ...chosen }) },
  };
}

/** Chooses the most that fits the disk: history, totals alone, or no index. */
async function firstBuildStep(box: Box): Promise<Step> {
  const { options, location: { networkFolder, target }, results } = box;
  if (options.history) return indexStep(box, { full: true, history: true }, "building with history");
  const { node, limits } = indexSettingsOf(jobValues(INDEX_OPTIONS, box, { full: true }));
  using connection = await connectNode(node, results, { waitMs: 0 });
  const expected = await countTransactions(connection.node, await connection.node.height());
  const shortfall = (history: boolean): string | undefined => {
    const build = { ...withBucketFolder(limits, networkFolder, "index"), history };
    const storeFolder = target.engine === "sqlite" ? dirname(target.path) : undefined;
    const need = diskNeeds(build, storeFolder, { expected, scanned: 0 }).find((each) => !fitsDisk(each));
    return need && `needs about ${gigabytes(need.neededBytes * DISK_MARGIN)} of disk, and ` +
        `${gigabytes(Math.max(0, freeBytes(need.folder) - need.minFreeBytes))} can be spared`;
  };
  const forTotals = shortfall(false);
  if (forTotals !== undefined) return { state: "off", reason: `an index ${forTotals}` };
  if (options.noHistory || options.history === false) {
    return indexStep(box, { full: true }, "building totals alone, as asked");
  }
  const forHistory = shortfall(true);
  if (forHistory !== undefined) {
    return indexStep(box, { full: true }, `building totals alone, since history ${forHistory}`);
  }
  return indexStep(box, { full: true, history: true }, "building with history");
}

export function indexRule(box: Box): JobRule {
  const { results, location } = box;
  return {
    name: "index",
    retryMsMax: 300_000,
    isLongRunning: true,
    async nextStep() {
      const withoutNode = stepWithoutNode(box);
      if (withoutNode !== undefined) return withoutNode;
      if (await tipOf(results.index) !== undefined) return indexStep(box, { follow: true });
      const { isPruned, lacksOldBlocks } = box.node();
      if (isPruned) return { state: "off", reason: "the node is pruned, and an index needs every block" };
      if (lacksOldBlocks) {
        return { state: "waiting", reason: "waiting for the node to fetch the blocks below its snapshot" };
      }
      const unfinished = peekBuild(location.networkFolder);
      if (unfinished !== undefined && !unfinished.published) {
        const { history } = unfinished;
        return indexStep(
          box,
          { full: true, history },
          `resuming a build ${history ? "with history" : "of totals alone"}`,
        );
      }
      // The index may only be on a disk that is not mounted, and its owner must decide.
      if (await hasHeartbeat(box, "address-index")) {
        return {
          state: "off",
          reason: "the published index is gone from the store. To build anew, run: bitcensus index --full --history",
        };
      }
      return await firstBuildStep(box);
    },
  };
}

function whyNoSnapshot({ node, options }: Box): string | undefined {
  const { version = Infinity, isRemote } = node();
  if (version < SNAPSHOT_VERSION_MIN) return "a snapshot needs Bitcoin Core 29 or newer";
  return isRemote && options.snapshotDir === undefined
    ? "the node is on another box, and no --snapshot-dir is shared"
    : undefined;
}

export function richListRule(box: Box, state: RunState): JobRule {
  /** The two jobs take turns, so that they never need the memory or the disk at once. */
  const isIndexComing = (): boolean =>
    !box.options.without.includes("index") && state.record("index").state !== "off" && !box.node().lacksOldBlocks;
  return {
    name: "rich-list",
    retryMsMax: 6 * HOUR_MS,
    // A failed audit is recorded with the index, and would only fail again.
    isFinal: (error) => error instanceof FailedRunError && "audit" in error.summary,
    async nextStep(last) {
      const withoutNode = stepWithoutNode(box);
      if (withoutNode !== undefined) return withoutNode;
      const reason = whyNoSnapshot(box);
      if (reason !== undefined) return { state: "off", reason };
      const { stats: { index, coins }, failures } = await readStats(box.results);
      const isBuilding = isIndexBuild(holderOf("index", box.location));
      if (isBuilding || index === null && isIndexComing()) return { state: "waiting", reason: "waiting for the index" };
      // An index that no audit has seen yet gets one the next night.
      const days = index === null || UNAUDITED.includes(index.trust) ? 1 : AUDIT_EVERY_DAYS;
      const everyMs = days * DAY_MS;
      const isLost = coins === null ? !failures.errors.has("coins") : coins.on_node_chain === false;
      const dueMs = ({ endedMs }: { endedMs: number }): number =>
        isLost ? endedMs + REDO_AFTER_MS : nightAfter(endedMs, days);
      const wait = waitIfNotDue(last, everyMs, dueMs);
      if (wait !== undefined) return wait;
      const audit = index !== null && Math.abs(index.lag_blocks ?? Infinity) <= AUDIT_LAG_BLOCKS_MAX;
      // An index that keeps failing must not hold up the only rich list that is then current.
      if (index !== null && !audit && isIndexComing() && state.record("index").state !== "failed") {
        return { state: "waiting", reason: "waiting for the index to catch up", everyMs };
      }
      const task = { name: "rich-list", options: jobValues(RICH_OPTIONS, box, { audit }) } as const;
      return {
        state: "running",
        everyMs,
        task,
        reason: audit ? "taking the weekly snapshot, which audits the index" : "taking the nightly snapshot",
      };
    },
  };
}
