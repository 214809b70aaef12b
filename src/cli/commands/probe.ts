import { probeWith } from "../../app/jobs/probe.ts";
import { PROBE_OPTIONS } from "../../app/options/crawl_options.ts";
import { FailedRunError } from "../../base/errors.ts";
import type { Command } from "../command.ts";

export const probeCommand: Command<typeof PROBE_OPTIONS> = {
  usage: "probe <host[:port]>",
  help: "check one node as a crawl would, and show what earlier crawls recorded about it",
  options: PROBE_OPTIONS,
  async run(options, context, address) {
    const summary = await probeWith(options, context, address);
    if (summary.status === "reachable") return summary;
    throw new FailedRunError(`${summary.address}: ${summary.status} (${summary.reason})`, summary);
  },
};
