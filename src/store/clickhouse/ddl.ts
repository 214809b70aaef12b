/**
 * Generates a declared table's DDL for ClickHouse. ClickHouse has no transactions, so most declared tables are views
 * that pick the committed rows out of a backing table.
 */
import { type Column, type ColumnType, type Table, visibleColumns } from "../declaration.ts";
import type { ExpectedColumn } from "../shape.ts";
import { CLUSTER, shardNameOf } from "./shards.ts";

const TYPES: Readonly<Record<ColumnType, string>> = {
  text: "String",
  int: "Int32",
  uint32: "Int64",
  bigint: "Int64",
  int128: "Int128",
  float: "Float64",
  boolean: "Bool",
  time: "DateTime64(3, 'UTC')",
  date: "Date",
  json: "String",
};
const FSYNC_SETTINGS = ["fsync_after_insert = 1", "fsync_part_directory = 1"];

export const COMMITS = "address_index_commits";
export const BATCHES = "address_index_batches";

export interface BackingColumn {
  readonly name: string;
  readonly type: string;
  readonly default?: Column["default"];
  readonly added?: boolean;
}

/** Describes a backing table, which stores the rows, and the view that shows them, if it has one. */
export interface Backing {
  readonly name: string;
  readonly about?: string;
  readonly columns: readonly BackingColumn[];
  readonly engine: string;
  readonly partition?: { readonly by: string; readonly unusedId: string };
  readonly orderBy: readonly string[];
  readonly settings: readonly string[];
  /** This column gets a Bloom filter, because it is looked up by value and the rows are not sorted by it. */
  readonly bloomFilter?: string;
  /** On a cluster, the rows may be sharded by this column. */
  readonly shardBy?: string;
  readonly view?: {
    readonly name: string;
    readonly select: string;
    /** Migrations added these columns, so an older view lacks them. */
    readonly addedColumns: readonly string[];
    /** The current view's query names this backing column. A view whose query does not is outdated, and is replaced. */
    readonly reads?: string;
  };
}

/** ClickHouse identifies a partition on a text column by a hash of the text, so an id of zeros matches none. */
const partitionByText = (by: string): Backing["partition"] => ({ by, unusedId: "0".repeat(32) });

export function typeOf({ clickhouse, nullable, type }: Column): string {
  return clickhouse ?? (nullable ? `Nullable(${TYPES[type]})` : TYPES[type]);
}

function backingColumns(entries: readonly [string, Column][], prefix = ""): BackingColumn[] {
  return entries.map(([name, column]) => ({
    name: prefix + name,
    type: typeOf(column),
    default: column.default,
    added: Boolean(column.since),
  }));
}

function viewOf(table: Table, select: string): NonNullable<Backing["view"]> {
  return {
    name: table.name,
    select,
    addedColumns: visibleColumns(table).filter(([, { since }]) => since).map(([name]) => name),
  };
}

function committedRunsClause({ committedBy, publication }: Table): string {
  const commits = committedBy && backingNameOf(committedBy);
  if (publication === "replaced") {
    return commits ? ` WHERE run = (SELECT max(run) FROM ${commits})` : " ORDER BY run DESC LIMIT 1";
  }
  return commits ? ` WHERE run IN (SELECT run FROM ${commits})` : "";
}

/** Each row carries its run's key. A run is visible once the table that commits it has a row with that key. */
function runBacking(table: Table): Backing {
  const { committedBy, publication } = table;
  const hidden = Object.keys(table.columns).filter((column) => table.columns[column]!.hidden);
  const clause = committedRunsClause(table);
  return {
    name: backingNameOf(table),
    about: committedBy ? undefined : "A run's row here is written last, and commits its rows in the other tables.",
    columns: [{ name: "run", type: "String" }, ...backingColumns(Object.entries(table.columns))],
    engine: "ReplacingMergeTree",
    partition: publication === "replaced" ? partitionByText("run") : undefined,
    orderBy: committedBy ? ["run", ...table.key] : ["run"],
    settings: FSYNC_SETTINGS,
    view: viewOf(
      table,
      `SELECT * EXCEPT (${["run", ...hidden].join(", ")}) FROM ${backingNameOf(table)} FINAL${clause}`,
    ),
  };
}

function keyedBacking(table: Table): Backing {
  const { version, key } = table;
  return {
    name: backingNameOf(table),
    columns: [...backingColumns(visibleColumns(table)), ...version ? [] : [{ name: "sequence", type: "UInt64" }]],
    engine: `ReplacingMergeTree(${version ?? "sequence"})`,
    orderBy: table.order ?? key,
    bloomFilter: table.order !== undefined && table.order[0] !== key[0] ? key[0] : undefined,
    settings: FSYNC_SETTINGS,
    view: viewOf(table, `SELECT *${version ? "" : " EXCEPT sequence"} FROM ${backingNameOf(table)} FINAL`),
  };
}

