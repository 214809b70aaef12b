import { toJson } from "../../base/json.ts";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import { hasService, NETWORK } from "../../bitcoin/p2p/services.ts";
import type { HistoryRow } from "../../tables/census.ts";
import { type Row, type Table, visibleColumns } from "../../store/declaration.ts";
import { csvText } from "./csv.ts";
import type { Pages, Piece } from "./pieces.ts";

export const EXPORT_FORMATS = ["csv", "json", "jsonl", "parquet"] as const;
export type ExportFormat = typeof EXPORT_FORMATS[number];

/** A table is written as `head`, then its pages of rows with `between` as their separator, then `tail`. */
interface Format {
  readonly head: string;
  page(rows: readonly Row[]): string;
  readonly between?: string;
  readonly tail?: string;
}

const linesOf = (line: (row: Row) => string) => (rows: readonly Row[]): string =>
  rows.map((row) => `${line(row)}\n`).join("");

function jsonRow(table: Table): (row: Row) => string {
  const nested = visibleColumns(table).filter(([, { type }]) => type === "json").map(([column]) => column);
  return (row) =>
    toJson({ ...row, ...Object.fromEntries(nested.map((column) => [column, JSON.parse(row[column] as string)])) }, 0);
}

const TEXT_FORMATS = {
  csv: (table: Table): Format => ({
    head: csvText([visibleColumns(table).map(([name]) => name)]),
    page: (rows) => csvText(rows.map(Object.values)),
  }),
  json: (table: Table): Format => ({
    head: "[\n",
    page: (rows) => rows.map(jsonRow(table)).join(",\n"),
    between: ",\n",
    tail: "\n]\n",
  }),
  jsonl: (table: Table): Format => ({ head: "", page: linesOf(jsonRow(table)) }),
};

function seedLine(node: HistoryRow): string {
  const isOnOurChain = (node.chain ?? "same") === "same";
  const good = node.failure === null && isOnOurChain && hasService(node.services, NETWORK) &&
    (node.uptime_30d ?? 0) >= 0.5;
  const uptimes = [node.uptime_2h, node.uptime_8h, node.uptime_1d, node.uptime_7d, node.uptime_30d];
  return [
    formatEndpoint(node).padEnd(47),
    String(Number(good)).padStart(4),
    String(Math.floor(Date.parse(node.last_seen) / 1000)).padStart(11),
    uptimes.map((share) => `${(100 * (share ?? 0)).toFixed(2)}%`.padStart(7)).join(" "),
    String(node.height ?? 0).padStart(6),
    BigInt.asUintN(64, node.services).toString(16).padStart(8, "0"),
    `${String(node.protocol_version).padStart(5)} "${node.user_agent.replaceAll('"', "\\x22")}"`,
  ].join("  ");
}

/** Writes `nodes_history` in the dump format of sipa's bitcoin-seeder. */
const SEEDS_FORMAT: Format = {
  head: `${
    "# address".padEnd(47)
  }  good  lastSuccess    %(2h)   %(8h)   %(1d)   %(7d)  %(30d)  blocks      svcs  version\n`,
  page: linesOf((row) => seedLine(row as unknown as HistoryRow)),
};

async function* textPieces(format: Format, pages: Pages): AsyncGenerator<Piece> {
  let first = true;
  for await (const page of pages) {
    if (page.length === 0) continue;
    yield { data: (first ? format.head : format.between ?? "") + format.page(page), rows: page.length };
    first = false;
  }
  if (!first && format.tail !== undefined) yield { data: format.tail, rows: 0 };
}

/** Yields a table's file in pieces, or nothing at all if the table has no rows. */
export async function* exportedPieces(
  table: Table,
  format: ExportFormat | "seeds",
  pages: Pages,
): AsyncGenerator<Piece> {
  // The library is loaded only when it is needed.
  if (format === "parquet") yield* (await import("./parquet.ts")).parquetPieces(table, pages);
  else yield* textPieces(format === "seeds" ? SEEDS_FORMAT : TEXT_FORMATS[format](table), pages);
}
