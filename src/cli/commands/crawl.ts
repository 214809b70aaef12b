import { runCrawlJob } from "../../app/jobs/crawl.ts";
import { CRAWL_OPTIONS } from "../../app/options/crawl_options.ts";
import { duration, grouped } from "../../base/text.ts";
import type { CrawlSummary } from "../../census/summary/summary.ts";
import type { Command } from "../command.ts";
import { countsText, lines, publishedLine } from "../words.ts";

function describe(summary: CrawlSummary): string {
  const { reachable, tested, candidates, complete, incomplete_because, left_out, joined, left } = summary;
  const run = summary.recheck ? "recheck" : "census";
  return lines(
    `Reachable nodes on ${summary.network}: ${grouped(reachable)}`,
    `The ${run} tested ${grouped(tested)} of ${grouped(candidates)} addresses in ${duration(summary.duration_s)}`,
    !complete && `This count is PARTIAL (${incomplete_because.join(", ")})`,
    Boolean(left_out) && `This count is PARTIAL: its scope leaves out ${grouped(left_out!)} nodes that are up`,
    reachable > 0 && `Networks: ${countsText(summary.reachable_by_network)}`,
    reachable > 0 && `Clients: ${countsText(summary.clients)}`,
    summary.located > 0 && `Countries: ${countsText(summary.countries)}`,
    joined !== null && `Since the last run, ${grouped(joined)} joined and ${grouped(left!)} left`,
    publishedLine(summary),
  );
}

export const crawlCommand: Command<typeof CRAWL_OPTIONS, CrawlSummary> = {
  usage: "crawl",
  help: "count the reachable nodes and publish them",
  examples: ["", "--every 5m", "--tor 127.0.0.1:9050"],
  options: CRAWL_OPTIONS,
  commonOptions: ["every", "tor", "seed", "noPublish", "network", "db"],
  async run(options, context) {
    const summary = await runCrawlJob(options, { ...context, onRound: context.printSummary });
    return options.every === undefined ? summary : undefined;
  },
  describe,
  nextSteps: ({ published_to }) => published_to === null ? [] : [["nodes", "list them"], ["serve", "see the site"]],
};
