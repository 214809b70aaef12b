/** Reads and writes declared tables through one SQL session. */
import {
  type Column,
  type Row,
  type RowOf,
  type Table,
  toJsonValue,
  type Value,
  withPendingColumns,
} from "../declaration.ts";
import type { MissingSchema } from "../shape.ts";
import type { TableChanges, TableRows, Writer } from "../view.ts";
import { type Condition, type Dialect, type Query, selectSql, typedResult, whereSql } from "../query.ts";
import type { Conflict, SqlEngineName, SqlSession } from "./database.ts";
import { SQL_TYPES } from "./ddl.ts";
import { findReadableTables } from "./find_tables.ts";

/** The dialect appends each value to `parameters`. A list becomes one JSON parameter, so its length has no limit. */
function dialectOf(engine: SqlEngineName, parameters: Value[]): Dialect {
  const parameter = (value: Value): string => `$${parameters.push(value)}`;
  const listSql = ({ type }: Column, values: readonly Value[]): string => {
    const list = parameter(JSON.stringify(values.map(toJsonValue)));
    if (engine === "sqlite") return `SELECT value FROM json_each(${list})`;
    // As a join, each value is looked up in its own partition. `= ANY` would look for every value in every one.
    // The values are sorted, so that neighbours find their index pages still in the cache.
    return `SELECT DISTINCT json_array_elements_text(${list}::json)::${SQL_TYPES[type].postgres} AS value ORDER BY 1`;
  };
  return {
    value: (_column, value) => parameter(value),
    isIn: (name, column, values) => `${name} IN (${listSql(column, values)})`,
    firstOfEach({ key: [first, second], columns }, from, values, condition) {
      const wanted = `(${listSql(columns[first!]!, values)}) AS wanted`;
      const rest = `FROM ${from} WHERE ${first} = wanted.value AND ${condition} ORDER BY ${second} LIMIT 1`;
      if (engine === "postgres") return `SELECT found.* FROM ${wanted}, LATERAL (SELECT * ${rest}) AS found`;
      return `SELECT found.* FROM ${wanted} CROSS JOIN ${from} AS found
        ON found.${first} = wanted.value AND found.${second} = (SELECT ${second} ${rest})`;
    },
    jsonText: (name, field) => `${name} ->> '${field}'`,
    list: (names) => `string_agg(concat_ws(',', ${names.join(", ")}), ',')`,
    bytewise: engine === "postgres" ? ' COLLATE "C"' : "",
    hasIndexes: true,
  };
}

/**
 * Drops hidden columns. PostgreSQL receives rows as JSON, so a JSON column is parsed, or it would be stored as a
 * string.
 */
function storedRows(engine: SqlEngineName, table: Table, rows: readonly object[]): readonly object[] {
  const convertedColumns = Object.entries(table.columns).filter(([, { type, hidden }]) =>
    hidden || (type === "json" && engine === "postgres")
  );
  if (convertedColumns.length === 0) return rows;
  return rows.map((row) => {
    const stored: Record<string, unknown> = { ...row };
    for (const [name, { hidden }] of convertedColumns) {
      if (hidden) delete stored[name];
      else if (typeof stored[name] === "string") stored[name] = JSON.parse(stored[name]);
    }
    return stored;
  });
}

export class SqlWriter implements Writer {
  readonly #session: SqlSession;
  readonly #absent: readonly Table[];
  readonly #pending: MissingSchema["pending"] | undefined;

  constructor(session: SqlSession, missing?: MissingSchema) {
    this.#session = session;
    this.#absent = missing?.absent ?? [];
    this.#pending = missing?.pending;
  }

  async select<Declared extends Table>(table: Declared, query: Query = {}): Promise<RowOf<Declared>[]> {
    if (this.#absent.includes(table)) return [];
    const rows = await this.#session.query(...this.#selectSql(table, query));
    return typedResult(table, rows, query) as RowOf<Declared>[];
  }

  async *pages<Declared extends Table>(table: Declared, query: Query = {}): AsyncIterable<RowOf<Declared>[]> {
    if (this.#absent.includes(table)) return;
    for await (const page of this.#session.pages(...this.#selectSql(table, query))) {
      yield typedResult(table, page, query) as RowOf<Declared>[];
    }
  }

  async exists(table: Table): Promise<boolean> {
    if (this.#absent.includes(table)) return false;
    return (await findReadableTables(this.#session, [table])).absent.length === 0;
  }

  hiddenColumns(): Promise<Row | undefined> {
    return Promise.resolve(undefined);
  }

  insert(table: Table, rows: readonly object[]): Promise<void> {
    return this.#insert(table, rows, "skip");
  }

  upsert(table: Table, rows: readonly object[]): Promise<void> {
    return this.#insert(table, rows, "replace");
  }

  async delete(table: Table, where: readonly Condition[]): Promise<void> {
    const from = this.#session.table(table.name);
    const parameters: Value[] = [];
    const condition = whereSql(dialectOf(this.#session.engine, parameters), table, from, where);
    await this.#session.query(`DELETE FROM ${from}${condition && ` WHERE ${condition}`}`, parameters);
  }

  async change([table, changes]: TableChanges): Promise<void> {
    const removed = changes.filter(({ after }) => after === undefined).map(({ before }) => before as Row);
    // A DELETE lists one key column's values and fixes the rest. Listing the most varied column takes the fewest
    // statements.
    const distinctCountOf = (name: string): number => new Set(removed.map((row) => row[name])).size;
    const mostVariedFirst = table.key.toSorted((a, b) => distinctCountOf(b) - distinctCountOf(a));
    const [listedColumn, ...fixedColumns] = mostVariedFirst as [string, ...string[]];
    for (const rows of Map.groupBy(removed, (row) => fixedColumns.map((name) => row[name]).join("\n")).values()) {
      const where = fixedColumns.map((name): Condition => [name, "=", rows[0]![name]!]);
      await this.delete(table, [...where, [listedColumn, "in", rows.map((row) => row[listedColumn]!)]]);
    }
    await this.upsert(table, changes.flatMap(({ after }) => after ?? []));
  }

  undoUncommitted(): Promise<void> {
    return Promise.resolve();
  }

  async publishRun(
    _key: string | undefined,
    tables: readonly TableRows[],
    changes: readonly TableChanges[] = [],
  ): Promise<void> {
    for (const each of changes) await this.change(each);
    for (const [table, rows] of tables) {
      if (table.publication === "replaced") await this.delete(table, []);
      await this.insert(table, rows);
    }
  }

  amendRuns(table: Table, rows: readonly object[]): Promise<void> {
    return this.upsert(table, rows);
  }

  #insert(table: Table, rows: readonly object[], action: Conflict["action"]): Promise<void> {
    return this.#session.insert(table.name, storedRows(this.#session.engine, table, rows), { key: table.key, action });
  }

  #selectSql(table: Table, query: Query): [sql: string, parameters: Value[]] {
    const parameters: Value[] = [];
    const { engine } = this.#session;
    const pending = this.#pending?.get(table) ?? [];
    const from = withPendingColumns(
      table,
      this.#session.table(table.name),
      pending,
      ({ type }) => SQL_TYPES[type][engine],
    );
    return [selectSql(dialectOf(engine, parameters), table, from, query), parameters];
  }
}
