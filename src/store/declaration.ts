/** What a table's declaration says. Row types, DDL, shape checks, migrations, encoders and docs all derive from it. */

/** `uint32` is stored as a 64-bit integer, since the SQL engines have no unsigned type, and read as a number. */
export type ColumnType = "text" | "int" | "uint32" | "bigint" | "float" | "boolean" | "time" | "date" | "json";

export interface Column {
  readonly type: ColumnType;
  /** For the manual, where the name does not say it all. */
  readonly about?: string;
  readonly nullable?: true;
  readonly default?: number | boolean | "now";
  /** The store format that added it. A migration adds it to an older table, so it must be nullable or have a default. */
  readonly since?: number;
  /** Text that sorts by its bytes, whatever the database's language. */
  readonly bytewise?: true;
  /** It holds the time of the write. */
  readonly writeTime?: true;
  /** Kept only behind ClickHouse's view, where it has to commit in the same row as the other columns. */
  readonly hidden?: true;
  /** Its type in ClickHouse, where the released table has another than the usual one. */
  readonly clickhouse?: string;
}

/**
 * - `replaced`: each run of its job replaces all rows.
 * - `appended`: each run adds rows.
 * - `by block`: loaded whole by a build, then changed as blocks come. Its key starts with the address,
 *   unless it is `derived`.
 * - `by key`: a new row replaces the one with the same key.
 * - `insert only`: rows are added at any time, and never changed.
 * - `block log`: the engine's own record of the `by block` tables.
 */
export type Publication = "replaced" | "appended" | "by block" | "by key" | "insert only" | "block log";

export interface Table {
  readonly name: string;
  readonly about: string;
  readonly publication: Publication;
  readonly columns: Readonly<Record<string, Column>>;
  readonly key: readonly string[];
  /** A small `by block` table that a build writes whole as it publishes. */
  readonly derived?: true;
  /** A `by block` table that only some builds load. It is created for the first of them. */
  readonly optional?: true;
  /** The order in which rows are read, if it is not the key's. */
  readonly order?: readonly string[];
  /** By a name's suffix, the columns of each further index. ClickHouse has none, and finds the keys first instead. */
  readonly indexes?: Readonly<Record<string, readonly string[]>>;
  /** The store format that added it. */
  readonly since?: number;
  /**
   * The table whose new row makes a run's rows in this one visible, unless it is that table itself. For a `by key` table,
   * that one's `order` must start with the run's time.
   */
  readonly committedBy?: Table;
  /** A time that rises with each write of a key. ClickHouse tells the newest row by it. */
  readonly version?: string;
  /** A condition on every row, in the SQL engines. */
  readonly check?: string;
  /** What follows the column list in SQLite. */
  readonly sqliteOptions?: string;
}

/** Times are ISO 8601 text in UTC, and JSON is text, whatever the engine stores. */
export type Value = string | number | bigint | boolean | null;
export type Row = Readonly<Record<string, Value>>;

interface ValueOfType {
  text: string;
  int: number;
  uint32: number;
  bigint: bigint;
  float: number;
  boolean: boolean;
  time: string;
  date: string;
  json: string;
}

/** The type of a table's rows, as they are read. */
export type RowOf<Declared extends Table> = {
  readonly [Name in keyof Declared["columns"] as Declared["columns"][Name] extends { hidden: true } ? never : Name]:
    | ValueOfType[Declared["columns"][Name]["type"]]
    | (Declared["columns"][Name] extends { nullable: true } ? null : never);
};

/** Keeps the declaration's literal types, for `RowOf`. */
export function declareTable<const Declared extends Table>(table: Declared): Declared {
  return table;
}

export function visibleColumns({ columns }: Table): [name: string, column: Column][] {
  return Object.entries(columns).filter(([, { hidden }]) => !hidden);
}

/** The table as it was before any migration. */
export function withoutAddedColumns(table: Table): Table {
  return { ...table, columns: Object.fromEntries(Object.entries(table.columns).filter(([, { since }]) => !since)) };
}

/** The table, or a subquery that stands in for it while it lacks the `pending` columns. Those read as null. */
export function withPendingColumns(
  table: Table,
  from: string,
  pending: readonly string[],
  typeOf: (column: Column) => string,
): string {
  const nulls = pending.map((name) => `CAST(NULL AS ${typeOf(table.columns[name]!)}) AS ${name}`);
  return pending.length === 0 ? from : `(SELECT *, ${nulls.join(", ")} FROM ${from}) AS ${table.name}_now`;
}

const ISO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;
const CONVERSIONS: Partial<Record<ColumnType, (value: NonNullable<Value>) => Value>> = {
  int: Number,
  uint32: Number,
  float: Number,
  bigint: BigInt,
  boolean: Boolean,
  // SQLite and ClickHouse give that form already, and parsing a date is slow.
  time: (value) => ISO_TIME.test(value as string) ? value : new Date(value as string).toISOString(),
};

/** Converts an engine's rows to the declared types. */
export function typedRows(table: Table, rows: readonly Row[], names?: readonly string[]): Row[] {
  const wanted = (names ?? visibleColumns(table).map(([name]) => name))
    .map((name) => ({ name, convert: CONVERSIONS[table.columns[name]!.type] }));
  return rows.map((row) => {
    const typed: Record<string, Value> = {};
    for (const { name, convert } of wanted) {
      const value = row[name] ?? null;
      typed[name] = value === null || convert === undefined ? value : convert(value);
    }
    return typed;
  });
}

/** JSON has no 64-bit integers, so they go as text, which each engine converts to the column's type. */
export function jsonWithBigInts(value: unknown): string {
  return JSON.stringify(value, (_key, each) => typeof each === "bigint" ? String(each) : each);
}

/** JSON has no 64-bit integers, so one that a double cannot hold goes as text. */
export function jsonValueOf(value: Value | undefined): Value {
  if (typeof value !== "bigint") return value ?? null;
  const near = Number(value);
  return Number.isSafeInteger(near) ? near : String(value);
}

/** A flat row with every bigint as text. Turning many of these into JSON is several times faster than `jsonWithBigInts`. */
export function withBigIntsAsText(row: object): object {
  const copy: Record<string, unknown> = { ...row };
  for (const name in copy) if (typeof copy[name] === "bigint") copy[name] = String(copy[name]);
  return copy;
}
