import { SERVE_OPTIONS } from "../../app/options/output_options.ts";
import { serveWith } from "../../app/outputs/serve.ts";
import { toJson } from "../../base/json.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";

export const serveCommand: Command<typeof SERVE_OPTIONS> = {
  usage: "serve",
  help: "serve the report, a JSON API and metrics, read-only",
  options: SERVE_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context) {
    await serveWith(options, { ...context, onListen: (summary) => context.printLine(toJson(summary, 0)) });
    return undefined;
  },
};
