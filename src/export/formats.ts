import { toJson } from "../base/json.ts";
import { formatEndpoint } from "../bitcoin/endpoint.ts";
import { hasService, NETWORK } from "../bitcoin/services.ts";
import type { PublishedTable } from "../store/catalog.ts";
import type { HistoryRow } from "../store/census_store.ts";
import type { SqlRow, SqlValue } from "../store/sql.ts";

/** A table as text: `head`, each row with `between` it and the next, then `tail`. */
export interface Format {
  readonly head: string;
  row(row: SqlRow): string;
  readonly between: string;
  readonly tail: string;
}

/** A spreadsheet runs text that starts like a formula, even in quotes. Some split a line at a semicolon too. */
function csvCell(value: SqlValue): string {
  if (typeof value !== "string") return String(value ?? "");
  const inert = value.replace(/(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return inert === "" || /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

function jsonRow({ types }: PublishedTable): Format["row"] {
  const nested = [...types].filter(([, type]) => type === "jsonb").map(([column]) => column);
  return (row) =>
    toJson({ ...row, ...Object.fromEntries(nested.map((column) => [column, JSON.parse(row[column] as string)])) }, 0);
}

export const TABLE_FORMATS = {
  csv: ({ types }: PublishedTable): Format => ({
    head: `${[...types.keys()].join(",")}\n`,
    row: (row) => Object.values(row).map(csvCell).join(","),
    between: "\n",
    tail: "\n",
  }),
  json: (table: PublishedTable): Format => ({ head: "[\n", row: jsonRow(table), between: ",\n", tail: "\n]\n" }),
  jsonl: (table: PublishedTable): Format => ({ head: "", row: jsonRow(table), between: "\n", tail: "\n" }),
};

function seedLine(node: HistoryRow): string {
  const good = node.failure === null && hasService(node.services, NETWORK) && (node.uptime_30d ?? 0) >= 0.5;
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

/** `nodes_history` in the dump format of sipa's bitcoin-seeder. */
export const SEEDS_FORMAT: Format = {
  head: `${
    "# address".padEnd(47)
  }  good  lastSuccess    %(2h)   %(8h)   %(1d)   %(7d)  %(30d)  blocks      svcs  version\n`,
  row: (row) => seedLine(row as unknown as HistoryRow),
  between: "\n",
  tail: "\n",
};
