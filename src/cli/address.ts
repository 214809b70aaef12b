import { parseAddress } from "../bitcoin/address.ts";
import { type AddressTotals, lookUpAddresses } from "../store/address_totals.ts";
import { noIndexError } from "../store/index_store.ts";
import type { Command } from "./command.ts";
import { OPENBITCOIN_ENV_FILES } from "./connect.ts";
import type { Values } from "./options.ts";
import { openResults, READER_OPTIONS } from "./results.ts";

export async function addressWith(options: Values<typeof READER_OPTIONS>, text: string): Promise<AddressTotals> {
  await using results = await openResults(options);
  const found = await lookUpAddresses(results.index, [parseAddress(text, results.network).text]);
  if (found === undefined) throw noIndexError(results.index.description);
  return found.totals[0]!;
}

export const addressCommand: Command<typeof READER_OPTIONS> = {
  usage: "address <address>",
  help: "show an address's lifetime totals",
  options: READER_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  run: (options, _context, text) => addressWith(options, text),
};
