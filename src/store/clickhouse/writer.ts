/** Reads and writes declared tables in ClickHouse. */
import { type Column, type Row, type RowOf, type Table, typedRows, type Value } from "../declaration.ts";
import type { TableRows, Writer } from "../view.ts";
import { type Condition, type Dialect, type Query, selectSql, whereSql } from "../query.ts";
import { type ClickHouse, literal, newToken } from "./client.ts";
import { backingNameOf } from "./ddl.ts";

/** A version that is further ahead than this came from a clock that ran fast, and not from a rival writer. */
const VERSION_SKEW_MS = 60_000;
/** Their list must fit the server's default `max_query_size` of 256 KiB. */
const ROWS_PER_MUTATION = 5000;

function valueSql({ type }: Column, value: Value): string {
  if (typeof value !== "string") return String(value);
  return type === "time" ? `parseDateTime64BestEffort(${literal(value)}, 3)` : literal(value);
}

const DIALECT: Dialect = {
  value: valueSql,
  isIn: (name, column, values) => `${name} IN [${values.map((value) => valueSql(column, value)).join(",")}]`,
  firstOfEach({ key, columns }, from, values, condition) {
    const [first] = key as [string], listed = DIALECT.isIn(first, columns[first]!, values);
    // A plain limit lets the server stop reading.
    const limit = values.length === 1 ? "1" : `1 BY ${first}`;
    return `SELECT * FROM ${from} WHERE ${listed} AND ${condition} ORDER BY ${key.join(", ")} LIMIT ${limit}`;
  },
  jsonText: (name, field) => `JSONExtractString(${name}, ${literal(field)})`,
  bytewise: "",
};

/**
 * A view with FINAL reads every column of every row before it filters. So for a large table the keys are found first, from
 * just the columns that are asked about.
 */
function selectOf(table: Table, query: Query): string {
  const { where = [], last, limit } = query, backing = backingNameOf(table);
  if (table.indexes === undefined) return selectSql(DIALECT, table, table.name, query);
  const condition = whereSql(DIALECT, table, backing, where) || "true";
  if (table.publication === "by key") {
    const key = table.order!.join(", ");
    const found = (): string => `(${key}) IN (SELECT ${key} FROM ${backing} WHERE ${condition})`;
    return selectSql(DIALECT, table, table.name, where.length === 0 ? query : { ...query, where: [found, ...where] });
  }
  if (limit === undefined) return selectSql(DIALECT, table, table.name, query);
  // Runs' keys sort as the table's rows do.
  const runs = `SELECT DISTINCT run FROM ${backing} WHERE ${condition} ORDER BY run ${
    last ? "DESC" : ""
  } LIMIT ${limit}`;
  return selectSql(DIALECT, table, `(SELECT * EXCEPT run FROM ${backing} FINAL WHERE run IN (${runs}))`, query);
}

export class ClickHouseWriter implements Writer {
  readonly #client: ClickHouse;
  readonly #absent: readonly Table[];

  /** The `absent` tables read as empty. */
  constructor(client: ClickHouse, absent: readonly Table[] = []) {
    this.#client = client;
    this.#absent = absent;
  }

