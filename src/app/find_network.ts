/** Chooses the network of a command that names none. */
import { join } from "node:path";
import { NEVER, withTimeout } from "../base/abort.ts";
import { BitcensusError, UsageError } from "../base/errors.ts";
import { statIfVisible } from "../base/files.ts";
import { silentReporter } from "../base/reporter.ts";
import { type Network, networkById, NETWORKS } from "../bitcoin/networks.ts";
import { isNodeConfigured, networkInFiles } from "../node/config/locate.ts";
import { networkOfStore } from "../queries/store_reader.ts";
import { NODE_TIMEOUT_MS } from "./ask_node.ts";
import { connectNode } from "./connect.ts";
import type { NodeSettings } from "./settings/node_settings.ts";
import { networkFolderIn, type StorageLocation, storageLocationFor, type StorageSettings } from "./settings/places.ts";

/** Asks the node, or reads its files if it does not answer. Returns undefined if neither shows a network. */
async function networkOfNode(node: NodeSettings): Promise<Network | undefined> {
  try {
    return await withTimeout(NODE_TIMEOUT_MS, NEVER, async (signal) => {
      using connection = await connectNode(node, { signal, reporter: silentReporter }, { waitMs: 0 });
      return connection.network;
    });
  } catch (error) {
    if (error instanceof BitcensusError || error instanceof DOMException) return networkInFiles(node);
    throw error;
  }
}

/** Lists the networks that a named store or the data folder holds. */
async function networksOfResults(storage: StorageSettings): Promise<Network[]> {
  const { dataFolder, target } = storageLocationFor(storage, NETWORKS.mainnet);
  const isDefaultStore = storage.store.engine === "default";
  const stored = await networkOfStore(target);
  if (stored !== undefined && !isDefaultStore) return [networkById(stored) ?? NETWORKS.mainnet];
  const entries = statIfVisible(dataFolder) ? [...Deno.readDirSync(dataFolder)] : [];
  const present = entries.flatMap(({ name }) => networkById(name) ?? []);
  // A crawl that was started on mainnet by mistake leaves a folder, but neither results nor a build.
  const holds = (network: Network, name: string): boolean =>
    statIfVisible(join(networkFolderIn(dataFolder, network), name)) !== undefined;
  const others = present.filter((network) => network !== NETWORKS.mainnet && holds(network, "results.sqlite"));
  const mainnetIsUsed = stored !== undefined || holds(NETWORKS.mainnet, "index.sqlite");
  return others.length > 0 && isDefaultStore && !mainnetIsUsed ? others : present;
}

function onlyNetworkOrMainnet(held: readonly Network[], { dataFolder }: StorageSettings): Network {
  if (held.length === 0 || held.includes(NETWORKS.mainnet)) return NETWORKS.mainnet;
  if (held.length === 1) return held[0]!;
  throw new UsageError(
    `${dataFolder} holds ${held.map(({ id }) => id).sort().join(" and ")}. Choose one with --network`,
  );
}

/** Finds the results that a command reads: those of the node's network, unless there are only others. */
export async function findStorageLocation(storage: StorageSettings): Promise<StorageLocation> {
  if (storage.namedNetwork !== undefined) return storageLocationFor(storage, storage.namedNetwork);
  const held = await networksOfResults(storage);
  const own = held.length === 1 ? undefined : await networkOfNode(storage.node);
  const isNodes = own !== undefined && (held.length === 0 || held.some(({ id }) => id === own.id));
  return storageLocationFor(storage, isNodes ? own : onlyNetworkOrMainnet(held, storage));
}

/**
 * Returns the network to dial: the node's, or mainnet if there is no node. It is undefined only if a node is named that
 * has never answered. `asksNode` is false if only the node's files may be read.
 */
export async function networkToDial(storage: StorageSettings, { asksNode = true } = {}): Promise<Network | undefined> {
  const { namedNetwork, node } = storage;
  const known = namedNetwork ?? (asksNode ? await networkOfNode(node) : networkInFiles(node));
  if (known !== undefined) return known;
  if (!isNodeConfigured(node, NETWORKS.mainnet)) return NETWORKS.mainnet;
  const held = await networksOfResults(storage);
  return held.length === 1 ? held[0] : undefined;
}
