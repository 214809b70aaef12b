import { systemClock } from "../base/clock.ts";
import { BitcensusError } from "../base/errors.ts";
import { silentReporter } from "../base/reporter.ts";
import { type Network, NETWORKS } from "../bitcoin/networks.ts";
import type { ChainAccess } from "../index/job.ts";
import { chooseFiles, chooseSource, type SourceChoice } from "../node/block_source.ts";
import { ChainNode } from "../node/chain_node.ts";
import { type NodeFolders, nodeFoldersOf } from "../node/config/blocks_folder.ts";
import { locateNode } from "../node/config/locate.ts";
import type { JobContext } from "./context.ts";
import type { NodeSettings } from "./settings/node_settings.ts";

export interface NodeConnection extends Disposable {
  readonly node: ChainNode;
  readonly network: Network;
  folders(): NodeFolders | undefined;
}

/** Returns the node's network. Throws if it differs from the network that was named. */
export async function confirmNetwork(
  node: ChainNode,
  named: Network | undefined,
  { wait = false } = {},
): Promise<Network> {
  const found = await node.network({ wait });
  // All signets begin with the same block, so without getblockchaininfo a custom one looks like the default.
  const unsure = found === NETWORKS.signet && named?.name === "signet" && await node.info() === undefined;
  if (named !== undefined && named.id !== found.id && !unsure) {
    throw new BitcensusError(`The node is on ${found.id}, not ${named.id}. Check --network`);
  }
  return named ?? found;
}

/** Finds the node and asks which network it is on. `wait` waits for one that is not up yet. */
export async function connectNode(
  settings: NodeSettings,
  { signal, reporter }: JobContext,
  { waitMs, wait = false }: { waitMs: number; wait?: boolean },
): Promise<NodeConnection> {
  const named = settings.namedNetwork;
  const address = locateNode(settings, named);
  using resources = new DisposableStack();
  const node = resources.use(new ChainNode(address, { waitMs, clock: systemClock, reporter, signal }));
  const network = await confirmNetwork(node, named, { wait });
  resources.move();
  return {
    node,
    network,
    folders: () => nodeFoldersOf(settings, node.address, network),
    [Symbol.dispose]: () => node[Symbol.dispose](),
  };
}

/**
 * Chooses how to read blocks. `quiet` leaves the choice unreported. The block files are opened only if `scans` is set.
 */
export async function chainAccess(
  wanted: SourceChoice,
  { node, network, folders }: NodeConnection,
  context: JobContext,
  { quiet = false, scans = true, needsAges = false } = {},
): Promise<ChainAccess> {
  const choice = { wanted, network };
  const files = scans ? chooseFiles(folders()?.blocks, choice, context.reporter) : undefined;
  const source = await chooseSource(
    node,
    { ...choice, needsAges: needsAges && !files },
    quiet || files ? silentReporter : context.reporter,
  );
  return { ...context, network, node, source, files, clock: systemClock };
}
