import { STATUS_OPTIONS } from "../../app/options/ops_options.ts";
import { type StatusReport, statusWith } from "../../app/questions/status.ts";
import { BitcensusError, UsageError } from "../../base/errors.ts";
import { toJson } from "../../base/json.ts";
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

export const statusCommand: Command<typeof STATUS_OPTIONS> = {
  usage: "status",
  help: "show whether each job runs, its checkpoint, its last success and the index's lag",
  options: STATUS_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context) {
    if (options.json && options.prometheus) throw new UsageError("Give --json or --prometheus, not both");
    const { summary, reading } = await statusWith(options, context);
    if (options.prometheus) context.printLine(statusMetrics(reading, summary).trimEnd());
    else context.printLine(options.json || !Deno.stdout.isTerminal() ? toJson(summary) : statusText(summary));
    if (options.check && summary.problems.length > 0) throw new BitcensusError(summary.problems.join("; "));
    return undefined;
  },
};
