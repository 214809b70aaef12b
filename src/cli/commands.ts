import type { Command } from "./command.ts";
import { addressCommand } from "./commands/address.ts";
import { crawlCommand } from "./commands/crawl.ts";
import { demoCommand } from "./commands/demo.ts";
import { doctorCommand } from "./commands/doctor.ts";
import { enrichCommand } from "./commands/enrich.ts";
import { exportCommand } from "./commands/export.ts";
import { geoLookupCommand, geoUpdateCommand } from "./commands/geo.ts";
import { indexCommand } from "./commands/index.ts";
import { probeCommand } from "./commands/probe.ts";
import { reportCommand } from "./commands/report.ts";
import { richListCommand } from "./commands/rich_list.ts";
import { runCommand } from "./commands/run.ts";
import { serveCommand } from "./commands/serve.ts";
import { statusCommand } from "./commands/status.ts";
import { systemdCommand } from "./commands/systemd.ts";
import { seriesCommand, SINGLE_QUESTION_COMMANDS } from "./questions.ts";

export const COMMAND_GROUPS: Readonly<Record<string, readonly Command[]>> = {
  "Jobs": [runCommand, crawlCommand, indexCommand, richListCommand, enrichCommand, geoUpdateCommand, geoLookupCommand],
  "Questions": [addressCommand, seriesCommand, ...SINGLE_QUESTION_COMMANDS, probeCommand],
  "Results": [serveCommand, reportCommand, exportCommand],
  "Set-up and checks": [doctorCommand, statusCommand, systemdCommand, demoCommand],
};

export const COMMANDS: readonly Command[] = Object.values(COMMAND_GROUPS).flat();
