/** The operations that SQLite, PostgreSQL and ClickHouse each offer, on any declared table. */
import { BitcensusError } from "../base/errors.ts";
import type { BlockEngine, BlockReader, BlockTables, BlockWriter } from "./block_engine.ts";
import type { Table } from "./declaration.ts";
import type { StoreTarget } from "./target.ts";
import type { View, Writer } from "./view.ts";

/** How long someone else's query may run on a server. */
export const USER_QUERY_SECONDS_MAX = 600;

/** One store. If it is opened for a network, it refuses a store that holds another's results. */
export interface Engine extends AsyncDisposable {
  readonly name: StoreTarget["engine"];
  readonly description: string;
  /** Checks shapes and rights, then creates and migrates. A store that it refuses is left as it was. */
  prepare(tables: readonly Table[]): Promise<void>;
  /** Throws what `prepare` would, and changes nothing. False if some of the tables have yet to be created. */
  inspect(tables: readonly Table[]): Promise<boolean>;
  /** `work` reads `tables` as of one moment. For `by block` tables, use `readBlocks`. */
  read<T>(tables: readonly Table[], work: (view: View) => Promise<T>): Promise<T>;
  /** For prepared tables. Each query is its own moment, which saves the checks and round trips of `read`. */
  readonly latest: View;
  /** Writers that name the same `lock` take turns, from whichever box they run, where the engine has locks. */
  write<T>(lock: string | undefined, work: (writer: Writer) => Promise<T>): Promise<T>;
  /** Undefined if there is no such entry in `bitcensus_meta`, or this user may not read that table. */
  meta(name: string): Promise<string | undefined>;
  /** The distinct values of one column of someone else's query. The engine itself keeps the query from writing. */
  distinctValues(sql: string, column: string, signal: AbortSignal): AsyncIterable<string[]>;
  /** With no `writer`, they are opened only to be audited. */
  openBlocks(tables: BlockTables, writer: BlockWriter | undefined): Promise<BlockEngine>;
  readBlocks(tables: readonly Table[]): BlockReader;
}

/** Someone else's query is not one SELECT that only reads. */
export class RefusedQueryError extends BitcensusError {}

/** The line breaks keep a trailing comment from swallowing the bracket. */
export function distinctSql(userSql: string, valueAsText: string): string {
  const query = userSql.trimEnd();
  return `SELECT DISTINCT ${valueAsText} AS found FROM (\n${
    query.endsWith(";") ? query.slice(0, -1) : query
  }\n) AS source`;
}

export function foundTexts(page: readonly { found: string | null }[]): string[] {
  return page.flatMap(({ found }) => found || []);
}
