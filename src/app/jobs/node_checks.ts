import { systemClock } from "../../base/clock.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { silentReporter } from "../../base/reporter.ts";
import { peekLastRoster } from "../../census/crawl_state.ts";
import { type NodeVerdict, testNodes } from "../../census/watched_nodes.ts";
import type { JobContext } from "../context.ts";
import type { CrawlValues } from "../options/crawl_options.ts";
import { crawlSetupOf } from "../settings/crawl_settings.ts";
import { storageLocationFor, storageSettingsOf } from "../settings/places.ts";
import { openCrawlJob } from "./crawl_setup.ts";
import { resolveEndpoint } from "./probe.ts";

/** Tests the watched nodes once, with the crawl's options, and gives their verdicts in order. It publishes nothing. */
export async function checkNodes(
  options: CrawlValues & { readonly nodes: readonly string[] },
  { signal }: JobContext,
): Promise<{ verdicts: NodeVerdict[] }> {
  const storage = storageSettingsOf(options);
  const location = storageLocationFor(storage, storage.namedNetwork!);
  const setup = crawlSetupOf(options, location);
  const resolved = await Promise.all(
    options.nodes.map((text) =>
      resolveEndpoint(text, setup.dial, location.network).catch((error): NodeVerdict => (
        // A name that does not resolve may only show this box's own outage.
        { status: "unknown", reason: messageOf(error), ...error instanceof UsageError && { isMisnamed: true } }
      ))
    ),
  );
  using resources = new DisposableStack();
  const context = { signal, reporter: silentReporter, clock: systemClock };
  const job = await openCrawlJob({ ...setup, geoFiles: undefined }, context, resources);
  const endpoints = resolved.filter((each) => "host" in each);
  const verdicts = await testNodes(job, endpoints, peekLastRoster(location.networkFolder), signal);
  return { verdicts: resolved.map((each) => "host" in each ? verdicts[endpoints.indexOf(each)]! : each) };
}
