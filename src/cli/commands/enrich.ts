import { enrichWith } from "../../app/jobs/enrich.ts";
import { ENRICH_OPTIONS } from "../../app/options/enrich_options.ts";
import { BitcensusError, FailedRunError } from "../../base/errors.ts";
import type { Command } from "../command.ts";

export const enrichCommand: Command<typeof ENRICH_OPTIONS> = {
  usage: "enrich",
  help: "look up the location and operator of IP addresses, and publish them",
  options: ENRICH_OPTIONS,
  inheritedEnvFiles: [".env"],
  async run(options, context) {
    // `onLine` has printed the summary of a failed run, so the error must not carry it again.
    await enrichWith(options, { ...context, onLine: context.printLine }).catch((error) => {
      throw error instanceof FailedRunError ? new BitcensusError(error.message) : error;
    });
    return undefined;
  },
};
