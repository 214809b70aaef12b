import { UsageError } from "../../base/errors.ts";
import { replaceFile } from "../../base/files.ts";
import { quoted } from "../../base/text.ts";
import { ADDRESS_CHANGES } from "../../figures/addresses/changes.ts";
import { checkedTip } from "../../queries/addresses/totals.ts";
import type { QuestionContext } from "../../queries/context.ts";
import { PLAIN_CHANGES, plainChanges } from "../../queries/export/address_changes.ts";
import { exportedPieces, type ExportFormat } from "../../queries/export/formats.ts";
import type { Pages, Piece } from "../../queries/export/pieces.ts";
import { readFigures } from "../../queries/index/figures.ts";
import { NotPublishedError } from "../../queries/parts.ts";
import { isBlockTable } from "../../store/own_tables.ts";
import { PUBLISHED_TABLES, type PublishedTable } from "../../tables/catalog.ts";
import { withResults } from "../ask.ts";
import type { JobContext } from "../context.ts";
import type { Values } from "../../base/options.ts";
import type { EXPORT_OPTIONS } from "../options/output_options.ts";
import { type SyncWriter, writeStream } from "../streams.ts";
import { exportAll, type FolderSummary } from "./export_all.ts";
import { censusExportOf } from "./export_census.ts";

type ExportValues = Values<typeof EXPORT_OPTIONS>;
type Write = (piece: Piece) => boolean;

/** `all` leaves out the addresses' changes, which on mainnet are billions of rows. */
export const EXPORTED_TABLES: ReadonlyMap<string, PublishedTable> = new Map(PUBLISHED_TABLES)
  .set(PLAIN_CHANGES.name, { table: PLAIN_CHANGES, command: "index --full --history" });

async function writeTable(
  { published, index }: QuestionContext,
  { table, command }: PublishedTable,
  format: ExportFormat | "seeds",
  write: Write,
): Promise<void> {
  // An empty file must not be taken for a result.
  const noRows = new NotPublishedError(`row in ${table.name}`, command);
  async function writeRows(pages: Pages): Promise<void> {
    let isEmpty = true;
    for await (const piece of exportedPieces(table, format, pages)) {
      if (!write(piece)) return;
      isEmpty = false;
    }
    if (isEmpty) throw noRows;
  }
  if (!isBlockTable(table)) return await published.reader.tables.read([table], (view) => writeRows(view.pages(table)));
  // An index that has lost rows is refused here, since its export would look complete.
  const tip = await checkedTip(index);
  if (table === PLAIN_CHANGES) {
    return await readFigures(index, [ADDRESS_CHANGES], (view) => writeRows(plainChanges(view)));
  }
  if (table.derived) return await readFigures(index, [table], ({ tables }) => writeRows(tables.pages(table)));
  if (tip === undefined) throw noRows;
  await index.read(({ tables }) => writeRows(tables.pages(table)));
}

/** Checks the name and the options before any store is opened. */
function exportOf(name: string, options: ExportValues): (results: QuestionContext, write: Write) => Promise<unknown> {
  const ofCensus = censusExportOf(name, options);
  if (ofCensus !== undefined) return async (results, write) => (await ofCensus(results)).every(write);
  const published = EXPORTED_TABLES.get(name === "seeds" ? "nodes_history" : name);
  if (published === undefined) {
    const names = [...EXPORTED_TABLES.keys(), "all", "seeds", "bitnodes", "zone"];
    throw new UsageError(`There is no table ${quoted(name)}. There are: ${names.join(", ")}`);
  }
  if (name === "seeds" && options.format) {
    throw new UsageError("seeds has one format. For others, export nodes_history");
  }
  return (results, write) => writeTable(results, published, name === "seeds" ? name : options.format ?? "csv", write);
}

export type ExportSummary = FolderSummary | {
  readonly table: string;
  readonly rows: number;
  readonly written_to: string;
};

/** Writes a table to `--out` and resolves to a summary, or else to `stdout` and resolves to undefined. */
export async function runExport(
  options: ExportValues,
  context: JobContext & { readonly stdout: SyncWriter & { isTerminal(): boolean } },
  name: string,
): Promise<ExportSummary | undefined> {
  const { out, format, at } = options;
  if (at !== undefined && !["nodes_seen", "bitnodes"].includes(name)) {
    throw new UsageError("--at goes only with nodes_seen and bitnodes");
  }
  if (name === "all") return await exportAll(options, context);
  const run = exportOf(name, options);
  if (format === "parquet" && out === undefined && context.stdout.isTerminal()) {
    throw new UsageError("Parquet is not text. Name a file with --out");
  }
  let rows = 0;
  await withResults(options, context, (results) => {
    const writeTo = (stream: SyncWriter): Promise<unknown> =>
      run(results, (piece) => {
        context.signal.throwIfAborted();
        rows += piece.rows;
        return writeStream(stream, piece.data);
      });
    return out === undefined ? writeTo(context.stdout) : replaceFile(out, writeTo);
  });
  return out === undefined ? undefined : { table: name === "seeds" ? "nodes_history" : name, rows, written_to: out };
}
