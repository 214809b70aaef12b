import { REPORT_OPTIONS } from "../../app/options/output_options.ts";
import { reportWith } from "../../app/questions/report.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";

export const reportCommand: Command<typeof REPORT_OPTIONS> = {
  usage: "report",
  help: "write the results as one self-contained HTML file",
  options: REPORT_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  run: reportWith,
};
