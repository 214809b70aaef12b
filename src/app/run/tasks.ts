/** Lists what a child process of `run` can be asked to do. */
import type { Values } from "../../base/options.ts";
import { type JobContext, withRecordedProgress } from "../context.ts";
import { runCrawlJob } from "../jobs/crawl.ts";
import { runEnrichJob } from "../jobs/enrich.ts";
import { runGeoUpdate } from "../jobs/geo.ts";
import { runIndexJob } from "../jobs/index.ts";
import { checkNodes } from "../jobs/node_checks.ts";
import { runRichListJob } from "../jobs/rich_list.ts";
import type { EnrichValues } from "../options/enrich_options.ts";
import type { IndexValues } from "../options/index_options.ts";
import type { SERVE_OPTIONS } from "../options/output_options.ts";
import { runServer } from "../outputs/serve.ts";
import { storageLocationFor, storageSettingsOf } from "../settings/places.ts";

export interface TaskContext extends JobContext {
  /** Sends a summary before the task ends. */
  onSummary(summary: object): void;
}

/** The options always name the network. Each task resolves to its summary, if it has one. */
export const TASKS = {
  "crawl": runCrawlJob,
  "index": (options: IndexValues, context: TaskContext) => runIndexJob(options, { ...context, keepsPublished: true }),
  "rich-list": runRichListJob,
  "geo": runGeoUpdate,
  "enrich": (options: EnrichValues, context: TaskContext) => {
    const storage = storageSettingsOf(options);
    const { networkFolder } = storageLocationFor(storage, storage.namedNetwork!);
    return runEnrichJob(options, withRecordedProgress(context, networkFolder, "enrich"));
  },
  "serve": (options: Values<typeof SERVE_OPTIONS>, context: TaskContext) =>
    runServer(options, { ...context, onListen: context.onSummary }),
  "watch": checkNodes,
};

export type TaskName = keyof typeof TASKS;
export type TaskOptions<Name extends TaskName> = Parameters<typeof TASKS[Name]>[0];
