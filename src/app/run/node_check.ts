/** Finds out what the node can do for `run` at this moment. */
import { withTimeout } from "../../base/abort.ts";
import { BitcensusError, messageOf } from "../../base/errors.ts";
import { silentReporter } from "../../base/reporter.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { isNodeConfigured, networkInFiles, type NodeAddress } from "../../node/config/locate.ts";
import { NodeUnavailableError } from "../../node/errors.ts";
import { NODE_TIMEOUT_MS } from "../ask_node.ts";
import { connectNode, type NodeConnection } from "../connect.ts";
import type { NodeSettings } from "../settings/node_settings.ts";

export interface NodeCheck {
  /** These are set if the node answered. */
  readonly network?: Network;
  readonly address?: NodeAddress;
  readonly isPruned?: boolean;
  readonly lacksOldBlocks?: boolean;
  readonly isRemote?: boolean;
  /** The version is Core's number, such as 290000. It is undefined if the login may not ask for it. */
  readonly version?: number;
  readonly isAbsent?: boolean;
  /** Says why the jobs cannot use the node yet. Any visitor may see `reason`, and only the log gets `detail`. */
  readonly wait?: { readonly reason: string; readonly detail?: string };
  readonly error?: unknown;
}

async function describeNode({ node, network, folders }: NodeConnection): Promise<NodeCheck> {
  const progress = await node.syncProgress(network);
  return {
    network,
    address: node.address,
    isPruned: (await node.info())?.pruned,
    lacksOldBlocks: await node.lacksOldBlocks(),
    isRemote: folders() === undefined,
    version: (await node.optional<{ version: number }>("getnetworkinfo"))?.version,
    wait: progress === undefined ? undefined : { reason: `waiting for the node to sync: it is at ${progress}` },
  };
}

function showsNoNode(settings: NodeSettings, network: Network): boolean {
  try {
    return !isNodeConfigured(settings, network) && networkInFiles(settings) === undefined;
  } catch {
    return false;
  }
}

export async function checkNode(settings: NodeSettings, network: Network, signal: AbortSignal): Promise<NodeCheck> {
  try {
    return await withTimeout(NODE_TIMEOUT_MS, signal, async (limited) => {
      using connection = await connectNode(settings, { signal: limited, reporter: silentReporter }, { waitMs: 0 });
      return await describeNode(connection);
    });
  } catch (error) {
    if (!(error instanceof BitcensusError || error instanceof DOMException)) throw error;
    const isOutage = error instanceof NodeUnavailableError || error instanceof DOMException;
    if (isOutage && showsNoNode(settings, network)) return { isAbsent: true, error };
    const reason = isOutage ? "waiting for the node to answer" : "waiting for a node that it can use";
    return { wait: { reason, detail: messageOf(error) }, error };
  }
}
