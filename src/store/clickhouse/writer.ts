/** Reads and writes declared tables in ClickHouse. */
import { allOnceSettled } from "../../base/settled.ts";
import { type Row, type RowOf, type Table, typedRows, type Value } from "../declaration.ts";
import type { Lacking } from "../shape.ts";
import type { TableChanges, TableRows, Writer } from "../view.ts";
import { type Condition, type Query, whereSql } from "../query.ts";
import { type ClickHouse, literal, newToken } from "./client.ts";
import { backingNameOf, committedTimeSql } from "./ddl.ts";
import { DIALECT, isByKeyAlone, selectOf } from "./select.ts";

/** A version that is further ahead than this came from a clock that ran fast, and not from a rival writer. */
const VERSION_SKEW_MS = 60_000;
/** Their list must fit the server's default `max_query_size` of 256 KiB. */
const ROWS_PER_MUTATION = 5000;

export class ClickHouseWriter implements Writer {
  readonly #client: ClickHouse;
  readonly #absent: readonly Table[];
  readonly #pending: Lacking["pending"] | undefined;

  constructor(client: ClickHouse, lacking?: Lacking) {
    this.#client = client;
    this.#absent = lacking?.absent ?? [];
    this.#pending = lacking?.pending;
  }

  async select<Declared extends Table>(table: Declared, query: Query = {}): Promise<RowOf<Declared>[]> {
    if (this.#absent.includes(table)) return [];
    return typedRows(
      table,
      await this.#client.query(selectOf(table, query, this.#pending?.get(table))),
      query.columns,
    ) as RowOf<Declared>[];
  }

  async *pages<Declared extends Table>(table: Declared, query: Query = {}): AsyncIterable<RowOf<Declared>[]> {
    if (this.#absent.includes(table)) return;
    for await (const page of this.#client.pages(selectOf(table, query, this.#pending?.get(table)))) {
      yield typedRows(table, page, query.columns) as RowOf<Declared>[];
    }
  }

  async exists({ name }: Table): Promise<boolean> {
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
    if (version === undefined) return await this.#insertNewest(table, rows);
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
    const byKeyAlone = where.every((each) => isByKeyAlone(table, each));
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

  change(changes: TableChanges): Promise<void> {
    return this.#change(changes, undefined);
  }

  /** The rows of a run that was never committed would otherwise show as soon as a later run is. */
  async undoUncommitted(table: Table): Promise<void> {
    const [backing, key] = [backingNameOf(table), table.key.join(", ")];
    const uncommitted = `run_time > ${committedTimeSql(table)}`;
    if ((await this.#client.query(`SELECT 1 FROM ${backing} WHERE ${uncommitted} LIMIT 1`)).length === 0) return;
    const rows = await this.#client.query(
      `SELECT * FROM ${backing} FINAL
       WHERE (${key}) IN (SELECT ${key} FROM ${backing} WHERE ${uncommitted}) AND ${uncommitted}`,
    );
    const earlier = (row: Row): Row => ({
      ...Object.fromEntries(
        Object.keys(table.columns).map((name) => [name, row[table.key.includes(name) ? name : `was_${name}`]]),
      ),
      deleted: !row.was_present,
    });
    await this.#insertNewest(table, rows.map(earlier));
  }

  async publishRun(
    givenKey: string | undefined,
    tables: readonly TableRows[],
    changes: readonly TableChanges[] = [],
  ): Promise<void> {
    const [committing, [commit]] = tables.at(-1)!;
    const commits = backingNameOf(committing);
    const key = givenKey ?? await this.#nextRunKey(commits);
    const writes = [
      ...changes.map((each) => this.#change(each, (commit as Row)[committing.order![0]!])),
      ...tables.slice(0, -1).map(([table, rows]) => this.amendRuns(table, rows, () => key)),
    ];
    await allOnceSettled(writes);
    await this.amendRuns(committing, [commit!], () => key);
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

  amendRuns<Amended extends object>(
    table: Table,
    rows: readonly Amended[],
    keyOf: (row: Amended) => string,
  ): Promise<void> {
    return this.#client.insert(backingNameOf(table), rows.map((row) => ({ run: keyOf(row), ...row })), newToken);
  }

  async #insertNewest(table: Table, rows: readonly object[]): Promise<void> {
    if (rows.length === 0) return;
    const backing = backingNameOf(table);
    // The sequence is counted, not timed, because the writers' clocks may differ.
    const [found] = await this.#client.query(`SELECT max(sequence) AS last FROM ${backing}`);
    const sequence = Number(found!.last) + 1;
    await this.#client.insert(backing, rows.map((row) => ({ ...row, sequence })), newToken);
  }

  /** With no `runTime`, the changes wait for no run. */
  async #change([table, changes]: TableChanges, runTime: Value | undefined): Promise<void> {
    if (runTime !== undefined) await this.undoUncommitted(table);
    const values = Object.keys(table.columns).filter((name) => !table.key.includes(name));
    const rows = changes.map(({ before, after }) => {
      const row: Record<string, unknown> = { ...after ?? before, deleted: after === undefined };
      if (runTime === undefined) return row;
      if (before !== undefined) { for (const name of values) row[`was_${name}`] = (before as Row)[name]; }
      return Object.assign(row, { run_time: runTime, was_present: before !== undefined });
    });
    await this.#insertNewest(table, rows);
  }

  async #nextRunKey(commits: string): Promise<string> {
    const [last] = await this.#client.query<{ last: string }>(`SELECT max(run) AS last FROM ${commits}`);
    return `${String(parseInt(last!.last || "0") + 1).padStart(10, "0")} ${crypto.randomUUID()}`;
  }
}
