import { BitcensusError } from "../../base/errors.ts";
import { toJson } from "../../base/json.ts";
import type { BlockEngine, BlockReader, BlockTables, IndexWriterIdentity } from "../block_engine.ts";
import { type Table, visibleColumns } from "../declaration.ts";
import {
  distinctValuesSql,
  type Engine,
  nonEmptyValues,
  RefusedQueryError,
  USER_QUERY_SECONDS_MAX,
} from "../engine.ts";
import type { View, Writer } from "../view.ts";
import { claimNetwork, META, readMeta, refuseOtherNetwork } from "../own_tables.ts";
import { checkShape, type MissingSchema, shapeMismatchError } from "../shape.ts";
import type { ClickHouseTarget } from "../target.ts";
import { clickHouseBlocks, readCommitted } from "./blocks.ts";
import { ClickHouse } from "./client.ts";
import {
  addColumnStatements,
  type Backing,
  backingsOf,
  bloomFilterStatements,
  createTableSql,
  createViewSql,
  expectedColumns,
} from "./ddl.ts";
import { isSharded, shardNameOf } from "./shards.ts";
import { ClickHouseWriter } from "./writer.ts";

const READ_ATTEMPTS = 10;

/** `readonly` is 1, because 2 would still allow `url()`, `file()` and `remote()`. */
const USER_QUERY_SETTINGS = {
  max_threads: 2,
  max_execution_time: USER_QUERY_SECONDS_MAX,
  max_memory_usage: 2 ** 30,
  log_comment: "ip_crawler worklist",
  readonly: 1,
};

export class ClickHouseEngine implements Engine {
  readonly name = "clickhouse";
  readonly description: string;
  readonly latest: View;
  readonly #client: ClickHouse;
  readonly #networkId: string | undefined;
  readonly #migrated = new Set<Table>();

