/**
 * Describes the store for the pages, with the settings that their commands need. Anyone may see a page, so this names no
 * host, user or folder.
 */
import { describeTarget } from "../../store/target.ts";
import type { StoreNaming } from "../../web/command_line.ts";
import type { StorageLocation } from "./places.ts";
import { defaultStoreIn } from "./store_choice.ts";

const ENGINE_NAMES = { sqlite: "SQLite", postgres: "PostgreSQL", clickhouse: "ClickHouse" };

export function storeNamingOf({ network, networkFolder, dataFolderIsDefault, target }: StorageLocation): StoreNaming {
  const isDefault = describeTarget(target) === describeTarget(defaultStoreIn(networkFolder));
  return {
    name: `the ${isDefault ? "default " : ""}${ENGINE_NAMES[target.engine]} store`,
    network: network.name,
    variables: [
      network.id !== network.name && "BITCENSUS_SIGNET_CHALLENGE",
      !dataFolderIsDefault && "BITCENSUS_DATA_DIR",
      !isDefault && "BITCENSUS_DB",
    ].filter((name) => name !== false),
  };
}
