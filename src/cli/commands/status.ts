import { STATUS_OPTIONS } from "../../app/options/ops_options.ts";
import { readStatusReport, type StatusReport } from "../../app/checks/status.ts";
import { BitcensusError, FailedRunError, UsageError } from "../../base/errors.ts";
import { aligned } from "../../base/text.ts";
import { type Status, statusMetrics } from "../../ops/status.ts";
import { activityText, lastSuccessText, resultText } from "../../ops/status_words.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";

function statusRows(status: Status): string[][] {
  return [
    ["JOB", "STATE", "LAST SUCCESS", "RESULT", "NOW"],
    ...Object.entries(status.jobs).map(([name, job]) => [
      name,
      job.holder === null ? job.state : `running, pid ${job.holder.pid ?? "unknown"}`,
      lastSuccessText(name, job),
      resultText(name, status) ?? "-",
      [activityText(job), job.progress === null && job.checkpoint].filter(Boolean).join("; ") || "-",
    ]),
  ];
}

function statusText(summary: StatusReport["summary"]): string {
  const problems = summary.problems.map((problem) => `\nProblem: ${problem}`).join("");
  return `${summary.network}, ${summary.store}\n\n${aligned(statusRows(summary))}${problems && `\n${problems}`}`;
}

export const statusCommand: Command<typeof STATUS_OPTIONS, StatusReport["summary"]> = {
  usage: "status",
  help: "show what each job is doing, its last success, the index's lag and any problem",
  examples: ["", "--check --max-age crawl=12h"],
  options: STATUS_OPTIONS,
  onlyReads: true,
  describe: statusText,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context) {
    const { prometheus, check } = options;
    if (prometheus && context.environment.flags.has("--json")) {
      throw new UsageError("Give --json or --prometheus, not both");
    }
    const { summary, reading } = await readStatusReport(options, context);
    if (prometheus) context.printLine(statusMetrics(reading, summary).trimEnd());
    const problems = summary.problems.join("; ");
    if (check && problems) throw prometheus ? new BitcensusError(problems) : new FailedRunError(problems, summary);
    return prometheus ? undefined : summary;
  },
};