/** Returns SQL for the time of the newest committed run. */
export function committedTimeSql({ committedBy }: Table): string {
  return `(SELECT max(${committedBy!.order![0]}) FROM ${backingNameOf(committedBy!)})`;
}

/**
 * Returns SQL for the committed rows of a `by key` table with `committedBy`. `from` must have each key's newest row.
 */
export function committedRowsSql(table: Table, from: string): string {
  const committed = (name: string): string => `if(run_time <= shown, stored.${name}, was_${name})`;
  const columns = visibleColumns(table).map(([name]) =>
    table.key.includes(name) ? name : `${committed(name)} AS ${name}`
  );
  return [
    `WITH ${committedTimeSql(table)} AS shown`,
    `SELECT\n  ${columns.join(",\n  ")}`,
    `FROM ${from}`,
    "WHERE if(run_time <= shown, NOT deleted, was_present)",
  ].join("\n");
}

function committedKeyedBacking(table: Table): Backing {
  const keyed = keyedBacking(table);
  const values = visibleColumns(table).filter(([name]) => !table.key.includes(name));
  const commitColumns: BackingColumn[] = [
    { name: "run_time", type: TYPES.time },
    { name: "deleted", type: "Bool" },
    { name: "was_present", type: "Bool" },
    ...backingColumns(values, "was_"),
  ];
  return {
    ...keyed,
    about:
      "A row shows once a run as late as its run_time is committed. Until then the one before it does, from was_*.",
    columns: [...keyed.columns, ...commitColumns.map((column) => ({ ...column, added: true }))],
    view: { ...viewOf(table, committedRowsSql(table, `${keyed.name} AS stored FINAL`)), reads: "run_time" },
  };
}

function blockBacking(table: Table): Backing {
  const { key } = table;
  const values = visibleColumns(table).filter(([column]) => !key.includes(column));
  const image = (prefix: string): BackingColumn[] => [
    { name: `${prefix}deleted`, type: "Bool" },
    ...backingColumns(values, prefix),
  ];
  const committed = (column: string): string => `if(sequence <= shown.2, is_${column}, was_${column})`;
  const select = [
    `WITH (SELECT (argMax(build, sequence), max(sequence)) FROM ${COMMITS}) AS shown`,
    `SELECT\n  ${[...key, ...values.map(([column]) => `${committed(column)} AS ${column}`)].join(",\n  ")}`,
    `FROM ${backingNameOf(table)} FINAL`,
    `WHERE build = shown.1 AND NOT ${committed("deleted")}`,
  ].join("\n");
  return {
    name: backingNameOf(table),
    about:
      "A merge keeps only a key's newest row, even an uncommitted one. So each row carries the one before it, as was_*.",
    columns: [
      { name: "build", type: "LowCardinality(String)" },
      ...backingColumns(visibleColumns(table).filter(([column]) => key.includes(column))),
      { name: "sequence", type: "UInt64" },
      ...image("is_"),
      ...image("was_"),
    ],
    engine: "ReplacingMergeTree(sequence)",
    partition: partitionByText("build"),
    orderBy: ["build", ...key],
    shardBy: table.derived ? undefined : key[0],
    settings: ["index_granularity = 1024", ...FSYNC_SETTINGS],
    view: viewOf(table, select),
  };
}

const columnsOf = (types: Readonly<Record<string, string>>): BackingColumn[] =>
  Object.entries(types).map(([name, type]) => ({ name, type }));

/** These tables do for ClickHouse what the `block log` tables do for the SQL engines. */
const BLOCK_LOG: readonly Backing[] = [{
  name: COMMITS,
  about: "Written last: the row with the highest sequence says which build is shown, and through which batch.",
  columns: columnsOf({
    id: "Int32",
    sequence: "UInt64",
    build: "String",
    indexed_height: "Int32",
    indexed_hash: "String",
    recent_hashes: "String",
    heights_exact: "Bool",
    updated_at: TYPES.time,
  }),
  engine: "ReplacingMergeTree(sequence)",
  orderBy: ["id"],
  settings: FSYNC_SETTINGS,
  view: {
    name: "address_index_meta",
    select: `SELECT id, indexed_height, indexed_hash, recent_hashes, updated_at FROM ${COMMITS} FINAL`,
    addedColumns: [],
  },
}, {
  name: BATCHES,
  about:
    "Written first: each run of blocks applied or undone, whole. Of two batches with one sequence, the server keeps the first.",
  columns: columnsOf({
    sequence: "UInt64",
    build: "String",
    block_hash: "String",
    height: "Int32",
    before_images: "Nullable(String)",
    step: "String",
  }),
  engine: "MergeTree",
  partition: { by: "intDiv(sequence, 100)", unusedId: "0" },
  orderBy: ["sequence"],
  settings: ["non_replicated_deduplication_window = 1000", "index_granularity = 1", ...FSYNC_SETTINGS],
}];

