import { pathToFileURL } from "node:url";
import { REPORT_OPTIONS } from "../../app/options/output_options.ts";
import { type ReportSummary, writeReport } from "../../app/outputs/report.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";

export const reportCommand: Command<typeof REPORT_OPTIONS, ReportSummary> = {
  usage: "report",
  help: "write the results as one self-contained HTML file",
  options: REPORT_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  examples: ["--out census.html"],
  onlyReads: true,
  run: writeReport,
  describe: ({ written_to }) => `Open ${pathToFileURL(written_to)}`,
};
