import { SERVE_OPTIONS } from "../../app/options/output_options.ts";
import { runServer, type ServeSummary } from "../../app/outputs/serve.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";

export const serveCommand: Command<typeof SERVE_OPTIONS, ServeSummary> = {
  usage: "serve",
  help: "serve the site, a JSON API and metrics, read-only",
  examples: ["", "--port 8080 --path-prefix /census"],
  options: SERVE_OPTIONS,
  onlyReads: true,
  describe: ({ network, url }) => `Serving ${network} at ${url} (Ctrl-C stops it)`,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context) {
    await runServer(options, { ...context, onListen: context.printSummary });
    return undefined;
  },
};
