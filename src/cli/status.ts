import { BitcensusError, UsageError } from "../base/errors.ts";
import { toJson } from "../base/json.ts";
import { aligned } from "../base/text.ts";
import { JOB_NAMES, statusMetrics, statusOf, statusRows } from "../ops/status.ts";
import { Published } from "../web/published.ts";
import { readStats } from "../web/stats.ts";
import type { Command } from "./command.ts";
import { dataDirOf, JSON_OPTION, NODE_OPTIONS } from "./common_options.ts";
import { OPENBITCOIN_ENV_FILES } from "./connect.ts";
import { integer, list, millisecondsIn, must, toggle, withVariables } from "./options.ts";
import { nodeHeightIfUp, openResults, READER_OPTIONS } from "./results.ts";

function ageLimitOf(text: string): [job: string, ageMs: number] {
  const [job = "", age = ""] = text.split("=");
  return [job, millisecondsIn(age)];
}

const STATUS_OPTIONS = {
  check: toggle("exit 1 on a stale job, a lagging index or a failed audit"),
  prometheus: toggle("print the metrics, for a textfile collector"),
  json: JSON_OPTION,
  ...withVariables("BITCENSUS_STATUS", {
    maxAge: list("job=time", "how old a job's last success may be (default: index=1h, and 2d for the others)", {
      check: must(`JOB=TIME, such as crawl=11d, for one of ${JOB_NAMES.join(", ")}`, (text) => {
        const [job, ageMs] = ageLimitOf(text);
        return JOB_NAMES.includes(job) && ageMs > 0;
      }),
    }),
    maxLag: integer("how many blocks the index may be behind the node", { fallback: 3 }),
  }),
  ...READER_OPTIONS,
  ...NODE_OPTIONS,
};

export const statusCommand: Command<typeof STATUS_OPTIONS> = {
  usage: "status",
  help: "show whether each job runs, its checkpoint, its last success and the index's lag",
  options: STATUS_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context) {
    if (options.json && options.prometheus) throw new UsageError("Give --json or --prometheus, not both");
    await using results = await openResults(options);
    const { network, folder, description } = results;
    const stats = await readStats(new Published(results), () => nodeHeightIfUp(options, network, context));
    const status = statusOf(stats, {
      folders: { data: dataDirOf(options), network: folder },
      agesMsMax: new Map(options.maxAge.map(ageLimitOf)),
      lagBlocksMax: options.maxLag,
      nowMs: Date.now(),
    });
    if (options.prometheus) context.printLine(statusMetrics(stats, status).trimEnd());
    else if (options.json || !Deno.stdout.isTerminal()) {
      context.printLine(toJson({ network: network.id, store: description, ...status }));
    } else {
      const problems = status.problems.map((problem) => `\nProblem: ${problem}`).join("");
      context.printLine(
        `${network.id}, ${description}\n\n${aligned(statusRows(status))}${problems && `\n${problems}`}`,
      );
    }
    if (options.check && status.problems.length > 0) throw new BitcensusError(status.problems.join("; "));
    return undefined;
  },
};
