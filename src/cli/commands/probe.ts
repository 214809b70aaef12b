import { runProbe } from "../../app/jobs/probe.ts";
import { PROBE_OPTIONS } from "../../app/options/crawl_options.ts";
import { FailedRunError } from "../../base/errors.ts";
import type { ProbeSummary } from "../../census/probe.ts";
import type { Command } from "../command.ts";
import { figuresText } from "../table_output.ts";

const withReason = ({ status, reason }: { status: string; reason: string | null }): string =>
  reason === null ? status : `${status} (${reason})`;

function describe(summary: ProbeSummary): string {
  const { address, node, census } = summary;
  return figuresText({
    address,
    now: withReason(summary),
    ...node && {
      user_agent: node.user_agent,
      height: node.height,
      services: node.features.join(", "),
      transport: node.transport,
      latency: `${node.latency_ms} ms`,
      country: node.country,
      operator: node.as_name,
    },
    earlier_crawls: withReason(census) + (census.as_of === null ? "" : `, as of ${census.as_of}`),
  });
}

export const probeCommand: Command<typeof PROBE_OPTIONS, ProbeSummary> = {
  usage: "probe <host[:port]>",
  help: "dial one node now, as a crawl would",
  examples: ["198.51.100.1", "NAME.onion --tor 127.0.0.1:9050"],
  options: PROBE_OPTIONS,
  commonOptions: ["tor", "i2pSam", "transport", "network"],
  describe,
  async run(options, context, address) {
    const summary = await runProbe(options, context, address);
    if (summary.status === "reachable") return summary;
    throw new FailedRunError(`${summary.address}: ${withReason(summary)}`, summary);
  },
};
