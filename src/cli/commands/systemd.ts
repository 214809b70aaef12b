import { systemdWith } from "../../app/jobs/systemd.ts";
import { SYSTEMD_OPTIONS } from "../../app/options/ops_options.ts";
import type { Command } from "../command.ts";

export const systemdCommand: Command<typeof SYSTEMD_OPTIONS> = {
  usage: "systemd <dir>",
  help: "write the systemd units, timers and an example env file into a folder",
  options: SYSTEMD_OPTIONS,
  run: systemdWith,
};
