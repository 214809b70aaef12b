import { STATUS_OPTIONS } from "../../app/options/ops_options.ts";
import { readStatusReport, type StatusReport } from "../../app/checks/status.ts";
import { BitcensusError, FailedRunError, UsageError } from "../../base/errors.ts";
import { aligned, duration, grouped } from "../../base/text.ts";
import { type Status, statusMetrics } from "../../ops/status.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";

function statusRows({ jobs, index }: Status): string[][] {
  const lag = index === null ? "" : `, lag ${index.lag_blocks ?? "unknown"}, ${index.trust}`;
  return [
    ["JOB", "STATE", "LAST SUCCESS", "RESULT", "CHECKPOINT"],
    ...Object.entries(jobs).map(([name, { holder, age_s, last_success, stale, detail, checkpoint }]) => [
      name,
      holder === null ? "idle" : `running, pid ${holder.pid ?? "unknown"}`,
      (age_s === null ? last_success ?? "never" : `${duration(age_s)} ago`) + (stale ? " (STALE)" : ""),
      name === "index" && index !== null ? `block ${grouped(index.indexed_height)}${lag}` : detail ?? "-",
      checkpoint ?? "-",
    ]),
  ];
}

function statusText(summary: StatusReport["summary"]): string {
  const problems = summary.problems.map((problem) => `\nProblem: ${problem}`).join("");
  return `${summary.network}, ${summary.store}\n\n${aligned(statusRows(summary))}${problems && `\n${problems}`}`;
}

export const statusCommand: Command<typeof STATUS_OPTIONS, StatusReport["summary"]> = {
  usage: "status",
  help: "show whether each job runs, its checkpoint, its last success and the index's lag",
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
