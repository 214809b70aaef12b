import { type SystemdSummary, writeSystemdUnits } from "../../app/jobs/systemd.ts";
import { SYSTEMD_OPTIONS } from "../../app/options/ops_options.ts";
import type { Command } from "../command.ts";
import { lines } from "../words.ts";

export const systemdCommand: Command<typeof SYSTEMD_OPTIONS, SystemdSummary> = {
  usage: "systemd <dir>",
  help: "write the systemd units, timers and an example env file into a folder",
  options: SYSTEMD_OPTIONS,
  examples: ["units --user bitcoin"],
  run: writeSystemdUnits,
  describe: ({ written_to, files }) =>
    lines(`Wrote ${files.length} files to ${written_to}`, "docs/operations.md says how to install and start them"),
};
