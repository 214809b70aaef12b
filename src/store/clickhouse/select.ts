/** Turns a query of one table into ClickHouse's SQL. */
import { type Column, type Table, type Value, withPendingColumns } from "../declaration.ts";
import { type Condition, type Dialect, type Query, selectSql, whereSql } from "../query.ts";
import { literal } from "./client.ts";
import { backingNameOf, committedRowsSql, committedTimeSql, typeOf } from "./ddl.ts";

function valueSql({ type }: Column, value: Value): string {
  if (typeof value !== "string") return String(value);
  return type === "time" ? `parseDateTime64BestEffort(${literal(value)}, 3)` : literal(value);
}

export const DIALECT: Dialect = {
  value: valueSql,
  isIn: (name, column, values) => `${name} IN [${values.map((value) => valueSql(column, value)).join(",")}]`,
  firstOfEach({ key, columns }, from, values, condition) {
    const first = key[0]!;
    const listed = DIALECT.isIn(first, columns[first]!, values);
    // A plain limit lets the server stop reading.
    const limit = values.length === 1 ? "1" : `1 BY ${first}`;
    return `SELECT * FROM ${from} WHERE ${listed} AND ${condition} ORDER BY ${key.join(", ")} LIMIT ${limit}`;
  },
  jsonText: (name, field) => `JSONExtractString(${name}, ${literal(field)})`,
  list: (names) => `arrayStringConcat(groupArrayArray([${names.join(", ")}]), ',')`,
  bytewise: "",
  hasIndexes: false,
};

export function isKeyCondition({ key }: Table, condition: Condition): boolean {
  return Array.isArray(condition) && key.includes(condition[0]);
}

/** Returns a subquery of a `by key` table's committed rows that includes every row the query asks for. */
function candidateRows(table: Table, { where = [], limit, last }: Query): string {
  const backing = backingNameOf(table);
  const columns = table.order ?? table.key;
  const key = columns.join(", ");
  const condition = whereSql(DIALECT, table, backing, where);
  const keysOf = (rows: string): string => `SELECT ${key} FROM ${backing} WHERE ${rows}`;
  const uncommitted = `run_time > ${committedTimeSql(table)}`;
  // A condition that is not on the key may hold only for the row that an uncommitted write has replaced.
  let found = `(${key}) IN (${keysOf(condition)} UNION ALL ${keysOf(uncommitted)})`;
  if (where.every((each) => isKeyCondition(table, each))) {
    // A key that was never deleted and awaits no commit is certainly visible, so the server can stop at the first one.
    const uncertainKeys = keysOf(`deleted OR ${uncommitted}`);
    const order = columns.map((name) => last ? `${name} DESC` : name).join(", ");
    const first = `${keysOf(`${condition} AND (${key}) NOT IN (${uncertainKeys})`)} ORDER BY ${order} LIMIT 1`;
    found = limit === 1 ? `(${key}) IN ((${first}) UNION ALL ${uncertainKeys})` : condition;
  }
  const newest = `(SELECT * FROM ${backing} PREWHERE ${found} ORDER BY sequence DESC LIMIT 1 BY ${key}) AS stored`;
  return `(${committedRowsSql(table, newest)})`;
}

/**
 * A view with FINAL reads every column of every row before it filters. So for a large table the keys are found first,
 * from only the columns in the conditions. `pending` lists the columns that a migration has yet to add.
 */
export function buildSelect(table: Table, query: Query, pending: readonly string[] = []): string {
  const { where = [], last, limit } = query;
  const from = (rows: string): string => selectSql(DIALECT, table, rows, query);
  if (table.indexes === undefined || pending.length > 0) {
    return from(withPendingColumns(table, table.name, pending, (column) => typeOf({ ...column, nullable: true })));
  }
  if (table.publication === "by key") return from(where.length === 0 ? table.name : candidateRows(table, query));
  if (limit === undefined) return from(table.name);
  const backing = backingNameOf(table);
  const condition = whereSql(DIALECT, table, backing, where) || "true";
  // Run keys sort in the same order as the table's rows.
  const direction = last ? "DESC" : "";
  const runs = `SELECT DISTINCT run FROM ${backing} WHERE ${condition} ORDER BY run ${direction} LIMIT ${limit}`;
  return from(`(SELECT * EXCEPT run FROM ${backing} FINAL WHERE run IN (${runs}))`);
}
