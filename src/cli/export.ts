import { BitcensusError, UsageError } from "../base/errors.ts";
import { replaceFile } from "../base/files.ts";
import { quoted } from "../base/text.ts";
import { SEEDS_FORMAT, TABLE_FORMATS } from "../export/formats.ts";
import { PUBLISHED_TABLES } from "../store/catalog.ts";
import type { Command } from "./command.ts";
import { OPENBITCOIN_ENV_FILES } from "./connect.ts";
import { choice, text } from "./options.ts";
import { openResults, READER_OPTIONS } from "./results.ts";
import { writeStream } from "./streams.ts";

const EXPORT_OPTIONS = {
  format: choice(["csv", "json", "jsonl"], "the form of a table (default: csv)"),
  out: text("path", "write this file, whole or not at all (default: stdout)"),
  ...READER_OPTIONS,
};

export const exportCommand: Command<typeof EXPORT_OPTIONS> = {
  usage: "export <table>",
  help: "write out a published table, or `seeds` for the nodes' histories as a seeder's dump",
  options: EXPORT_OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, { signal }, name) {
    const table = PUBLISHED_TABLES.get(name === "seeds" ? "nodes_history" : name);
    if (table === undefined) {
      throw new UsageError(
        `There is no table ${quoted(name)}. There are: ${[...PUBLISHED_TABLES.keys()].join(", ")}, seeds`,
      );
    }
    if (name === "seeds" && options.format) {
      throw new UsageError("seeds has one format. For others, export nodes_history");
    }
    const format = name === "seeds" ? SEEDS_FORMAT : TABLE_FORMATS[options.format ?? "csv"](table);
    await using results = await openResults(options);
    let rows = 0;
    const writeTo = (stream: Pick<Deno.FsFile, "writeSync">): Promise<void> =>
      results.tables.read([table.name], async (view) => {
        for await (const page of view.pages(table.name)) {
          signal.throwIfAborted();
          if (page.length === 0) continue;
          const lead = rows === 0 ? format.head : format.between;
          if (!writeStream(stream, lead + page.map(format.row).join(format.between))) return;
          rows += page.length;
        }
        // An empty file would pass for a result.
        if (rows === 0) throw new BitcensusError(`${table.name} has no rows yet. Run: bitcensus ${table.command}`);
        writeStream(stream, format.tail);
      });
    await (options.out === undefined ? writeTo(Deno.stdout) : replaceFile(options.out, writeTo));
    return options.out === undefined ? undefined : { table: table.name, rows, written_to: options.out };
  },
};
