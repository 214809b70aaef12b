import { ENRICH_OPTIONS } from "../../app/options/enrich_options.ts";
import { DOCTOR_OPTIONS } from "../../app/options/ops_options.ts";
import { READER_OPTIONS } from "../../app/options/store_options.ts";
import { doctorWith } from "../../app/checks/doctor.ts";
import { BitcensusError } from "../../base/errors.ts";
import { toJson } from "../../base/json.ts";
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

export const doctorCommand: Command<typeof DOCTOR_OPTIONS> = {
  usage: "doctor",
  help: "check the node, the store and this box, and give the remedy for each finding",
  options: DOCTOR_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context) {
    const jobOptions = {
      crawl: () => context.environment.resolve(READER_OPTIONS),
      enrich: () => context.environment.resolve(ENRICH_OPTIONS, enrichCommand.inheritedEnvFiles),
    };
    const findings = await doctorWith(options, { ...context, jobOptions });
    const failed = findings.filter(({ verdict }) => verdict === "fail").map(({ check }) => check);
    const asJson = options.json || !Deno.stdout.isTerminal();
    context.printLine(asJson ? toJson({ passed: failed.length === 0, findings }) : findingsTable(findings));
    if (failed.length > 0) throw new BitcensusError(`These checks failed: ${failed.join(", ")}`);
    return undefined;
  },
};
