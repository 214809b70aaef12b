/** Defines table declarations, from which row types, DDL, shape checks, migrations, encoders and docs all derive. */

/**
 * `uint32` is stored as a 64-bit integer, since the SQL engines have no unsigned type, and read as a number. `int128` is
 * for sums that pass 2^63. It holds 38 digits, which SQLite keeps as text.
 */
export type ColumnType = keyof ValueOfType;

export interface Column {
  readonly type: ColumnType;
  /** Describes the column in the manual, if its name is not enough. */
  readonly about?: string;
  readonly nullable?: true;
  readonly default?: number | boolean | "now";
  /**
   * This store format added the column. A migration adds it to older tables, so it must be nullable or have a default.
   */
  readonly since?: number;
  /** The column's text sorts by its bytes, whatever the database's collation. */
  readonly bytewise?: true;
  /** The column holds the time at which its row was written. */
  readonly writeTime?: true;
  /** Only ClickHouse stores the column, behind its view, where the value must commit in one row with the others. */
  readonly hidden?: true;
  /** Overrides the column's type in ClickHouse, where a released table has a different one. */
  readonly clickhouse?: string;
}

/**
 * Says how a table's rows are written.
 * - `replaced`: each run of its job replaces all rows.
 * - `appended`: each run adds rows.
 * - `by block`: a build loads all rows, and each new block changes some. The key starts with the address,
 *   unless the table is `derived`.
 * - `by key`: a new row replaces the one with the same key.
 * - `insert only`: rows are added at any time, and never changed.
 * - `block log`: the engine keeps its own record of the `by block` tables here.
 */
export type Publication = "replaced" | "appended" | "by block" | "by key" | "insert only" | "block log";

export interface Table {
  readonly name: string;
  readonly about: string;
  readonly publication: Publication;
  readonly columns: Readonly<Record<string, Column>>;
  readonly key: readonly string[];
  /** Marks a small `by block` table that a build writes whole when it publishes. */
  readonly derived?: true;
  /** Marks a `by block` table that only some builds load. The first such build creates it. */
  readonly optional?: true;
  /** Rows are read in the order of these columns. The default is the key. */
  readonly order?: readonly string[];
  /**
   * Maps each secondary index's name suffix to its columns. ClickHouse has no indexes, and finds the keys first
   * instead.
   */
  readonly indexes?: Readonly<Record<string, readonly string[]>>;
  /** This store format added the table. */
  readonly since?: number;
  /**
   * A run's rows in this table become visible when the run adds its row to the table named here. The committing table
   * itself leaves this unset. If this table is `by key`, the committing table's `order` must start with the run's time.
   */
  readonly committedBy?: Table;
  /** Names a time column that rises with each write of a key. ClickHouse uses it to pick the newest row. */
  readonly version?: string;
  /** SQLite and PostgreSQL enforce this CHECK constraint on every row. */
  readonly check?: string;
  /** SQLite appends this text to CREATE TABLE, after the column list. */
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
  int128: bigint;
  float: number;
  boolean: boolean;
  time: string;
  date: string;
  json: string;
}

/** Gives the type of a table's rows as they are read. */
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

/** Returns the table as it was declared before any migration. */
export function withoutAddedColumns(table: Table): Table {
  return { ...table, columns: Object.fromEntries(Object.entries(table.columns).filter(([, { since }]) => !since)) };
}

/** Returns what to select from: the table itself, or a subquery that adds the `pending` columns to it as nulls. */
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
  int128: BigInt,
  boolean: Boolean,
  // SQLite and ClickHouse already return ISO text, and parsing a date is slow.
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

export function fitsInt64(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

/** JSON has no 64-bit integers, so a bigint that a double cannot hold becomes text. Each engine converts it back. */
export function toJsonValue(value: Value | undefined): Value {
  if (typeof value !== "bigint") return value ?? null;
  const number = Number(value);
  return Number.isSafeInteger(number) ? number : String(value);
}

/** Copies a flat row with every bigint as text. For many rows this is several times faster than a JSON replacer. */
export function withBigIntsAsText(row: object): object {
  const copy: Record<string, unknown> = { ...row };
  for (const name in copy) if (typeof copy[name] === "bigint") copy[name] = String(copy[name]);
  return copy;
}
