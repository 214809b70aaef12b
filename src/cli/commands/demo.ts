import { pathToFileURL } from "node:url";
import { type DemoSummary, runDemo } from "../../app/jobs/demo.ts";
import { DATA_OPTIONS } from "../../app/options/common_options.ts";
import { grouped, shellWord } from "../../base/text.ts";
import type { Command } from "../command.ts";

function describe({ data_dir, crawl, index, rich_list, report }: DemoSummary): string {
  return `
The demo is done. All of it is simulated.

  ${grouped(crawl.reachable)} nodes answered, of ${grouped(crawl.tested)} addresses tried
  ${grouped(index.indexed_height!)} blocks were indexed and audited
  ${grouped(rich_list.funded_addresses)} addresses hold ${grouped(rich_list.coins)} coins

To see the site, run this and open the address that it prints:

  bitcensus serve --network regtest --data-dir ${shellWord(data_dir)}

Or open the report: ${pathToFileURL(report.written_to)}`;
}

export const demoCommand: Command<typeof DATA_OPTIONS, DemoSummary> = {
  usage: "demo",
  help: "run the jobs against a simulated network, in the data folder's demo subfolder",
  options: DATA_OPTIONS,
  examples: [""],
  commonOptions: ["dataDir"],
  run: runDemo,
  describe,
};
