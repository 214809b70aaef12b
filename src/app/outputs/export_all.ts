/** Writes every published table into one folder, and then a manifest that says what they hold for. */
import { createHash } from "node:crypto";
import { join } from "node:path";
import { BitcensusError, UsageError } from "../../base/errors.ts";
import { namesIn, removeIfPresent, replaceFile } from "../../base/files.ts";
import { toJson } from "../../base/json.ts";
import { fileError } from "../../base/system_errors.ts";
import { checkedTip } from "../../queries/addresses/totals.ts";
import { readLastRun } from "../../queries/census_tables.ts";
import { readChainStats } from "../../queries/coins/tables.ts";
import { exportedPieces, type ExportFormat } from "../../queries/export/formats.ts";
import { checkCurrent } from "../../queries/index/figures.ts";
import type { IndexView } from "../../queries/index/reader.ts";
import { NotPublishedError } from "../../queries/parts.ts";
import type { StoreReader } from "../../queries/store_reader.ts";
import { type Table, visibleColumns } from "../../store/declaration.ts";
import { isBlockTable } from "../../store/own_tables.ts";
import type { View } from "../../store/view.ts";
import { PUBLISHED_TABLES } from "../../tables/catalog.ts";
import { withResults } from "../ask.ts";
import type { JobContext } from "../context.ts";
import type { Values } from "../../base/options.ts";
import type { EXPORT_OPTIONS } from "../options/output_options.ts";
import { noteOtherResults } from "../other_stores.ts";
import type { StorageLocation } from "../settings/places.ts";
import { writeStream } from "../streams.ts";
import { versionLine } from "../version.ts";

const MANIFEST = "manifest.json";
const TABLES = Array.from(PUBLISHED_TABLES.values(), ({ table }) => table);

interface Destination extends JobContext {
  readonly folder: string;
  readonly format: ExportFormat;
}

interface Exported {
  readonly tables: Record<string, object>;
  /** Maps each table that has no file to the reason. */
  readonly left_out: Record<string, string>;
}

/** Resolves to the table's entry in the manifest. */
async function writeTable(
  view: View,
  table: Table,
  { folder, format, signal, reporter }: Destination,
): Promise<object> {
  const file = `${table.name}.${format}`;
  const digest = createHash("sha256");
  let rows = 0;
  await replaceFile(join(folder, file), async (stream) => {
    for await (const piece of exportedPieces(table, format, view.pages(table))) {
      signal.throwIfAborted();
      writeStream(stream, piece.data);
      digest.update(piece.data);
      rows += piece.rows;
    }
    if (rows === 0) throw new NotPublishedError("row in it", PUBLISHED_TABLES.get(table.name)!.command);
  });
  reporter.note(`Wrote ${file}`);
  const columns = Object.fromEntries(visibleColumns(table).map(([name, { type }]) => [name, type]));
  return { file, rows, sha256: digest.digest("hex"), columns };
}

async function writeTables(tables: readonly Table[], write: (table: Table) => Promise<object>): Promise<Exported> {
  const exported: Exported = { tables: {}, left_out: {} };
  for (const table of tables) {
    try {
      exported.tables[table.name] = await write(table);
    } catch (error) {
      if (!(error instanceof NotPublishedError)) throw error;
      exported.left_out[table.name] = error.message;
    }
  }
  return exported;
}

/** The index's tables need a read of their own. One read opens inside the other, so that both see the same moment. */
async function writeAllTables(
  reader: StoreReader,
  destination: Destination,
): Promise<Exported & Record<string, unknown>> {
  const indexTables = TABLES.filter(isBlockTable);
  const others = TABLES.filter((table) => !isBlockTable(table));
  const writeAll = async (index?: IndexView): Promise<Exported & Record<string, unknown>> => {
    const rest = await reader.tables.read(others, async (view) => {
      const as_of = new Date().toISOString();
      const run = await readLastRun(view);
      const coins = await readChainStats(view);
      return {
        as_of,
        census: run ? { run_id: run.run_id, finished_at: run.finished_at, complete: run.complete } : null,
        rich_list: coins ? { height: coins.snapshot_height, time: coins.snapshot_time } : null,
        ...await writeTables(others, (table) => writeTable(view, table, destination)),
      };
    });
    const indexed = await writeTables(indexTables, async (table) => {
      if (index === undefined) throw new NotPublishedError("index", PUBLISHED_TABLES.get(table.name)!.command);
      if (table.derived) await checkCurrent(index, [table]);
      return await writeTable(index.tables, table, destination);
    });
    return {
      index: index ? { height: index.tip.height, hash: index.tip.hash } : null,
      ...rest,
      tables: { ...rest.tables, ...indexed.tables },
      left_out: { ...rest.left_out, ...indexed.left_out },
    };
  };
  return await reader.index.read(writeAll) ?? await writeAll();
}

function makeEmptyFolder(folder: string): void {
  try {
    Deno.mkdirSync(folder, { recursive: true });
  } catch (cause) {
    throw fileError("make the folder", folder, cause);
  }
  // Files of two exports in one folder would pass for one.
  if (namesIn(folder).length > 0) throw new UsageError(`${folder} is not empty. Name a new folder with --out`);
}

export interface FolderSummary {
  readonly written_to: string;
  readonly tables: readonly string[];
  readonly left_out: readonly string[];
}

async function exportToFolder(
  reader: StoreReader,
  location: StorageLocation,
  destination: Destination,
): Promise<FolderSummary> {
  const { folder, format, reporter } = destination;
  // Refuse an index that has lost rows: its export would look complete.
  await checkedTip(reader.index);
  makeEmptyFolder(folder);
  try {
    const about = {
      program: versionLine(),
      network: location.network.id,
      simulated: await reader.isSimulated(),
      format,
    };
    const exported = await writeAllTables(reader, destination);
    if (Object.keys(exported.tables).length === 0) {
      noteOtherResults(location, reporter);
      throw new BitcensusError("No job has published anything yet. Run: bitcensus crawl, index --full or rich-list");
    }
    await replaceFile(join(folder, MANIFEST), (file) => writeStream(file, `${toJson({ ...about, ...exported })}\n`));
    return { written_to: folder, tables: Object.keys(exported.tables), left_out: Object.keys(exported.left_out) };
  } catch (error) {
    for (const { name } of TABLES) removeIfPresent(join(folder, `${name}.${format}`));
    throw error;
  }
}

export async function exportAll(options: Values<typeof EXPORT_OPTIONS>, context: JobContext): Promise<FolderSummary> {
  const { out: folder, format = "csv" } = options;
  if (folder === undefined) throw new UsageError("all needs --out, with a new or empty folder");
  const destination = { ...context, folder, format };
  return await withResults(
    options,
    context,
    ({ published }, location) => exportToFolder(published.reader, location, destination),
  );
}
