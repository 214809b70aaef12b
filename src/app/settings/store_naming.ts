/**
 * Describes the store for the pages, with the flags that their commands need. Anyone may see a page, so this names no
 * host, user or folder.
 */
import { describeTarget } from "../../store/target.ts";
import type { StoreNaming } from "../../web/widgets/visit.ts";
import type { StorageLocation } from "./places.ts";
import { defaultStoreIn } from "./store_choice.ts";

const ENGINE_NAMES = { sqlite: "SQLite", postgres: "PostgreSQL", clickhouse: "ClickHouse" };

export function storeNamingOf({ network, networkFolder, dataFolderIsDefault, target }: StorageLocation): StoreNaming {
  const isDefault = describeTarget(target) === describeTarget(defaultStoreIn(networkFolder));
  return {
    name: `the ${isDefault ? "default " : ""}${ENGINE_NAMES[target.engine]} store`,
    flags: [
      `--network ${network.name}`,
      network.id !== network.name && "--signet-challenge HEX",
      !dataFolderIsDefault && "--data-dir FOLDER",
      !isDefault && "--db STORE",
    ].filter(Boolean).join(" "),
  };
}
