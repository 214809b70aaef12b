/** How the pages name the store, and the flags that their commands need. */
import { shellWord } from "../../base/text.ts";
import { describeTarget } from "../../store/target.ts";
import type { StoreNaming } from "../../web/widgets/visit.ts";
import { referenceTo, storeFlags } from "../other_stores.ts";
import type { Places } from "./places.ts";
import { defaultStoreIn } from "./store_choice.ts";

const ENGINE_NAMES = { sqlite: "SQLite", postgres: "PostgreSQL", clickhouse: "ClickHouse" };

/** `public` names no host, user or folder. */
export function storeNamingOf(
  { network, networkFolder, dataFolder, dataFolderIsDefault, target }: Places,
): { own: StoreNaming; public: StoreNaming } {
  const name = describeTarget(target), isDefault = name === describeTarget(defaultStoreIn(networkFolder));
  const flags = (folder: string, store: string): string =>
    [
      `--network ${network.name}`,
      network.id !== network.name && "--signet-challenge HEX",
      !dataFolderIsDefault && `--data-dir ${folder}`,
      !isDefault && store,
    ].filter(Boolean).join(" ");
  return {
    own: { name, flags: flags(shellWord(dataFolder), storeFlags(referenceTo(target))) },
    public: {
      name: `the ${isDefault ? "default " : ""}${ENGINE_NAMES[target.engine]} store`,
      flags: flags("FOLDER", "--db STORE"),
    },
  };
}
