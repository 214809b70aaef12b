/** Describes a query of one table, and turns it into SQL in an engine's dialect. */
import { type Column, type Row, type Table, typedRows, type Value } from "./declaration.ts";

export type Condition =
  | readonly [column: string, operator: "=" | "<" | "<=" | ">" | ">=", value: NonNullable<Value>]
  | readonly [column: string, operator: "in", values: readonly Value[]]
  /** The named top-level field of a JSON column equals this text. */
  | readonly [column: string, operator: "has", field: readonly [name: string, text: string]]
  /**
   * Every condition of at least one list holds. `forIndex` marks a redundant condition that only helps to use an index.
   */
  | { readonly anyOf: readonly (readonly Condition[])[]; readonly forIndex?: true }
  /** Returns SQL that every engine understands, given the table's name. The SQL must contain no untrusted text. */
  | ((table: string) => string);

export interface Query {
  /** A row must meet every condition. */
  readonly where?: readonly Condition[];
  /**
   * For a two-column key, selects for each of these values the first row that has it as first column and meets `where`.
   */
  readonly firstOfEach?: readonly Value[];
  /** The default is every column that is not hidden. */
  readonly columns?: readonly string[];
  /** Selects each combination of `columns` once. It requires `unordered`. */
  readonly distinct?: boolean;
  /**
   * Gives one row for each combination of `columns`, which is far faster to read than many rows. Its key `list` has these
   * integer columns of all those rows, as one text with commas. It requires `unordered`.
   */
  readonly listed?: readonly string[];
  readonly limit?: number;
  /** Reverses the order, so that `limit` keeps the last rows. */
  readonly last?: boolean;
  /** Lets the rows come in any order, which saves a sort. */
  readonly unordered?: boolean;
  /** Orders by bytes, even in a table made by another program whose key has a language's collation. */
  readonly bytewise?: boolean;
}

/** Each method returns SQL. Values become parameters or literals, as the engine prefers. */
export interface Dialect {
  value(column: Column, value: NonNullable<Value>): string;
  isIn(name: string, column: Column, values: readonly Value[]): string;
  firstOfEach(table: Table, from: string, values: readonly Value[], condition: string): string;
  jsonText(name: string, field: string): string;
  list(names: readonly string[]): string;
  /** This SQL follows a column's name to order it by bytes. */
  readonly bytewise: string;
  readonly hasIndexes: boolean;
}

function conditionSql(dialect: Dialect, table: Table, from: string, condition: Condition): string {
  if (typeof condition === "function") return `(${condition(from)})`;
  if ("anyOf" in condition) {
    if (condition.forIndex && !dialect.hasIndexes) return "true";
    return `(${condition.anyOf.map((all) => whereSql(dialect, table, from, all)).join(" OR ")})`;
  }
  const [name, operator, operand] = condition;
  const column = table.columns[name]!;
  if (operator === "in") return dialect.isIn(name, column, operand);
  if (operator === "has") {
    const [field, text] = operand;
    return `${dialect.jsonText(name, field)} = ${dialect.value({ type: "text" }, text)}`;
  }
  return `${name} ${operator} ${dialect.value(column, operand)}`;
}

export function whereSql(dialect: Dialect, table: Table, from: string, conditions: readonly Condition[]): string {
  return conditions.map((condition) => conditionSql(dialect, table, from, condition)).join(" AND ");
}

export function selectSql(dialect: Dialect, table: Table, from: string, query: Query): string {
  const { where = [], columns = ["*"], limit, last, unordered, bytewise, firstOfEach, distinct, listed } = query;
  if (firstOfEach !== undefined) {
    return dialect.firstOfEach(table, from, firstOfEach, whereSql(dialect, table, from, where));
  }
  const order = (table.order ?? table.key).map((name) =>
    name + (bytewise ? dialect.bytewise : "") + (last ? " DESC" : "")
  );
  return [
    `SELECT ${distinct ? "DISTINCT " : ""}${columns.join(", ")}${
      listed ? `, ${dialect.list(listed)} AS list` : ""
    } FROM ${from}`,
    where.length > 0 && `WHERE ${whereSql(dialect, table, from, where)}`,
    listed && `GROUP BY ${columns.join(", ")}`,
    !unordered && `ORDER BY ${order.join(", ")}`,
    limit !== undefined && `LIMIT ${limit}`,
  ].filter(Boolean).join(" ");
}

/** Converts the rows that an engine gave for a query to their declared types. */
export function typedResult(table: Table, rows: readonly Row[], { columns, listed }: Query): Row[] {
  const typed = typedRows(table, rows, columns);
  return listed ? typed.map((row, index) => ({ ...row, list: rows[index]!.list! })) : typed;
}
