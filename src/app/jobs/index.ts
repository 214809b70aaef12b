import { systemClock } from "../../base/clock.ts";
import { BitcensusError } from "../../base/errors.ts";
import { silentReporter } from "../../base/reporter.ts";
import type { AuditSummary } from "../../index/audit/findings.ts";
import { benchScan, type BenchSummary } from "../../index/build/bench.ts";
import { BUILD_FORMAT, IndexState } from "../../index/index_state.ts";
import { type IndexSummary, runFollow, runFull, runIncremental } from "../../index/runs.ts";
import { type IndexStatus, indexStatus } from "../../index/status.ts";
import { chooseFiles } from "../../node/block_source.ts";
import type { BlockFiles } from "../../node/files/masked_file.ts";
import { ChainNode } from "../../node/chain_node.ts";
import { historyIn } from "../../queries/index/figures.ts";
import { type IndexReader, tipOf } from "../../queries/index/reader.ts";
import { openStoreReader } from "../../queries/store_reader.ts";
import { askNode } from "../ask_node.ts";
import { chainAccess, connectNode, type NodeConnection } from "../connect.ts";
import { type JobContext, withRecordedProgress } from "../context.ts";
import type { IndexValues } from "../options/index_options.ts";
import { flagOf } from "../../base/options.ts";
import { noteOtherResults, recordStore } from "../other_stores.ts";
import { type IndexSettings, indexSettingsOf } from "../settings/index_settings.ts";
import { findStorageLocation } from "../find_network.ts";
import { networkFolderIn, storageLocationFor } from "../settings/places.ts";
import { withBucketFolder } from "../settings/work_settings.ts";
import { openStore } from "../stores.ts";
import { verifyIndex } from "./verify.ts";

export type IndexResult = IndexSummary | IndexStatus | BenchSummary | AuditSummary;

export interface IndexContext extends JobContext {
  /** A build only applies the new blocks if it finds, once it has the lock, that an index has been published. */
  readonly keepsPublished?: boolean;
}

async function showStatus({ storage, node }: IndexSettings, context: JobContext): Promise<IndexStatus> {
  const location = await findStorageLocation(storage);
  const { network, networkFolder, target } = location;
  await using reader = openStoreReader(target, network.id);
  const nodeHeight = (await askNode(node, network, context)).height;
  noteOtherResults(location, context.reporter);
  return await indexStatus(reader.index, { networkId: network.id, folder: networkFolder, nodeHeight });
}

async function bench(settings: IndexSettings, connection: NodeConnection, context: JobContext): Promise<BenchSummary> {
  const networkFolder = networkFolderIn(settings.storage.dataFolder, connection.network);
  const access = await chainAccess(settings.source, connection, context);
  return await benchScan(access, withBucketFolder(settings.limits, networkFolder, "index"), settings.benchBlocks!);
}

/**
 * Returns true if the build keeps history. The ages of coins then need a source that has the heights of spent coins.
 */
async function scanNeedsAges(
  { source, limits, restart }: IndexSettings,
  state: IndexState,
  index: IndexReader,
): Promise<boolean> {
  const history = await historyIn(index);
  if (source === "rest" && history === "kept") {
    throw new BitcensusError(
      "The index has the ages of coins, and a build over REST would lose them. Leave out --source, or give files or rpc",
    );
  }
  return limits.history || history !== "none" || !restart && state.build()?.history === true;
}

/** Runs one of the modes that write: `full`, `incremental` or `follow`. */
async function updateIndex(
  settings: IndexSettings,
  connection: NodeConnection,
  given: IndexContext,
): Promise<IndexSummary> {
  const { phases } = settings;
  const location = storageLocationFor(settings.storage, connection.network);
  const { network, networkFolder, target } = location;
  using state = new IndexState(networkFolder, `index ${flagOf(settings.mode)}`);
  const context = withRecordedProgress(given, networkFolder, "index");
  await using store = openStore(target, network.id);
  const writer = { name: `${Deno.hostname()}:${networkFolder}`, takeOver: settings.takeOver };
  const index = await store.index(writer);
  const keepsIndex = settings.mode === "full" && given.keepsPublished && await tipOf(index) !== undefined;
  const mode = keepsIndex ? "incremental" : settings.mode;
  const scans = mode === "full" && phases !== "fold";
  const begun = state.build();
  if (mode === "full" && begun !== undefined && begun.format !== BUILD_FORMAT) {
    context.reporter.note("Another release began the unfinished build, so it starts again");
    state.forgetBuild();
  }
  const needsAges = scans && await scanNeedsAges(settings, state, index);
  const access = await chainAccess(settings.source, connection, context, {
    // An incremental run prints no progress. Its summary names the source.
    quiet: mode === "incremental",
    scans,
    needsAges,
  });
  const openFiles = (): BlockFiles | undefined =>
    chooseFiles(connection.folders()?.blocks, {
      wanted: settings.source === "files" ? "auto" : settings.source,
      network,
    }, silentReporter);
  const job = { ...access, openFiles, state, memoryBytes: settings.limits.memoryBytes, store: index };
  recordStore(location, "index");
  if (mode === "follow") {
    // This client does not retry: the follower reports an outage of the node, and waits for it to end, by itself.
    using node = new ChainNode(job.node.address, {
      waitMs: 0,
      clock: systemClock,
      reporter: context.reporter,
      signal: context.signal,
    });
    connection[Symbol.dispose]();
    return await runFollow({ ...job, node });
  }
  if (mode === "incremental") return await runIncremental(job, settings.incrementalBlocksMax);
  if (settings.restart) state.forgetBuild();
  return await runFull(job, withBucketFolder(settings.limits, networkFolder, "index"), phases);
}

export async function runIndexJob(options: IndexValues, context: IndexContext): Promise<IndexResult> {
  const settings = indexSettingsOf(options);
  const { mode, node, nodeWaitMs } = settings;
  if (mode === "status") return await showStatus(settings, context);
  if (mode === "verify") return await verifyIndex(settings, context);
  using connection = await connectNode(node, context, { waitMs: nodeWaitMs, wait: mode === "follow" });
  return await (mode === "bench" ? bench : updateIndex)(settings, connection, context);
}
