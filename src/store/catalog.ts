import { COMMON_SCHEMA } from "./common_tables.ts";
import { ipinfoSchema } from "./ipinfo_store.ts";
import type { SqlRow, SqlValue } from "./sql.ts";
import { CENSUS_SCHEMA } from "./sql_census.ts";
import { INDEX_SCHEMA } from "./sql_index_meta.ts";
import { RICH_SCHEMA } from "./sql_rich.ts";
import { type Schema, tablesIn } from "./tables.ts";

/** A table that people may read. */
export interface PublishedTable {
  readonly name: string;
  readonly schema: Schema;
  readonly order: readonly string[];
  /** By column, in PostgreSQL's words. */
  readonly types: ReadonlyMap<string, string>;
}

const ORDERS: readonly (readonly [Schema, Readonly<Record<string, string>>])[] = [
  [CENSUS_SCHEMA, { nodes_seen: "host port", nodes_census: "finished_at run_id" }],
  [INDEX_SCHEMA, { address_stats: "address", address_index_meta: "id" }],
  [RICH_SCHEMA, { rich_list: "rank", rich_distribution: "bucket", chain_stats: "id" }],
  [ipinfoSchema("ipinfo"), { ipinfo: "ip" }],
  [ipinfoSchema("ipinfo_offline"), { ipinfo_offline: "ip" }],
  [COMMON_SCHEMA, { job_heartbeats: "job" }],
];

export const PUBLISHED_TABLES: ReadonlyMap<string, PublishedTable> = new Map(
  ORDERS.flatMap(([schema, orders]) =>
    tablesIn(schema.postgres).filter(({ name }) => name in orders)
      .map(({ name, types }) => [name, { name, schema, types, order: orders[name]!.split(" ") }])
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

export function selectAll({ name, types, order }: PublishedTable, { limit = Infinity, last = false } = {}): string {
  const keys = order.map((column) => last ? `${column} DESC` : column);
  return `SELECT ${[...types.keys()].join(", ")} FROM ${name} ORDER BY ${keys.join(", ")}` +
    (limit === Infinity ? "" : ` LIMIT ${limit}`);
}
