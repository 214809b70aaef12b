import { withTimeout } from "../base/abort.ts";
import { BitcensusError, publicProblem } from "../base/errors.ts";
import { statIfVisible } from "../base/files.ts";
import { silentReporter } from "../base/reporter.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { BlockId } from "../node/chain_node.ts";
import { isNodeExpected, locateNode } from "../node/config/locate.ts";
import { NodeUnavailableError } from "../node/errors.ts";
import type { NodeReport } from "../queries/context.ts";
import { connectNode, type NodeConnection } from "./connect.ts";
import type { JobContext } from "./context.ts";
import type { NodeSettings } from "./settings/node_settings.ts";

export const NODE_TIMEOUT_MS = 3000;

async function reportOf(
  { node, network }: NodeConnection,
  wanted: Network,
  blocks: readonly BlockId[],
): Promise<NodeReport> {
  if (network.id !== wanted.id) return { problem: publicProblem(`the node is on ${network.id}, not ${wanted.id}`) };
  const height = await node.height();
  const staleHashes: string[] = [];
  for (const block of blocks) if (!await node.isActive(block)) staleHashes.push(block.hash);
  const progress = await node.syncProgress(network);
  return {
    height,
    staleHashes,
    problem: progress === undefined ? undefined : publicProblem(`the node is still syncing: ${progress}`),
  };
}

/** Asks the node for its height and whether `blocks` are on its chain. It gives up soon, to keep a reader quick. */
export async function askNode(
  settings: NodeSettings,
  network: Network,
  context: JobContext,
  blocks: readonly BlockId[] = [],
): Promise<NodeReport> {
  try {
    return await withTimeout(NODE_TIMEOUT_MS, context.signal, async (signal) => {
      using connection = await connectNode(settings, { ...context, signal, reporter: silentReporter }, {
        waitMs: 0,
      });
      return await reportOf(connection, network, blocks);
    });
  } catch (error) {
    if (!(error instanceof BitcensusError || error instanceof DOMException)) throw error;
    if (!(error instanceof NodeUnavailableError || error instanceof DOMException)) return { noLogin: true };
    // The cookie is missing if the node has stopped, and also if this box never had one. Only the first is a problem.
    const address = locateNode(settings, network);
    const noLogin = "cookiePath" in address && statIfVisible(address.cookiePath) === undefined;
    const expected = isNodeExpected(settings, network);
    const publicText = "the node does not answer";
    return { noLogin, problem: expected ? { text: `${publicText}. ${error.message}`, publicText } : undefined };
  }
}
