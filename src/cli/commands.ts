import type { Command } from "./command.ts";
import { crawlCommand } from "./crawl.ts";
import { demoCommand } from "./demo.ts";
import { geoLookupCommand, geoUpdateCommand } from "./geo.ts";

export const COMMANDS: readonly Command[] = [crawlCommand, geoUpdateCommand, geoLookupCommand, demoCommand];