  constructor(target: ClickHouseTarget, networkId: string | undefined) {
    this.#client = new ClickHouse(target);
    this.#networkId = networkId;
    this.description = this.#client.description;
    this.latest = new ClickHouseWriter(this.#client);
  }

  async prepare(tables: readonly Table[]): Promise<void> {
    const engines = await this.#checkNetwork();
    const backings = this.#backingsOf(tables);
    const tableStatements: string[] = [];
    const viewStatements: string[] = [];
    for (const backing of backings) {
      const sharded = isSharded(engines, backing.name);
      const pending = engines?.has(backing.name) ? await this.#checkWritable(backing, sharded) : undefined;
      if (pending === undefined) tableStatements.push(createTableSql(backing));
      else tableStatements.push(...pending.flatMap((column) => addColumnStatements(backing, column, { sharded })));
      const definition = backing.bloomFilter && pending !== undefined
        ? await this.#client.definitionOf(backing.name)
        : "";
      if (!definition.includes("bloom_filter")) tableStatements.push(...bloomFilterStatements(backing));
      viewStatements.push(...await this.#viewStatements(backing, engines));
    }
    if (engines === undefined) await this.#client.createDatabase();
    for (const statement of [...tableStatements, ...viewStatements]) await this.#client.define(statement);
  }

  async inspect(tables: readonly Table[]): Promise<boolean> {
    const engines = await this.#client.engines();
    const backings = this.#backingsOf(tables);
    for (const backing of backings) {
      await this.#viewStatements(backing, engines);
      if (engines?.has(backing.name)) await this.#checkWritable(backing, isSharded(engines, backing.name));
    }
    return backings.every(({ name }) => engines?.has(name));
  }

  /** ClickHouse has no snapshots, so the work is repeated if a run was committed meanwhile. */
  async read<T>(tables: readonly Table[], work: (view: View) => Promise<T>): Promise<T> {
    const engines = await this.#checkNetwork();
    const present = tables.filter(({ name }) => engines?.has(name));
    for (const table of present) {
      if (table.publication === "insert only") await this.#checkShape(backingsOf([table])[0]!);
      else this.#refuseTableInPlaceOfView(table.name, engines);
    }
    const absent = tables.filter((table) => !present.includes(table));
    const view = new ClickHouseWriter(this.#client, { absent, pending: await this.#pendingColumns(present) });
    if (tables.length === 1) return await work(view);
    const committing = present.filter(({ committedBy }) => !committedBy);
    const readNewestCommits = async (): Promise<string> =>
      toJson(await Promise.all(committing.map((table) => view.select(table, { limit: 1, last: true }))));
    for (let attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
      const before = await readNewestCommits();
      const result = await work(view);
      if (await readNewestCommits() === before) return result;
    }
    throw new BitcensusError(`The tables in ${this.description} keep changing while they are read. Try again`);
  }

  async write<T>(_lock: string | undefined, work: (writer: Writer) => Promise<T>): Promise<T> {
    const writer = new ClickHouseWriter(this.#client);
    await claimNetwork(writer, this.description, this.#networkId);
    return await work(writer);
  }

  async meta(name: string): Promise<string | undefined> {
    return (await this.#client.engines())?.has(META.name) ? await readMeta(this.latest, name) : undefined;
  }

  async *distinctValues(sql: string, column: string, signal: AbortSignal): AsyncIterable<string[]> {
    const query = distinctValuesSql(sql, `toString(${column})`);
    // The server obeys a subquery's own `SETTINGS readonly = 0`, so its parser is first asked for any SETTINGS clause.
    const syntaxTree = this.#client.pages<{ explain: string }>(`EXPLAIN AST ${query}`, { readonly: 1 }, signal);
    for await (const nodes of syntaxTree) {
      if (nodes.some(({ explain }) => explain.trim().split(" ")[0] === "Set")) {
        throw new RefusedQueryError("It has a SETTINGS clause");
      }
    }
    for await (const page of this.#client.pages<{ found: string | null }>(query, USER_QUERY_SETTINGS, signal)) {
      yield nonEmptyValues(page);
    }
  }

  async openBlocks({ always, more }: BlockTables, writer: IndexWriterIdentity | undefined): Promise<BlockEngine> {
    await this.prepare(always);
    const blocks = await clickHouseBlocks(this.#client, [...always, ...more], { writer, networkId: this.#networkId });
    return { ...blocks, prepareExtraTables: (tables) => this.prepare(tables) };
  }

  readBlocks(tables: readonly Table[]): BlockReader {
    let present = false;
    return {
      description: this.description,
      read: async (work) => {
        present ||= (await this.#checkNetwork())?.has(tables[0]!.name) ?? false;
        return present ? await readCommitted(this.#client, work) : undefined;
      },
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#client[Symbol.asyncDispose]();
  }

  /** A job that serves every network needs no `bitcensus_meta`, so its user needs no right to it. */
  #backingsOf(tables: readonly Table[]): Backing[] {
    return backingsOf(this.#networkId === undefined ? tables : [META, ...tables]);
  }

  /** Throws if the store belongs to another network. Returns each table's engine, as `ClickHouse.engines` does. */
  async #checkNetwork(): Promise<Map<string, string> | undefined> {
    const engines = await this.#client.engines();
    if (this.#networkId !== undefined && engines?.has(META.name)) {
      refuseOtherNetwork(this.description, await readMeta(this.latest, "network"), this.#networkId);
    }
    return engines;
  }

  /** A table's view is the last thing that a migration changes, so a table whose view has every column is migrated. */
  async #pendingColumns(tables: readonly Table[]): Promise<MissingSchema["pending"]> {
    const added = (table: Table): string[] => visibleColumns(table).flatMap(([name, { since }]) => since ? name : []);
    const unchecked = tables.filter((table) => added(table).length > 0 && !this.#migrated.has(table));
    const pending = new Map<Table, string[]>();
    for (const table of unchecked) {
      const found = (await this.#client.columns(table.name)).map(({ name }) => name);
      const missing = added(table).filter((name) => !found.includes(name));
      if (missing.length === 0) this.#migrated.add(table);
      else pending.set(table, missing);
    }
    return pending;
  }

  async #checkShape(backing: Backing): Promise<string[]> {
    const found = await this.#client.columns(backing.name);
    return checkShape(this.description, { table: backing.name, expected: expectedColumns(backing), found });
  }

  /** Throws unless this user can write the table. Returns the columns that a migration has yet to add. */
  async #checkWritable(backing: Backing, sharded: boolean): Promise<string[]> {
    const { name, partition } = backing;
    const pending = await this.#checkShape(backing);
    // These statements change nothing, but fail if the user lacks the privilege.
    await this.#client.command(`INSERT INTO ${name} SELECT * FROM ${name} LIMIT 0`);
    const local = sharded ? shardNameOf(name) : name;
    if (partition) await this.#client.command(`ALTER TABLE ${local} DROP PARTITION ID '${partition.unusedId}'`);
    return pending;
  }

  #refuseTableInPlaceOfView(name: string, engines: ReadonlyMap<string, string> | undefined): void {
    if ((engines?.get(name) ?? "View") !== "View") {
      throw shapeMismatchError(this.description, name, ["it is not a view"]);
    }
  }

  async #viewStatements({ view }: Backing, engines: ReadonlyMap<string, string> | undefined): Promise<string[]> {
    if (view === undefined) return [];
    this.#refuseTableInPlaceOfView(view.name, engines);
    if (!engines?.has(view.name)) return [createViewSql(view, { replace: false })];
    if (view.reads !== undefined && !(await this.#client.definitionOf(view.name)).includes(view.reads)) {
      return [createViewSql(view, { replace: true })];
    }
    // A view keeps the columns that its table had when it was made.
    const shown = view.addedColumns.length === 0 ? [] : (await this.#client.columns(view.name)).map(({ name }) => name);
    return view.addedColumns.every((name) => shown.includes(name)) ? [] : [createViewSql(view, { replace: true })];
  }
}
