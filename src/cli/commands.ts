import type { Command } from "./command.ts";
import { addressCommand } from "./commands/address.ts";
import { crawlCommand } from "./commands/crawl.ts";
import { demoCommand } from "./commands/demo.ts";
import { doctorCommand } from "./commands/doctor.ts";
import { enrichCommand } from "./commands/enrich.ts";
import { exportCommand } from "./commands/export.ts";
import { geoLookupCommand, geoUpdateCommand } from "./commands/geo.ts";
import { indexCommand } from "./commands/index.ts";
import { nodeCommand } from "./commands/node.ts";
import { probeCommand } from "./commands/probe.ts";
import { reportCommand } from "./commands/report.ts";
import { richListCommand } from "./commands/rich_list.ts";
import { seriesCommand } from "./commands/series.ts";
import { serveCommand } from "./commands/serve.ts";
import { statusCommand } from "./commands/status.ts";
import { systemdCommand } from "./commands/systemd.ts";

export const COMMANDS: readonly Command[] = [
  crawlCommand,
  probeCommand,
  nodeCommand,
  indexCommand,
  addressCommand,
  richListCommand,
  seriesCommand,
  enrichCommand,
  geoUpdateCommand,
  geoLookupCommand,
  exportCommand,
  reportCommand,
  serveCommand,
  statusCommand,
  doctorCommand,
  systemdCommand,
  demoCommand,
];
