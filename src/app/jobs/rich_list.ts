import { join, resolve } from "node:path";
import { systemClock } from "../../base/clock.ts";
import { BitcensusError, FailedRunError, UsageError } from "../../base/errors.ts";
import type { Network } from "../../bitcoin/networks.ts";
import type { AuditSummary } from "../../index/audit/findings.ts";
import { isNodeConfigured } from "../../node/config/locate.ts";
import { NodeUnavailableError } from "../../node/errors.ts";
import { privilegedCalls } from "../../node/utxo/privileged.ts";
import { SnapshotFile } from "../../node/utxo/snapshot_file.ts";
import { noIndexError, tipOf } from "../../queries/index/reader.ts";
import { openStoreReader } from "../../queries/store_reader.ts";
import type { StoreTarget } from "../../store/target.ts";
import { type RichSettings, type RichSummary, runRichList } from "../../rich/rich_list.ts";
import { RichState } from "../../rich/rich_state.ts";
import { connectNode, type NodeConnection } from "../connect.ts";
import { type JobContext, withRecordedProgress } from "../context.ts";
import type { RichValues } from "../options/rich_options.ts";
import { recordStore } from "../other_stores.ts";
import { type NodeSettings } from "../settings/node_settings.ts";
import { networkFolderIn, storageSettingsOf } from "../settings/places.ts";
import { storeTargetIn } from "../settings/store_choice.ts";
import { threadCountOf, withBucketFolder, workLimitsOf } from "../settings/work_settings.ts";
import { openStore } from "../stores.ts";
import { verifyIndex } from "./verify.ts";

interface SnapshotPaths {
  /** The job reads this snapshot file, instead of asking the node for a new one. */
  readonly snapshot?: string;
  readonly snapshotDir: string | undefined;
}

export function dumpSettingsOf(
  { snapshot, snapshotDir }: SnapshotPaths,
  networkFolder: string,
  connection: NodeConnection | undefined,
): Pick<RichSettings, "snapshotFolder" | "nodeUid" | "blocksFolder"> {
  const nodeFolders = connection?.folders();
  if (nodeFolders === undefined && (snapshot ?? snapshotDir) === undefined) {
    throw new BitcensusError("The node writes its snapshot on its own box. Name a --snapshot-dir that both share");
  }
  // Root can read the node's folder, but the node cannot write in root's.
  const useNodeFolder = Deno.uid() === 0 && (nodeFolders?.uid ?? 0) !== 0;
  return {
    snapshotFolder: resolve(snapshotDir ?? (useNodeFolder ? nodeFolders!.data : join(networkFolder, "snapshots"))),
    nodeUid: nodeFolders?.uid,
    blocksFolder: nodeFolders?.blocks,
  };
}

function networkOfSnapshot(path: string, { namedNetwork }: NodeSettings): Network {
  using file = new SnapshotFile(path);
  return namedNetwork ?? file.network;
}

/** Only a dry run of a given file can do without the node. */
async function connectIfNeeded(
  node: NodeSettings,
  context: JobContext,
  { dryRun, snapshot, nodeWaitMs }: { dryRun: boolean; snapshot: string | undefined; nodeWaitMs: number },
): Promise<NodeConnection | undefined> {
  const optional = dryRun && snapshot !== undefined;
  if (optional && !isNodeConfigured(node, networkOfSnapshot(snapshot, node))) return undefined;
  try {
    return await connectNode(node, context, { waitMs: nodeWaitMs });
  } catch (error) {
    if (!(optional && error instanceof NodeUnavailableError)) throw error;
    context.reporter.note(`Going without the node. ${error.message}`);
    return undefined;
  }
}

async function checkIsIndexed(target: StoreTarget, network: Network): Promise<void> {
  await using reader = openStoreReader(target, network.id);
  if (await tipOf(reader.index) === undefined) throw noIndexError(reader.index.description);
}

/** `audit` is present only with `--audit`. */
export type RichResult = RichSummary & { readonly audit?: AuditSummary };

export async function runRichListJob(options: RichValues, context: JobContext): Promise<RichResult> {
  const { snapshot, txoutsetHash, snapshotDir, nodeSnapshotDir, keep, top, dryRun, bitcoinCli } = options;
  if (txoutsetHash !== undefined && snapshot === undefined) {
    throw new UsageError("--txoutset-hash goes with --snapshot");
  }
  if (nodeSnapshotDir !== undefined && snapshotDir === undefined) {
    throw new UsageError("--node-snapshot-dir goes with --snapshot-dir, the same folder as this box sees it");
  }
  if (options.audit && dryRun) throw new UsageError("--audit records its verdict, so it does not go with --dry-run");
  const storage = storageSettingsOf(options);
  const node = storage.node;
  const limits = workLimitsOf(options);
  const nodeWaitMs = 1000 * options.nodeWaitSeconds;

  using connection = await connectIfNeeded(node, context, { dryRun, snapshot, nodeWaitMs });
  const network = connection?.network ?? networkOfSnapshot(snapshot!, node);
  const networkFolder = networkFolderIn(storage.dataFolder, network);
  const settings: RichSettings = {
    snapshot,
    txoutsetHash,
    nodeSnapshotDir,
    keep,
    top,
    ...withBucketFolder(limits, networkFolder, "rich"),
    workers: threadCountOf(options.workers, limits),
    ...dumpSettingsOf({ snapshot, snapshotDir }, networkFolder, connection),
  };
  const utxo = connection && { node: connection.node, privileged: privilegedCalls(connection.node, bitcoinCli) };
  using state = new RichState(networkFolder);
  const target = dryRun ? undefined : storeTargetIn(networkFolder, storage.store);
  await using store = target && openStore(target, network.id);
  const recording = withRecordedProgress(context, networkFolder, "rich-list");
  if (options.audit) await checkIsIndexed(target!, network);
  let audit: AuditSummary | undefined;
  let failedAudit: FailedRunError<AuditSummary> | undefined;
  const useSnapshot = async (snapshot: string, txoutsetHash: string): Promise<void> => {
    const verify = { snapshot, txoutsetHash, bitcoinCli, siteUrl: undefined, addresses: [], sample: undefined };
    audit = await verifyIndex({ storage, node, nodeWaitMs, source: "auto", limits, verify }, recording).catch(
      (error) => {
        if (!(error instanceof FailedRunError)) throw error;
        failedAudit = error;
        return error.summary;
      },
    );
  };
  const summary = await runRichList(
    {
      ...recording,
      ...options.audit && { useSnapshot },
      network,
      utxo,
      state,
      store: await store?.rich(),
      clock: systemClock,
    },
    settings,
  );
  if (target !== undefined) recordStore({ networkFolder, target }, "rich-list");
  if (failedAudit !== undefined) throw new FailedRunError(failedAudit.message, { ...summary, audit });
  return { ...summary, ...audit && { audit } };
}
