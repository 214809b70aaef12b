import { addressCommand } from "./address.ts";
import type { Command } from "./command.ts";
import { crawlCommand } from "./crawl.ts";
import { demoCommand } from "./demo.ts";
import { doctorCommand } from "./doctor.ts";
import { enrichCommand } from "./enrich.ts";
import { exportCommand } from "./export.ts";
import { geoLookupCommand, geoUpdateCommand } from "./geo.ts";
import { indexCommand } from "./index.ts";
import { probeCommand } from "./probe.ts";
import { reportCommand } from "./report.ts";
import { richListCommand } from "./rich_list.ts";
import { serveCommand } from "./serve.ts";
import { statusCommand } from "./status.ts";
import { systemdCommand } from "./systemd.ts";

export const COMMANDS: readonly Command[] = [
  crawlCommand,
  probeCommand,
  indexCommand,
  addressCommand,
  richListCommand,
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
