import { BitcensusError, UsageError } from "../../base/errors.ts";
import { replaceFile } from "../../base/files.ts";
import { quoted } from "../../base/text.ts";
import { checkedTip } from "../../queries/addresses/totals.ts";
import { exportedPieces } from "../../queries/export/formats.ts";
import { readFigures } from "../../queries/index/figures.ts";
import { openStoreReader } from "../../queries/store_reader.ts";
import { isBlockTable } from "../../store/own_tables.ts";
import type { View } from "../../store/view.ts";
import { PUBLISHED_TABLES } from "../../tables/catalog.ts";
import type { JobContext } from "../context.ts";
import type { Values } from "../../base/options.ts";
import type { EXPORT_OPTIONS } from "../options/output_options.ts";
import { noteOtherResults } from "../other_stores.ts";
import { findPlaces, storageSettingsOf } from "../settings/places.ts";
import { type SyncWriter, writeStream } from "../streams.ts";
import { exportAll } from "../outputs/export_all.ts";
import { censusExportOf } from "../outputs/export_census.ts";
import { publishedWithGeo } from "./figures.ts";

/** Writes a table to `--out` and resolves to a summary, or else to `stdout` and resolves to undefined. */
export async function exportWith(
  options: Values<typeof EXPORT_OPTIONS>,
  context: JobContext & { readonly stdout: SyncWriter & { isTerminal(): boolean } },
  name: string,
): Promise<object | undefined> {
  const ofCensus = censusExportOf(name, options);
  if (name === "all") return await exportAll(options, context);
  if (options.format === "parquet" && options.out === undefined && context.stdout.isTerminal()) {
    throw new UsageError("Parquet is not text. Name a file with --out");
  }
  if (ofCensus !== undefined) {
    const { target, network } = await findPlaces(storageSettingsOf(options));
    await using reader = openStoreReader(target, network.id);
    const pieces = await ofCensus(publishedWithGeo(reader, options, context), network, context.reporter);
    const writeTo = (stream: SyncWriter): boolean => pieces.every(({ data }) => writeStream(stream, data));
    if (options.out === undefined) return void writeTo(context.stdout);
    await replaceFile(options.out, writeTo);
    return { table: name, rows: pieces.reduce((sum, { rows }) => sum + rows, 0), written_to: options.out };
  }
  const published = PUBLISHED_TABLES.get(name === "seeds" ? "nodes_history" : name);
  if (published === undefined) {
    throw new UsageError(
      `There is no table ${quoted(name)}. There are: ${
        [...PUBLISHED_TABLES.keys()].join(", ")
      }, all, seeds, bitnodes, zone`,
    );
  }
  if (name === "seeds" && options.format) {
    throw new UsageError("seeds has one format. For others, export nodes_history");
  }
  const { table, command } = published;
  const format = name === "seeds" ? name : options.format ?? "csv";
  const { out } = options;
  const places = await findPlaces(storageSettingsOf(options));

  await using reader = openStoreReader(places.target, places.network.id);
  const noRowsError = (): BitcensusError => {
    noteOtherResults(places, context.reporter);
    return new BitcensusError(`${table.name} has no rows yet. Run: bitcensus ${command}`);
  };
  async function read(work: (view: View) => Promise<void>): Promise<void> {
    if (!isBlockTable(table)) return await reader.tables.read([table], work);
    // Refuse an index that has lost rows: its export would look complete.
    const tip = await checkedTip(reader.index);
    if (table.derived) return await readFigures(reader.index, [table], (view) => work(view.tables));
    if (tip === undefined) throw noRowsError();
    await reader.index.read((view) => work(view.tables));
  }
  let rows = 0;
  const writeTo = (stream: SyncWriter): Promise<void> =>
    read(async (view) => {
      for await (const piece of exportedPieces(table, format, view.pages(table))) {
        context.signal.throwIfAborted();
        if (!writeStream(stream, piece.data)) return;
        rows += piece.rows;
      }
      // Fail, so that an empty file is not taken for a result.
      if (rows === 0) throw noRowsError();
    });
  await (out === undefined ? writeTo(context.stdout) : replaceFile(out, writeTo));
  return out === undefined ? undefined : { table: table.name, rows, written_to: out };
}
