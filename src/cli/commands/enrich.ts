import { runEnrichJob } from "../../app/jobs/enrich.ts";
import { ENRICH_OPTIONS } from "../../app/options/enrich_options.ts";
import { BitcensusError, FailedRunError } from "../../base/errors.ts";
import { duration, grouped } from "../../base/text.ts";
import type { EnrichSummary } from "../../enrich/enrich.ts";
import type { Command } from "../command.ts";
import { lines, publishedLine } from "../words.ts";

function describe(summary: EnrichSummary): string {
  const { source, candidates, looked_up, saved_ok, duration_s } = summary;
  return lines(
    `Addresses to look up, from ${source}: ${grouped(candidates)}`,
    !summary.dry_run && `Looked up ${grouped(looked_up)} and saved ${grouped(saved_ok)} in ${duration(duration_s)}`,
    (summary.truncated || summary.interrupted || summary.skipped_budget + summary.skipped_service_error > 0) &&
      "Some were left for the next run",
    summary.lookup_failed > 0 && `Lookups that failed: ${grouped(summary.lookup_failed)}`,
    publishedLine(summary),
  );
}

export const enrichCommand: Command<typeof ENRICH_OPTIONS, EnrichSummary> = {
  usage: "enrich",
  help: "look up the location and operator of IP addresses, and publish them",
  examples: ["--provider offline", "--ips-file ips.txt --ipinfo-token-file token.txt"],
  options: ENRICH_OPTIONS,
  commonOptions: ["provider", "ipinfoToken", "source", "ipsFile", "continuous", "dryRun", "db"],
  inheritedEnvFiles: [".env"],
  async run(options, context) {
    // On a terminal, a failure that has no summary is told by its error alone.
    const onEvent = (event: { event: string }): void => {
      if (event.event === "run_summary" || !context.humanReadable) context.printSummary(event as EnrichSummary);
    };
    // `onEvent` has printed the summary of a failed run, so the error must not carry it again.
    await runEnrichJob(options, { ...context, onEvent }).catch((error) => {
      throw error instanceof FailedRunError ? new BitcensusError(error.message) : error;
    });
    return undefined;
  },
  describe,
};
