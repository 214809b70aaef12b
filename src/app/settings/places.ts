/** Works out where a command keeps its state and finds its results. */
import { isAbsolute, join, resolve } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { homeFolder } from "../../base/files.ts";
import { type Network, networkById, signetOf } from "../../bitcoin/networks.ts";
import type { StoreTarget } from "../../store/target.ts";
import type { DATA_OPTIONS, NETWORK_OPTIONS } from "../options/common_options.ts";
import type { Values } from "../../base/options.ts";
import type { READER_OPTIONS } from "../options/store_options.ts";
import { lazy } from "./lazy.ts";
import { type NodeSettings, nodeSettingsOf } from "./node_settings.ts";
import { type StoreChoice, storeChoiceOf, storeTargetIn } from "./store_choice.ts";

export function dataFolderOf({ dataDir }: Values<typeof DATA_OPTIONS>): string {
  const named = dataDir ?? Deno.env.get("STATE_DIRECTORY")?.split(":")[0];
  const xdg = Deno.env.get("XDG_STATE_HOME") ?? "";
  if (named || isAbsolute(xdg)) return resolve(named || join(xdg, "bitcensus"));
  const home = homeFolder();
  if (home === undefined) throw new UsageError("This user has no home folder. Name a --data-dir, or set HOME");
  return resolve(home, ".local", "state", "bitcensus");
}

/** Returns undefined when the options name no network. */
export function namedNetworkOf({ network, signetChallenge }: Values<typeof NETWORK_OPTIONS>): Network | undefined {
  if (signetChallenge === undefined) return network && networkById(network);
  if ((network ?? "signet") !== "signet") throw new UsageError("--signet-challenge goes with --network signet");
  return signetOf(signetChallenge);
}

/** Holds what the options say about storage, before the node or the store has been asked for its network. */
export interface StorageSettings {
  readonly dataFolder: string;
  readonly dataFolderIsDefault: boolean;
  readonly namedNetwork: Network | undefined;
  readonly store: StoreChoice;
  /** This node is asked for the network if none is named. */
  readonly node: NodeSettings;
}

/**
 * Each field is resolved on first use, so that a command does not fail over one that it has no use for: `enrich` may
 * run as a user with no home folder, and a dry run opens no store.
 */
export function storageSettingsOf(options: Values<typeof READER_OPTIONS>): StorageSettings {
  const dataFolder = lazy(() => dataFolderOf(options));
  const namedNetwork = lazy(() => namedNetworkOf(options));
  const store = lazy(() => storeChoiceOf(options));
  return {
    dataFolderIsDefault: options.dataDir === undefined,
    get dataFolder(): string {
      return dataFolder();
    },
    get namedNetwork(): Network | undefined {
      return namedNetwork();
    },
    get store(): StoreChoice {
      return store();
    },
    get node(): NodeSettings {
      return nodeSettingsOf(options, namedNetwork());
    },
  };
}

/** Names the folders and the store of one network. */
export interface StorageLocation extends Pick<StorageSettings, "dataFolder" | "dataFolderIsDefault"> {
  readonly network: Network;
  /** This is the network's subfolder of the data folder. */
  readonly networkFolder: string;
  readonly target: StoreTarget;
}

export function networkFolderIn(dataFolder: string, network: Network): string {
  return join(dataFolder, network.id);
}

export function storageLocationFor(storage: StorageSettings, network: Network): StorageLocation {
  const { dataFolder, dataFolderIsDefault, store } = storage;
  const networkFolder = networkFolderIn(dataFolder, network);
  return { dataFolder, dataFolderIsDefault, network, networkFolder, target: storeTargetIn(networkFolder, store) };
}