const BACKING_SUFFIXES: Partial<Record<Table["publication"], string>> = {
  "replaced": "_runs",
  "appended": "_runs",
  "by key": "_log",
  "by block": "_rows",
};

export function backingNameOf({ name, publication }: Table): string {
  return name + (BACKING_SUFFIXES[publication] ?? "");
}

function backingOf(table: Table): Backing {
  if (table.publication === "by block") return blockBacking(table);
  if (table.publication === "by key") return table.committedBy ? committedKeyedBacking(table) : keyedBacking(table);
  if (table.publication !== "insert only") return runBacking(table);
  const orderBy = table.version === undefined ? table.key : [...table.key, table.version];
  return {
    name: table.name,
    columns: backingColumns(visibleColumns(table)),
    engine: "MergeTree",
    orderBy,
    settings: [],
  };
}

export function backingsOf(tables: readonly Table[]): Backing[] {
  const log = tables.some(({ publication, derived }) => publication === "by block" && !derived) ? BLOCK_LOG : [];
  return [...log, ...tables.filter(({ publication }) => publication !== "block log").map(backingOf)];
}

function columnSql({ name, type, default: value }: BackingColumn): string {
  return `${name} ${type}${value === undefined ? "" : ` DEFAULT ${value === "now" ? "now()" : value}`}`;
}

export function createTableSql({ name, columns, engine, partition, orderBy, settings }: Backing): string {
  return `CREATE TABLE IF NOT EXISTS ${name} (\n  ${columns.map(columnSql).join(",\n  ")}\n) ENGINE = ${engine}` +
    `${partition ? ` PARTITION BY ${partition.by}` : ""} ORDER BY (${orderBy.join(", ")})` +
    (settings.length === 0 ? "" : `\nSETTINGS ${settings.join(", ")}`);
}

/** Returns statements that create the table on each server of a cluster, and the Distributed table over them all. */
export function createShardedSql(backing: Backing): string[] {
  const shard = shardNameOf(backing.name);
  return [
    createTableSql({ ...backing, name: `${shard} ON CLUSTER ${CLUSTER}` }),
    `CREATE TABLE IF NOT EXISTS ${backing.name} AS ${shard}\n` +
    `ENGINE = Distributed(${CLUSTER}, currentDatabase(), ${shard}, cityHash64(${backing.shardBy}))`,
  ];
}

/** A sharded table gains the column on its shards first. */
export function addColumnStatements(backing: Backing, column: string, { sharded }: { sharded: boolean }): string[] {
  const names = [...sharded ? [`${shardNameOf(backing.name)} ON CLUSTER ${CLUSTER}`] : [], backing.name];
  const added = columnSql(backing.columns.find(({ name }) => name === column)!);
  return names.map((name) => `ALTER TABLE ${name} ADD COLUMN IF NOT EXISTS ${added}`);
}

/** The server builds the filter for existing rows in the background. */
export function bloomFilterStatements({ name, bloomFilter }: Backing): string[] {
  return bloomFilter === undefined ? [] : [
    `ALTER TABLE ${name} ADD INDEX IF NOT EXISTS by_${bloomFilter} ${bloomFilter} TYPE bloom_filter GRANULARITY 1`,
    `ALTER TABLE ${name} MATERIALIZE INDEX by_${bloomFilter}`,
  ];
}

/** Replacing a view takes more rights than creating one. */
export function createViewSql(
  { name, select }: NonNullable<Backing["view"]>,
  { replace }: { replace: boolean },
): string {
  return `CREATE ${replace ? "OR REPLACE VIEW" : "VIEW IF NOT EXISTS"} ${name} AS\n${select}`;
}

/** Only a type's first word is compared, so that an inherited table may differ in precision or time zone. */
export function expectedColumns({ columns }: Backing): ExpectedColumn[] {
  return columns.map(({ name, type, added = false }) => ({ name, type: type.split("(")[0]!, added }));
}
