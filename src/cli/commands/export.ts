import { EXPORT_OPTIONS } from "../../app/options/output_options.ts";
import { type ExportSummary, runExport } from "../../app/outputs/export.ts";
import { grouped } from "../../base/text.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";
import { lines } from "../words.ts";

function describe(summary: ExportSummary): string {
  if ("table" in summary) {
    return lines(`Wrote ${grouped(summary.rows)} rows of ${summary.table} to ${summary.written_to}`);
  }
  const { tables, left_out, written_to } = summary;
  return lines(
    `Wrote ${tables.length} tables and manifest.json to ${written_to}`,
    left_out.length > 0 && `The manifest says why these have no file: ${left_out.join(", ")}`,
  );
}

export const exportCommand: Command<typeof EXPORT_OPTIONS, ExportSummary> = {
  usage: "export <table>",
  help: "write out a published table, `all` of them, or a feed: `seeds`, `bitnodes` or `zone`",
  examples: ["nodes_seen --out nodes.csv", "all --format parquet --out census"],
  onlyReads: true,
  options: EXPORT_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  run: (options, context, name) => runExport(options, { ...context, stdout: Deno.stdout }, name),
  describe,
};
