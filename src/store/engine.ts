/** Declares the operations that SQLite, PostgreSQL and ClickHouse each offer on any declared table. */
import { BitcensusError } from "../base/errors.ts";
import type { BlockEngine, BlockReader, BlockTables, IndexWriterIdentity } from "./block_engine.ts";
import type { Table } from "./declaration.ts";
import type { StoreTarget } from "./target.ts";
import type { View, Writer } from "./view.ts";

/** A server cancels an operator-supplied query after this long. */
export const USER_QUERY_SECONDS_MAX = 600;

/** Gives access to one store. An engine that is opened for one network refuses a store that holds another's results. */
export interface Engine extends AsyncDisposable {
  readonly name: StoreTarget["engine"];
  readonly description: string;
  /**
   * Checks the tables' shapes and the user's privileges, then creates and migrates. A refused store is left unchanged.
   */
  prepare(tables: readonly Table[]): Promise<void>;
  /** Throws what `prepare` would, but changes nothing. Returns false if any of the tables does not exist yet. */
  inspect(tables: readonly Table[]): Promise<boolean>;
  /** `work` reads `tables` as of one moment. For `by block` tables, use `readBlocks`. */
  read<T>(tables: readonly Table[], work: (view: View) => Promise<T>): Promise<T>;
  /** Reads prepared tables with no snapshot across queries, which saves the checks and round trips of `read`. */
  readonly latest: View;
  /** Writers that name the same `lock` take turns, even across machines, if the engine has locks. */
  write<T>(lock: string | undefined, work: (writer: Writer) => Promise<T>): Promise<T>;
  /** Reads an entry of `bitcensus_meta`. Returns undefined if it is absent, or this user may not read that table. */
  meta(name: string): Promise<string | undefined>;
  /**
   * Yields the distinct values of one column of an operator-supplied query. The database keeps the query from writing.
   */
  distinctValues(sql: string, column: string, signal: AbortSignal): AsyncIterable<string[]>;
  /** Opens the `by block` tables. Without a `writer`, they may only be audited. */
  openBlocks(tables: BlockTables, writer: IndexWriterIdentity | undefined): Promise<BlockEngine>;
  readBlocks(tables: readonly Table[]): BlockReader;
}

/** An operator-supplied query is not a single read-only SELECT. */
export class RefusedQueryError extends BitcensusError {}

/**
 * Wraps an operator's query in SELECT DISTINCT. The line breaks keep a trailing comment from swallowing the bracket.
 */
export function distinctValuesSql(userSql: string, valueAsText: string): string {
  const query = userSql.trimEnd().replace(/;$/, "");
  return `SELECT DISTINCT ${valueAsText} AS found FROM (\n${query}\n) AS source`;
}

export function nonEmptyValues(page: readonly { found: string | null }[]): string[] {
  return page.flatMap(({ found }) => found || []);
}
