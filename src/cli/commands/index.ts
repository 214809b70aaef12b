import { type IndexResult, runIndexJob } from "../../app/jobs/index.ts";
import { INDEX_OPTIONS, type IndexValues } from "../../app/options/index_options.ts";
import { isBuild } from "../../app/settings/index_settings.ts";
import { LockHeldError } from "../../base/errors.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";
import { describeIndex, stepsAfterIndex } from "./index_words.ts";

/** Run from blocknotify or a timer, --incremental prints nothing unless the index changed. */
const isQuiet = ({ incremental }: IndexValues): boolean => incremental && !Deno.stdout.isTerminal();

export const indexCommand: Command<typeof INDEX_OPTIONS, IndexResult> = {
  usage: "index",
  help: "build, follow, inspect or audit the index of every address's lifetime totals",
  examples: ["--full --history", "--follow", "--verify"],
  options: INDEX_OPTIONS,
  commonOptions: ["full", "history", "follow", "incremental", "status", "verify", "bitcoinDir", "memory", "db"],
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  isQuiet,
  describe: describeIndex,
  nextSteps: stepsAfterIndex,
  async run(options, context) {
    const verbose = !isQuiet(options);
    // One env file serves every mode, so only the flag is refused outside a build.
    const history = options.history && (isBuild(options) || context.environment.flags.has("--history"));
    try {
      const result = await runIndexJob({ ...options, history }, context);
      const idle = result.mode === "incremental" && result.blocks_applied + result.blocks_undone === 0;
      return idle && !verbose ? undefined : result;
    } catch (error) {
      if (options.follow && context.signal.aborted) return undefined;
      if (!(options.incremental && error instanceof LockHeldError)) throw error;
      if (verbose) context.reporter.note(error.message);
      return undefined;
    }
  },
};
