import { type ClickHouseClient, ClickHouseError, ClickHouseLogLevel, createClient } from "@clickhouse/client-web";
import { Buffer } from "node:buffer";
import { BitcensusError, messageOf, StoreUnavailableError } from "../base/errors.ts";
import { sendOnceClient } from "../base/http_client.ts";
import { printable } from "../base/text.ts";
import type { Column, SqlRow } from "./sql.ts";
import { clickHouseOrigin, type ClickHouseTarget, describeTarget, readRootCertificate } from "./target.ts";

const REQUEST_TIMEOUT_MS = 3_600_000;
const ROWS_PER_INSERT = 100_000;

export type Settings = Readonly<Record<string, string | number>>;

const READING: Settings = {
  output_format_json_quote_64bit_integers: 1,
  date_time_output_format: "iso",
  select_sequential_consistency: 1,
  // A block's addresses are listed in the query.
  max_query_size: 64e6,
};
const WRITING: Settings = {
  // Otherwise a failure can arrive after a 200, where the client does not look for it.
  wait_end_of_query: 1,
  async_insert: 0,
  date_time_input_format: "best_effort",
  input_format_skip_unknown_fields: 0,
  // On replicated tables, these are what sequential reads rest on. Other tables ignore them.
  insert_quorum: "auto",
  insert_quorum_parallel: 0,
};

export const ACCESS_DENIED = "497";
const UNKNOWN_DATABASE = "81";
/** Too many queries or parts, a lost socket, a read-only replica, no quorum, an unknown outcome, a lost Keeper. */
const PASSING = /^(202|252|209|210|242|285|286|289|319|999)$/;
const REMEDIES: Readonly<Record<string, string>> = {
  516: "Check the user and password",
  194: "Check the user and password",
  164: "The user's profile must not be readonly = 1",
  243: "Free disk space on the server, then run the same command",
  [ACCESS_DENIED]: "Grant the right, or have the owner apply the files in schema/clickhouse",
};

/** A string as SQL. */
export function literal(text: string): string {
  return `'${text.replace(/[\\']/g, "\\$&")}'`;
}

/** The server's own code for a failure, such as `241`. */
export function serverCodeOf(error: unknown): string | undefined {
  const cause = (error as Error | null)?.cause;
  return cause instanceof ClickHouseError ? cause.code : undefined;
}

/** One database of a ClickHouse server, over HTTP. 64-bit integers come back as text. */
export class ClickHouse implements AsyncDisposable {
  readonly description: string;
  readonly #target: ClickHouseTarget;
  readonly #http: { readonly reading: Deno.HttpClient; readonly writing: Deno.HttpClient };
  readonly #reader: ClickHouseClient;
  readonly #writer: ClickHouseClient;

  constructor(target: ClickHouseTarget) {
    this.description = describeTarget(target);
    this.#target = target;
    const { sslRootCert } = target;
    const trust = sslRootCert === undefined ? {} : { caCerts: [readRootCertificate(sslRootCert)] };
    this.#http = { reading: Deno.createHttpClient(trust), writing: sendOnceClient(trust) };
    this.#reader = this.#connect(target.database, this.#http.reading);
    this.#writer = this.#connect(target.database, this.#http.writing);
  }

