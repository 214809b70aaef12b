import { resolve } from "node:path";
import { replaceFile } from "../base/files.ts";
import { Published } from "../web/published.ts";
import type { Command } from "./command.ts";
import { OPENBITCOIN_ENV_FILES } from "./connect.ts";
import { text, type Values, withVariables } from "./options.ts";
import { openResults, READER_OPTIONS } from "./results.ts";
import { writeStream } from "./streams.ts";

export const PAGE_OPTIONS = withVariables("BITCENSUS", {
  title: text("text", "the page's heading", { fallback: "Bitcoin census" as string }),
});

export const REPORT_OPTIONS = {
  out: text("path", "the file to write, whole or not at all", { fallback: "report.html" as string }),
  ...PAGE_OPTIONS,
  ...READER_OPTIONS,
};

export async function reportWith(options: Values<typeof REPORT_OPTIONS>): Promise<object> {
  // The map and the chart library are loaded only by the commands that show them.
  const { renderPage } = await import("../web/page.ts");
  await using results = await openResults(options);
  const { network, description } = results;
  const page = await renderPage({ published: new Published(results), network, title: options.title, live: false });
  await replaceFile(options.out, (file) => writeStream(file, page));
  return { network: network.id, store: description, written_to: resolve(options.out) };
}

export const reportCommand: Command<typeof REPORT_OPTIONS> = {
  usage: "report",
  help: "write the results as one self-contained HTML file",
  options: REPORT_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  run: reportWith,
};
