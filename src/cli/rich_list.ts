import { join, resolve } from "node:path";
import { systemClock } from "../base/clock.ts";
import { BitcensusError, UsageError } from "../base/errors.ts";
import type { Network } from "../bitcoin/networks.ts";
import { NodeUnavailableError } from "../node/errors.ts";
import { nodeIsKnown } from "../node/locate.ts";
import { privilegedCalls } from "../node/privileged.ts";
import { SnapshotFile } from "../node/snapshot_file.ts";
import { type RichSettings, type RichSummary, runRichList } from "../rich/rich_list.ts";
import { RichState } from "../rich/rich_state.ts";
import { openStore } from "../store/store.ts";
import type { Command, JobContext } from "./command.ts";
import {
  DATA_OPTIONS,
  namedNetwork,
  NETWORK_OPTIONS,
  networkFolderOf,
  NODE_OPTIONS,
  SNAPSHOT_OPTIONS,
  WORK_OPTIONS,
  workSettingsOf,
} from "./common_options.ts";
import { connectNode, type NodeConnection, OPENBITCOIN_ENV_FILES } from "./connect.ts";
import { integer, text, toggle, type Values, withVariables } from "./options.ts";
import { STORE_OPTIONS, storeTargetOf } from "./store_options.ts";

export const RICH_OPTIONS = {
  keep: toggle("leave the snapshot that the node wrote"),
  dryRun: toggle("rank, and publish nothing; with --snapshot it needs no node"),
  ...withVariables("BITCENSUS_RICH_LIST", {
    top: integer("how many addresses to rank", { fallback: 10_000, min: 1, max: 200_000 }),
    nodeWaitSeconds: integer("how long to wait for a node that is down or busy", { fallback: 3600 }),
  }),
  ...withVariables("BITCENSUS", {
    snapshotDir: text(
      "path",
      "where the node writes the snapshot (default: in the data folder; as root, in the node's)",
    ),
  }),
  ...SNAPSHOT_OPTIONS,
  ...WORK_OPTIONS,
  ...NETWORK_OPTIONS,
  ...DATA_OPTIONS,
  ...STORE_OPTIONS,
  ...NODE_OPTIONS,
};

type RichValues = Values<typeof RICH_OPTIONS>;

function networkOfSnapshot(options: RichValues): Network {
  using file = new SnapshotFile(options.snapshot!);
  return namedNetwork(options) ?? file.network;
}

/** Only a dry run of a given file can do without the node. */
async function connectIfNeeded(options: RichValues, context: JobContext): Promise<NodeConnection | undefined> {
  const optional = options.dryRun && options.snapshot !== undefined;
  if (optional && !nodeIsKnown(options, networkOfSnapshot(options))) return undefined;
  try {
    return await connectNode(options, context, { patienceMs: 1000 * options.nodeWaitSeconds });
  } catch (error) {
    if (!(optional && error instanceof NodeUnavailableError)) throw error;
    context.reporter.note(`Going without the node. ${error.message}`);
    return undefined;
  }
}

export function dumpSettingsOf(
  options: Values<typeof NODE_OPTIONS> & { readonly snapshotDir?: string; readonly snapshot?: string },
  folder: string,
  connection: NodeConnection | undefined,
): Pick<RichSettings, "snapshotFolder" | "nodeUid" | "blocksFolder"> {
  const { snapshot, snapshotDir } = options;
  const nodeFolders = connection?.folders();
  if (nodeFolders === undefined && (snapshot ?? snapshotDir) === undefined) {
    throw new BitcensusError("The node writes its snapshot on its own box. Name a --snapshot-dir that both share");
  }
  // Root can read the node's folder, but the node cannot write in root's.
  const inNodes = Deno.uid() === 0 && (nodeFolders?.uid ?? 0) !== 0;
  return {
    snapshotFolder: resolve(snapshotDir ?? (inNodes ? nodeFolders!.data : join(folder, "snapshots"))),
    nodeUid: nodeFolders?.uid,
    blocksFolder: nodeFolders?.blocks,
  };
}

export async function richListWith(options: RichValues, context: JobContext): Promise<RichSummary> {
  if (options.txoutsetHash !== undefined && options.snapshot === undefined) {
    throw new UsageError("--txoutset-hash goes with --snapshot");
  }
  using connection = await connectIfNeeded(options, context);
  const network = connection?.network ?? networkOfSnapshot(options);
  const folder = networkFolderOf(options, network);
  const settings = {
    ...options,
    ...workSettingsOf(options, folder, "rich-buckets"),
    ...dumpSettingsOf(options, folder, connection),
  };
  const utxo = connection &&
    { node: connection.node, privileged: privilegedCalls(connection.node, options.bitcoinCli) };
  using state = new RichState(folder);
  await using store = options.dryRun ? undefined : openStore(storeTargetOf(options, folder), network.id);
  return await runRichList(
    { ...context, network, utxo, state, store: await store?.rich(), clock: systemClock },
    settings,
  );
}

export const richListCommand: Command<typeof RICH_OPTIONS> = {
  usage: "rich-list",
  help: "rank balances from a UTXO snapshot that the node vouches for, and publish them",
  options: RICH_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  run: richListWith,
};