  async *pages<Row = SqlRow>(sql: string, settings: Settings = {}, signal?: AbortSignal): AsyncIterable<Row[]> {
    try {
      signal?.throwIfAborted();
      const result = await this.#reader.query({
        query: sql,
        format: "JSONEachRow",
        clickhouse_settings: { ...READING, ...settings },
        // The client takes over the `onabort` of the signal that it is given.
        abort_signal: signal && AbortSignal.any([signal]),
      });
      for await (const rows of result.stream()) yield rows.map((row) => row.json<Row>());
    } catch (error) {
      signal?.throwIfAborted();
      throw this.#explained(error);
    }
  }

  async query<Row = SqlRow>(sql: string): Promise<Row[]> {
    return (await Array.fromAsync(this.pages<Row>(sql, { wait_end_of_query: 1 }))).flat();
  }

  async command(sql: string, settings: Settings = {}, client: ClickHouseClient = this.#writer): Promise<void> {
    try {
      await client.command({ query: sql, clickhouse_settings: { ...WRITING, ...settings } });
    } catch (error) {
      throw this.#explained(error);
    }
  }

  async insert(table: string, rows: readonly object[], settings: Settings = {}): Promise<void> {
    for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
      const lines = rows.slice(start, start + ROWS_PER_INSERT)
        .map((row) => JSON.stringify(row, (_key, value) => typeof value === "bigint" ? String(value) : value));
      await this.command(`INSERT INTO ${table} FORMAT JSONEachRow\n${lines.join("\n")}`, settings);
    }
  }

  /** Drops each partition whose rows, taken together, meet `condition`. */
  async dropPartitions(table: string, condition: string): Promise<void> {
    const found = await this.query<{ id: string }>(
      `SELECT _partition_id AS id FROM ${table} GROUP BY id HAVING ${condition}`,
    );
    for (const { id } of found) {
      await this.command(`ALTER TABLE ${table} DROP PARTITION ID ${literal(id)}`, { max_partition_size_to_drop: 0 });
    }
  }

  /** The engine of each table and view that this user can see. Undefined if there is no such database. */
  async engines(): Promise<Map<string, string> | undefined> {
    try {
      const rows = await this.query<{ name: string; engine: string }>(
        "SELECT name, engine FROM system.tables WHERE database = currentDatabase()",
      );
      return new Map(rows.map(({ name, engine }) => [name, engine]));
    } catch (error) {
      if (serverCodeOf(error) === UNKNOWN_DATABASE) return undefined;
      throw error;
    }
  }

  /** A type is its first word, as the schema files are read. */
  columns(table: string): Promise<Column[]> {
    return this.query<Column>(
      `SELECT name, extract(type, '^\\\\w+') AS type, false AS required FROM system.columns
       WHERE database = currentDatabase() AND table = ${literal(table)} ORDER BY position`,
    );
  }

  createDatabase(): Promise<void> {
    const name = this.#target.database.replace(/[\\`]/g, "\\$&");
    return this.command(`CREATE DATABASE IF NOT EXISTS \`${name}\``, {}, this.#connect("system", this.#http.writing));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return Promise.try(() => Object.values(this.#http).forEach((client) => client.close()));
  }

  #connect(database: string, client: Deno.HttpClient): ClickHouseClient {
    // The client passes these to btoa, which takes bytes and not text.
    const [username, password] = [this.#target.user, this.#target.password ?? ""]
      .map((text) => Buffer.from(text).toString("latin1"));
    return createClient({
      ...{ url: clickHouseOrigin(this.#target), database, username, password, application: "bitcensus" },
      request_timeout: REQUEST_TIMEOUT_MS,
      log: { level: ClickHouseLogLevel.OFF },
      fetch: (url, request) => fetch(url, { ...request, client }),
    });
  }

  #explained(cause: unknown): BitcensusError {
    const answered = cause instanceof ClickHouseError;
    const detail = answered ? `${cause.type}, code ${cause.code}` : messageOf((cause as Error).cause ?? "no reply");
    const remedy = answered
      ? REMEDIES[cause.code]
      : "Check that this is the server's HTTP port, and whether it speaks TLS";
    // A failed fetch quotes its whole URL.
    const said = `${messageOf(cause).trim().slice(0, 600)} (${detail})`.replace(/\/\?\S+?(?=\)|\s|$)/g, "");
    return new (answered && !PASSING.test(cause.code) ? BitcensusError : StoreUnavailableError)(
      `Cannot use ${this.description}: ${printable(said)}${remedy === undefined ? "" : `. ${remedy}`}`,
      { cause },
    );
  }
}
