import { resolve } from "node:path";
import { replaceFile } from "../../base/files.ts";
import { readPoolsFile } from "../../queries/pools_file.ts";
import { describeTarget } from "../../store/target.ts";
import { withResults } from "../ask.ts";
import type { JobContext } from "../context.ts";
import type { Values } from "../../base/options.ts";
import type { REPORT_OPTIONS } from "../options/output_options.ts";
import { noteOtherResults } from "../other_stores.ts";
import { storeNamingOf } from "../settings/store_naming.ts";
import { writeStream } from "../streams.ts";

export interface ReportSummary {
  readonly network: string;
  readonly store: string;
  readonly written_to: string;
  /** Maps each missing part of the report to the reason. */
  readonly unreadable: object;
}

export async function writeReport(options: Values<typeof REPORT_OPTIONS>, context: JobContext): Promise<ReportSummary> {
  const { out, title, poolsFile } = options;
  if (poolsFile !== undefined) readPoolsFile(poolsFile);
  // The pages and their libraries are loaded only by the commands that show them.
  const { drawReport } = await import("../../web/report/report.tsx");
  return await withResults(options, context, async ({ published, network }, location) => {
    noteOtherResults(location, context.reporter);
    const { html, failures } = await drawReport({ published, network, title, store: storeNamingOf(location) });
    for (const error of failures.errors.values()) {
      context.reporter.note(`Part of the report is missing. ${error.message}`);
    }
    await replaceFile(out, (file) => writeStream(file, html));
    return {
      network: network.id,
      store: describeTarget(location.target),
      written_to: resolve(out),
      unreadable: failures.publicReasons(),
    };
  });
}
