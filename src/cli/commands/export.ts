import { EXPORT_OPTIONS } from "../../app/options/output_options.ts";
import { exportWith } from "../../app/questions/export.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";

export const exportCommand: Command<typeof EXPORT_OPTIONS> = {
  usage: "export <table>",
  help:
    "write out a published table, or `all`; or `seeds` in bitcoin-seeder's dump format, a `bitnodes` snapshot, or a DNS seed's `zone`",
  options: EXPORT_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  run: (options, context, name) => exportWith(options, { ...context, stdout: Deno.stdout }, name),
};
