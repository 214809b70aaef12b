/** For the commands that only read the published tables. */
import { withTimeout } from "../base/abort.ts";
import { BitcensusError } from "../base/errors.ts";
import { silentReporter } from "../base/reporter.ts";
import type { Network } from "../bitcoin/networks.ts";
import { openStoreReader, type StoreReader } from "../store/store.ts";
import { describeTarget } from "../store/target.ts";
import type { JobContext } from "./command.ts";
import { DATA_OPTIONS, NETWORK_OPTIONS, networkFolderOf } from "./common_options.ts";
import { connectNode, resultsNetwork } from "./connect.ts";
import type { Values } from "./options.ts";
import { STORE_OPTIONS, storeTargetOf } from "./store_options.ts";

const NODE_TIMEOUT_MS = 3000;

export const READER_OPTIONS = { ...NETWORK_OPTIONS, ...DATA_OPTIONS, ...STORE_OPTIONS };

export interface Results extends StoreReader {
  readonly network: Network;
  /** The network's data folder. */
  readonly folder: string;
  readonly description: string;
}

export async function openResults(options: Values<typeof READER_OPTIONS>): Promise<Results> {
  const network = await resultsNetwork(options);
  const folder = networkFolderOf(options, network);
  const target = storeTargetOf(options, folder);
  return { ...openStoreReader(target, network.id), network, folder, description: describeTarget(target) };
}

/** The node's height, if it answers soon: a reader must not wait for it. */
export async function nodeHeightIfUp(
  options: Parameters<typeof connectNode>[0],
  { id }: Network,
  { signal }: JobContext,
): Promise<number | undefined> {
  try {
    return await withTimeout(NODE_TIMEOUT_MS, signal, async (limited) => {
      using connection = await connectNode(options, { signal: limited, reporter: silentReporter }, { patienceMs: 0 });
      return connection.network.id === id ? await connection.node.height() : undefined;
    });
  } catch (error) {
    if (error instanceof BitcensusError || error instanceof DOMException) return undefined;
    throw error;
  }
}
