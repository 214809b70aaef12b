import { crawlWith } from "../../app/jobs/crawl.ts";
import { CRAWL_OPTIONS } from "../../app/options/crawl_options.ts";
import { toJson } from "../../base/json.ts";
import type { Command } from "../command.ts";

export const crawlCommand: Command<typeof CRAWL_OPTIONS> = {
  usage: "crawl",
  help: "count the reachable nodes and publish them",
  options: CRAWL_OPTIONS,
  async run(options, context) {
    const summary = await crawlWith(options, { ...context, onRound: (each) => context.printLine(toJson(each, 0)) });
    return options.every === undefined ? summary : undefined;
  },
};
