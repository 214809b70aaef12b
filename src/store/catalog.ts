import { ipinfoSchema } from "./ipinfo_store.ts";
import type { SqlRow, SqlValue } from "./sql.ts";
import { CENSUS_SCHEMA, COMMON_SCHEMA, INDEX_SCHEMA, RICH_SCHEMA } from "./schemas.ts";
import type { Selection } from "./table_reader.ts";
import { type Schema, tablesIn } from "./tables.ts";

/** A table that people may read. */
export interface PublishedTable {
  readonly name: string;
  /** The command that fills it. */
  readonly command: string;
  readonly schema: Schema;
  readonly order: readonly string[];
  /** By column, in PostgreSQL's words. */
  readonly types: ReadonlyMap<string, string>;
}

const ORDERS: readonly (readonly [string, Schema, Readonly<Record<string, string>>])[] = [
  ["crawl", CENSUS_SCHEMA, {
    nodes_seen: "host port",
    nodes_census: "finished_at run_id",
    nodes_networks: "finished_at run_id network",
    nodes_history: "host port",
  }],
  ["index --full", INDEX_SCHEMA, { address_stats: "address", address_index_meta: "id" }],
  ["rich-list", RICH_SCHEMA, { rich_list: "rank", rich_distribution: "bucket", chain_stats: "id" }],
  ["enrich", ipinfoSchema("ipinfo"), { ipinfo: "ip" }],
  ["enrich --provider offline", ipinfoSchema("ipinfo_offline"), { ipinfo_offline: "ip" }],
  ["crawl", COMMON_SCHEMA, { job_heartbeats: "job" }],
];

export const PUBLISHED_TABLES: ReadonlyMap<string, PublishedTable> = new Map(
  ORDERS.flatMap(([command, schema, orders]) =>
    tablesIn(schema.postgres).filter(({ name }) => name in orders)
      .map(({ name, types }) => [name, { name, command, schema, types, order: orders[name]!.split(" ") }])
  ),
);

const CONVERSIONS: Readonly<Record<string, (value: string | number | bigint | boolean) => SqlValue>> = {
  integer: Number,
  double: Number,
  bigint: BigInt,
  boolean: Boolean,
  timestamptz: (value) => new Date(value as string).toISOString(),
};

export function typedRow({ types }: PublishedTable, row: SqlRow): SqlRow {
  const typed: Record<string, SqlValue> = {};
  for (const [column, type] of types) {
    const value = row[column] ?? null;
    typed[column] = value === null ? null : CONVERSIONS[type]?.(value) ?? value;
  }
  return typed;
}

/** It names no column, so that it also reads a table that has yet to be migrated. `typedRow` picks them. */
export function selectAll({ name, order }: PublishedTable, { limit, last, where }: Selection = {}): string {
  const keys = order.map((column) => last ? `${column} DESC` : column);
  return `SELECT * FROM ${name}${where === undefined ? "" : ` WHERE ${where}`} ORDER BY ${keys.join(", ")}` +
    (limit === undefined ? "" : ` LIMIT ${limit}`);
}
