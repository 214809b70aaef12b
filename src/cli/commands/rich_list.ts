import { richListWith } from "../../app/jobs/rich_list.ts";
import { RICH_OPTIONS } from "../../app/options/rich_options.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";

export const richListCommand: Command<typeof RICH_OPTIONS> = {
  usage: "rich-list",
  help: "rank balances from a UTXO snapshot, checked against the node, and publish them",
  options: RICH_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  run: richListWith,
};
