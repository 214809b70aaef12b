/** Reads and writes declared tables in ClickHouse. */
import { allOnceSettled } from "../../base/settled.ts";
import { type Row, type RowOf, type Table, type Value } from "../declaration.ts";
import type { MissingSchema } from "../shape.ts";
import type { TableChanges, TableRows, Writer } from "../view.ts";
import { type Condition, type Query, typedResult, whereSql } from "../query.ts";
import { type ClickHouse, literal, newDeduplicationToken } from "./client.ts";
import { backingNameOf, committedTimeSql } from "./ddl.ts";
import { buildSelect, DIALECT, isKeyCondition } from "./select.ts";

/** A version that is further ahead than this came from a clock that ran fast, and not from a rival writer. */
const VERSION_SKEW_MS = 60_000;
/** A mutation lists its rows, and the list must fit the server's default `max_query_size` of 256 KiB. */
const ROWS_PER_MUTATION = 5000;

export class ClickHouseWriter implements Writer {
  readonly #client: ClickHouse;
  readonly #absent: readonly Table[];
  readonly #pending: MissingSchema["pending"] | undefined;

  constructor(client: ClickHouse, missing?: MissingSchema) {
    this.#client = client;
    this.#absent = missing?.absent ?? [];
    this.#pending = missing?.pending;
  }

  async select<Declared extends Table>(table: Declared, query: Query = {}): Promise<RowOf<Declared>[]> {
    if (this.#absent.includes(table)) return [];
    const rows = await this.#client.query(buildSelect(table, query, this.#pending?.get(table)));
    return typedResult(table, rows, query) as RowOf<Declared>[];
  }

  async *pages<Declared extends Table>(table: Declared, query: Query = {}): AsyncIterable<RowOf<Declared>[]> {
    if (this.#absent.includes(table)) return;
    for await (const page of this.#client.pages(buildSelect(table, query, this.#pending?.get(table)))) {
      yield typedResult(table, page, query) as RowOf<Declared>[];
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
    return table.publication === "by key"
      ? this.upsert(table, rows)
      : this.#client.insert(table.name, rows, newDeduplicationToken);
  }

  async upsert(table: Table, rows: readonly object[]): Promise<void> {
    const backing = backingNameOf(table);
    const { version } = table;
    if (rows.length === 0) return;
    if (version === undefined) return await this.#insertNewest(table, rows);
    for (const row of rows as readonly Row[]) {
      // The highest version wins, so one from the future would otherwise hide every later row.
      const limit = new Date(Date.parse(row[version] as string) + VERSION_SKEW_MS).toISOString();
      await this.delete(table, [...table.key.map((name): Condition => [name, "=", row[name]!]), [version, ">", limit]]);
    }
    await this.#client.insert(backing, rows, newDeduplicationToken);
  }

  /** A mutation is slow, so none is started unless some row matches. */
  async delete(table: Table, where: readonly Condition[]): Promise<void> {
    const backing = backingNameOf(table);
    const condition = whereSql(DIALECT, table, backing, where) || "true";
    if ((await this.#client.query(`SELECT 1 FROM ${backing} WHERE ${condition} LIMIT 1`)).length === 0) return;
    const remove = (rows: string): Promise<void> =>
      this.#client.command(`ALTER TABLE ${backing} DELETE WHERE ${rows}`, { mutations_sync: 2 });
    const onlyKeyConditions = where.every((each) => isKeyCondition(table, each));
    if (table.publication === "by key" && table.version === undefined && !onlyKeyConditions) {
      // Older versions of these rows may not be merged away yet, and would reappear. So they are deleted first.
      const key = table.key.join(", ");
      const affected = `(${key}) IN (SELECT ${key} FROM ${backing} WHERE ${condition})`;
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
    const backing = backingNameOf(table);
    const key = table.key.join(", ");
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
    const [committing, [commitRow]] = tables.at(-1)!;
    const commits = backingNameOf(committing);
    const key = givenKey ?? await this.#nextRunKey(commits);
    const writes = [
      ...changes.map((each) => this.#change(each, (commitRow as Row)[committing.order![0]!])),
      ...tables.slice(0, -1).map(([table, rows]) => this.amendRuns(table, rows, () => key)),
    ];
    await allOnceSettled(writes);
    await this.amendRuns(committing, [commitRow!], () => key);
    // The run before this one is kept too: a query that began before the commit may be about to read it.
    const [previous] = await this.#client.query<{ run: string }>(
      `SELECT run FROM ${commits} WHERE run < ${literal(key)} ORDER BY run DESC LIMIT 1`,
    );
    if (previous === undefined) return;
    for (const [table] of tables) {
      if (table.publication !== "replaced") continue;
      await this.#client.dropPartitions(backingNameOf(table), `max(run) < ${literal(previous.run)}`);
    }
  }

  amendRuns<Amended extends object>(
    table: Table,
    rows: readonly Amended[],
    keyOf: (row: Amended) => string,
  ): Promise<void> {
    return this.#client.insert(
      backingNameOf(table),
      rows.map((row) => ({ run: keyOf(row), ...row })),
      newDeduplicationToken,
    );
  }

  async #insertNewest(table: Table, rows: readonly object[]): Promise<void> {
    if (rows.length === 0) return;
    const backing = backingNameOf(table);
    // The sequence is a counter and not a time, because the writers' clocks may differ.
    const [found] = await this.#client.query(`SELECT max(sequence) AS last FROM ${backing}`);
    const sequence = Number(found!.last) + 1;
    await this.#client.insert(backing, rows.map((row) => ({ ...row, sequence })), newDeduplicationToken);
  }

  /** The changes become visible when the run at `runTime` is committed, or at once if there is no `runTime`. */
  async #change([table, changes]: TableChanges, runTime: Value | undefined): Promise<void> {
    if (runTime !== undefined) await this.undoUncommitted(table);
    const valueColumns = Object.keys(table.columns).filter((name) => !table.key.includes(name));
    const rows = changes.map(({ before, after }) => {
      const row: Record<string, unknown> = { ...after ?? before, deleted: after === undefined };
      if (runTime === undefined) return row;
      if (before !== undefined) {
        for (const name of valueColumns) row[`was_${name}`] = (before as Row)[name];
      }
      return Object.assign(row, { run_time: runTime, was_present: before !== undefined });
    });
    await this.#insertNewest(table, rows);
  }

  async #nextRunKey(commits: string): Promise<string> {
    const [last] = await this.#client.query<{ last: string }>(`SELECT max(run) AS last FROM ${commits}`);
    return `${String(parseInt(last!.last || "0") + 1).padStart(10, "0")} ${crypto.randomUUID()}`;
  }
}
