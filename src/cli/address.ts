import { parseAddress } from "../bitcoin/address.ts";
import { noIndexError } from "../index/follower.ts";
import { type AddressTotals, lookUpAddress } from "../store/address_totals.ts";
import { openStoreReader } from "../store/store.ts";
import type { Command } from "./command.ts";
import { DATA_OPTIONS, NETWORK_OPTIONS, networkFolderOf } from "./common_options.ts";
import { OPENBITCOIN_ENV_FILES, resultsNetwork } from "./connect.ts";
import type { Values } from "./options.ts";
import { STORE_OPTIONS, storeTargetOf } from "./store_options.ts";

export const READER_OPTIONS = { ...NETWORK_OPTIONS, ...DATA_OPTIONS, ...STORE_OPTIONS };

export async function addressWith(options: Values<typeof READER_OPTIONS>, text: string): Promise<AddressTotals> {
  const network = await resultsNetwork(options);
  const address = parseAddress(text, network);
  await using reader = openStoreReader(storeTargetOf(options, networkFolderOf(options, network)), network.id);
  const totals = await lookUpAddress(reader.index, address.text);
  if (totals === undefined) throw noIndexError(reader.index.description);
  return totals;
}

export const addressCommand: Command<typeof READER_OPTIONS> = {
  usage: "address <address>",
  help: "show an address's lifetime totals",
  options: READER_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  run: (options, _context, text) => addressWith(options, text),
};
