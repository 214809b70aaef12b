/** A question about one table, and its SQL in each engine's dialect. */
import type { Column, Table, Value } from "./declaration.ts";

export type Condition =
  | readonly [column: string, operator: "=" | "<" | "<=" | ">" | ">=", value: NonNullable<Value>]
  | readonly [column: string, operator: "in", values: readonly Value[]]
  /** One of a JSON column's top-level fields has this text. */
  | readonly [column: string, operator: "has", field: readonly [name: string, text: string]]
  /** All of at least one of these lists hold. With `forIndex`, the other conditions imply that, and it only guides an index. */
  | { readonly anyOf: readonly (readonly Condition[])[]; readonly forIndex?: true }
  /** SQL that every engine understands, given the table's name. Never someone else's text. */
  | ((table: string) => string);

export interface Query {
  /** All must hold. */
  readonly where?: readonly Condition[];
  /** For a key of two columns: of the rows that meet `where`, only the first whose key starts with each of these. */
  readonly firstOfEach?: readonly Value[];
  /** By default all that are not hidden. */
  readonly columns?: readonly string[];
  /** Each combination of `columns` once. It needs `unordered`. */
  readonly distinct?: boolean;
  readonly limit?: number;
  /** The last rows, last first. */
  readonly last?: boolean;
  /** In any order, which saves a sort. */
  readonly unordered?: boolean;
  /** Ordered by bytes, even in an inherited table whose key follows a language's order. */
  readonly bytewise?: boolean;
}

/** Each method returns SQL. Values become parameters or literals, as the engine prefers. */
export interface Dialect {
  value(column: Column, value: NonNullable<Value>): string;
  isIn(name: string, column: Column, values: readonly Value[]): string;
  firstOfEach(table: Table, from: string, values: readonly Value[], condition: string): string;
  jsonText(name: string, field: string): string;
  /** What follows a column's name to order it by bytes. */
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
    return `${dialect.jsonText(name, operand[0])} = ${dialect.value({ type: "text" }, operand[1])}`;
  }
  return `${name} ${operator} ${dialect.value(column, operand)}`;
}

export function whereSql(dialect: Dialect, table: Table, from: string, conditions: readonly Condition[]): string {
  return conditions.map((condition) => conditionSql(dialect, table, from, condition)).join(" AND ");
}

export function selectSql(dialect: Dialect, table: Table, from: string, query: Query): string {
  const { where = [], columns = ["*"], limit, last, unordered, bytewise, firstOfEach, distinct } = query;
  if (firstOfEach !== undefined) {
    return dialect.firstOfEach(table, from, firstOfEach, whereSql(dialect, table, from, where));
  }
  const order = (table.order ?? table.key).map((name) =>
    name + (bytewise ? dialect.bytewise : "") + (last ? " DESC" : "")
  );
  return [
    `SELECT ${distinct ? "DISTINCT " : ""}${columns.join(", ")} FROM ${from}`,
    where.length > 0 && `WHERE ${whereSql(dialect, table, from, where)}`,
    !unordered && `ORDER BY ${order.join(", ")}`,
    limit !== undefined && `LIMIT ${limit}`,
  ].filter(Boolean).join(" ");
}