  async select<Declared extends Table>(table: Declared, query: Query = {}): Promise<RowOf<Declared>[]> {
    if (this.#absent.includes(table)) return [];
    return typedRows(
      table,
      await this.#client.query(selectOf(table, query)),
      query.columns,
    ) as RowOf<Declared>[];
  }

  async *pages<Declared extends Table>(table: Declared, query: Query = {}): AsyncIterable<RowOf<Declared>[]> {
    if (this.#absent.includes(table)) return;
    for await (const page of this.#client.pages(selectSql(DIALECT, table, table.name, query))) {
      yield typedRows(table, page, query.columns) as RowOf<Declared>[];
    }
  }

  async canRead({ name }: Table): Promise<boolean> {
    return (await this.#client.engines())?.has(name) ?? false;
  }

  async hiddenColumns(table: Table): Promise<Row | undefined> {
    if (this.#absent.includes(table)) return undefined;
    return (await this.#client.query(`SELECT * FROM ${backingNameOf(table)} ORDER BY run DESC LIMIT 1`))[0];
  }

  /** ClickHouse has no unique keys, so it cannot skip a row whose key is taken. */
  insert(table: Table, rows: readonly object[]): Promise<void> {
    return table.publication === "by key" ? this.upsert(table, rows) : this.#client.insert(table.name, rows, newToken);
  }

  async upsert(table: Table, rows: readonly object[]): Promise<void> {
    const [backing, { version }] = [backingNameOf(table), table];
    if (rows.length === 0) return;
    if (version === undefined) {
      // The sequence is counted, not timed, because the writers' clocks may differ.
      const [found] = await this.#client.query(`SELECT max(sequence) AS last FROM ${backing}`);
      const sequence = Number(found!.last) + 1;
      return await this.#client.insert(backing, rows.map((row) => ({ ...row, sequence })), newToken);
    }
    for (const row of rows as readonly Row[]) {
      // The highest version wins, so one from the future would otherwise hide every later row.
      const limit = new Date(Date.parse(row[version] as string) + VERSION_SKEW_MS).toISOString();
      await this.delete(table, [...table.key.map((name): Condition => [name, "=", row[name]!]), [version, ">", limit]]);
    }
    await this.#client.insert(backing, rows, newToken);
  }

  /** A mutation is slow, so none is started unless there are such rows. */
  async delete(table: Table, where: readonly Condition[]): Promise<void> {
    const backing = backingNameOf(table);
    const condition = whereSql(DIALECT, table, backing, where) || "true";
    if ((await this.#client.query(`SELECT 1 FROM ${backing} WHERE ${condition} LIMIT 1`)).length === 0) return;
    const remove = (rows: string): Promise<void> =>
      this.#client.command(`ALTER TABLE ${backing} DELETE WHERE ${rows}`, { mutations_sync: 2 });
    const byKeyAlone = where.every((each) => Array.isArray(each) && table.key.includes(each[0]));
    if (table.publication === "by key" && table.version === undefined && !byKeyAlone) {
      // The rows that these replaced may not be merged away yet, and would show again. So they go first.
      const key = table.key.join(", "), affected = `(${key}) IN (SELECT ${key} FROM ${backing} WHERE ${condition})`;
      const newest = `SELECT ${key}, max(sequence) FROM ${backing} WHERE ${affected} GROUP BY ${key}`;
      // A replicated table refuses a subquery in a mutation, so the rows are listed.
      const id = `hex(sipHash128(${key}, sequence))`;
      const replaced = await this.#client.query<{ id: string }>(
        `SELECT ${id} AS id FROM ${backing}
         WHERE ${affected} AND (${key}, sequence) NOT IN (${newest}) AND NOT ifNull(${condition}, false)`,
      );
      for (let start = 0; start < replaced.length; start += ROWS_PER_MUTATION) {
        await remove(`${id} IN [${replaced.slice(start, start + ROWS_PER_MUTATION).map((row) => literal(row.id))}]`);
      }
    }
    await remove(condition);
  }

  async publishRun(givenKey: string | undefined, tables: readonly TableRows[]): Promise<void> {
    const commits = backingNameOf(tables.at(-1)![0]);
    const key = givenKey ?? await this.#nextRunKey(commits);
    await this.amendRun(key, tables);
    // The run before this one is kept too: a query that began before the commit may be about to read it.
    const [previous] = await this.#client.query<{ run: string }>(
      `SELECT run FROM ${commits} WHERE run < ${literal(key)} ORDER BY run DESC LIMIT 1`,
    );
    for (
      const [table] of previous === undefined ? [] : tables.filter(([{ publication }]) => publication === "replaced")
    ) {
      await this.#client.dropPartitions(backingNameOf(table), `max(run) < ${literal(previous!.run)}`);
    }
  }

  async amendRun(key: string, tables: readonly TableRows[]): Promise<void> {
    for (const [table, rows] of tables) {
      await this.#client.insert(backingNameOf(table), rows.map((row) => ({ run: key, ...row })), newToken);
    }
  }

  async #nextRunKey(commits: string): Promise<string> {
    const [last] = await this.#client.query<{ last: string }>(`SELECT max(run) AS last FROM ${commits}`);
    return `${String(parseInt(last!.last || "0") + 1).padStart(10, "0")} ${crypto.randomUUID()}`;
  }
}
