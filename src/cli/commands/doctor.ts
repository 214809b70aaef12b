import { ENRICH_OPTIONS } from "../../app/options/enrich_options.ts";
import { DOCTOR_OPTIONS } from "../../app/options/ops_options.ts";
import { READER_OPTIONS } from "../../app/options/store_options.ts";
import { runDoctor } from "../../app/checks/doctor.ts";
import { FailedRunError } from "../../base/errors.ts";
import { aligned } from "../../base/text.ts";
import type { Finding } from "../../ops/finding.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";
import { enrichCommand } from "./enrich.ts";

function findingsTable(findings: readonly Finding[]): string {
  return aligned(findings.flatMap(({ verdict, check, detail, remedy }) => [
    [verdict === "ok" ? verdict : verdict.toUpperCase(), check, detail],
    ...remedy === null ? [] : [["", "", `-> ${remedy}`]],
  ]));
}

export const doctorCommand: Command<typeof DOCTOR_OPTIONS, { passed: boolean; findings: Finding[] }> = {
  usage: "doctor",
  help: "check the node, the store and this box, and give the remedy for each finding",
  examples: ["", "--bitcoin-dir /srv/bitcoin"],
  options: DOCTOR_OPTIONS,
  commonOptions: ["bitcoinDir", "network", "db"],
  onlyReads: true,
  describe: ({ findings }) => findingsTable(findings),
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context) {
    const jobOptions = {
      crawl: () => context.environment.resolve(READER_OPTIONS),
      enrich: () => context.environment.resolve(ENRICH_OPTIONS, enrichCommand.inheritedEnvFiles),
    };
    const findings = await runDoctor(options, { ...context, jobOptions });
    const failed = findings.filter(({ verdict }) => verdict === "fail").map(({ check }) => check);
    const summary = { passed: failed.length === 0, findings };
    if (!summary.passed) throw new FailedRunError(`These checks failed: ${failed.join(", ")}`, summary);
    return summary;
  },
};
