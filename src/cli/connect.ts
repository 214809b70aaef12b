import { systemClock } from "../base/clock.ts";
import { BitcensusError, UsageError } from "../base/errors.ts";
import { statIfVisible } from "../base/files.ts";
import { type Network, networkById, NETWORKS } from "../bitcoin/networks.ts";
import { type NodeFolders, nodeFoldersOf } from "../node/blocks_folder.ts";
import { ChainNode } from "../node/chain_node.ts";
import { likelyNetwork, locateNode } from "../node/locate.ts";
import { Patience } from "../node/patience.ts";
import { networkOfStore } from "../store/store.ts";
import type { JobContext } from "./command.ts";
import {
  type DATA_OPTIONS,
  dataDirOf,
  namedNetwork,
  type NETWORK_OPTIONS,
  networkFolderOf,
  type NODE_OPTIONS,
} from "./common_options.ts";
import type { Values } from "./options.ts";
import { type STORE_OPTIONS, storeTargetOf } from "./store_options.ts";

/** The files that build-address-index.py and build-rich-list.py read. */
export const OPENBITCOIN_ENV_FILES = ["/etc/openbitcoin/rpc-obweb.env", "/etc/openbitcoin/db.env"];

export interface NodeConnection extends Disposable {
  readonly node: ChainNode;
  readonly network: Network;
  folders(): NodeFolders | undefined;
}

/** Finds the node and asks which network it is on. `wait` waits for one that is not up yet. */
export async function connectNode(
  options: Values<typeof NODE_OPTIONS & typeof NETWORK_OPTIONS>,
  { signal, reporter }: JobContext,
  { patienceMs, wait = false }: { patienceMs: number; wait?: boolean },
): Promise<NodeConnection> {
  const named = namedNetwork(options);
  const address = locateNode(options, named ?? likelyNetwork(options));
  using resources = new DisposableStack();
  const node = resources.use(new ChainNode(address, new Patience(patienceMs, systemClock, reporter), signal));
  const found = await node.network({ wait });
  // All signets begin with the same block, so a node that may not be asked which it is on looks like the default one.
  const unsure = found === NETWORKS.signet && named?.name === "signet" && await node.info() === undefined;
  if (named !== undefined && named.id !== found.id && !unsure) {
    throw new BitcensusError(`The node is on ${found.id}, not ${named.id}. Check --network`);
  }
  resources.move();
  const network = named ?? found;
  return {
    node,
    network,
    folders: () => nodeFoldersOf(options, address, network),
    [Symbol.dispose]: () => node[Symbol.dispose](),
  };
}

/** For a command that needs no node: the network named, else the one that the store or the data folder holds. */
export async function resultsNetwork(
  options: Values<typeof NETWORK_OPTIONS & typeof DATA_OPTIONS & typeof STORE_OPTIONS>,
): Promise<Network> {
  const named = namedNetwork(options);
  if (named !== undefined) return named;
  const stored = await networkOfStore(storeTargetOf(options, networkFolderOf(options, NETWORKS.mainnet)));
  if (stored !== undefined) return networkById(stored) ?? NETWORKS.mainnet;
  const folder = dataDirOf(options);
  const present = (statIfVisible(folder) ? [...Deno.readDirSync(folder)] : []).flatMap(({ name }) =>
    networkById(name) ?? []
  );
  if (present.length === 0 || present.includes(NETWORKS.mainnet)) return NETWORKS.mainnet;
  if (present.length === 1) return present[0]!;
  throw new UsageError(
    `${folder} holds ${present.map(({ id }) => id).sort().join(" and ")}. Choose one with --network`,
  );
}
