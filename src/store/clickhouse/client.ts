import {
  type ClickHouseClient,
  ClickHouseError,
  ClickHouseLogLevel,
  createClient,
  parseError,
} from "@clickhouse/client-web";
import { Buffer } from "node:buffer";
import { promisify } from "node:util";
import { zstdCompress } from "node:zlib";
import { NEVER, withTimeout } from "../../base/abort.ts";
import { BitcensusError, messageOf, StoreUnavailableError } from "../../base/errors.ts";
import { sendOnceClient } from "../../base/http_client.ts";
import { printable } from "../../base/text.ts";
import { type Row, withBigIntsAsText } from "../declaration.ts";
import type { FoundColumn } from "../shape.ts";
import { clickHouseOrigin, type ClickHouseTarget, describeTarget, readRootCertificate } from "../target.ts";
import { Watchdog } from "../watchdog.ts";
import { ZSTD_FAST_OPTIONS } from "./native.ts";
import { alterTargetOf } from "./shards.ts";

const REQUEST_TIMEOUT_MS = 3_600_000;
const PROBE_TIMEOUT_MS = 10_000;
const ROWS_PER_INSERT = 100_000;

export type Settings = Readonly<Record<string, string | number>>;

const READ_SETTINGS: Settings = {
  output_format_json_quote_64bit_integers: 1,
  date_time_output_format: "iso",
  select_sequential_consistency: 1,
  // A shard that is down must be an error, whatever the user's profile says.
  skip_unavailable_shards: 0,
  optimize_skip_unused_shards: 1,
  // A condition on the key is then tested before the rows' other columns are read and merged.
  optimize_move_to_prewhere_if_final: 1,
  // A block's addresses are listed in the query.
  max_query_size: 64e6,
};
const WRITE_SETTINGS: Settings = {
  // The server replies only once the statement has finished, so that a failure gets an error status.
  wait_end_of_query: 1,
  // On a cluster, a DDL statement replies with a row for each host.
  default_format: "JSONEachRow",
  async_insert: 0,
  date_time_input_format: "best_effort",
  input_format_skip_unknown_fields: 0,
  // Sequential reads of replicated tables depend on these two settings. Other tables ignore them.
  insert_quorum: "auto",
  insert_quorum_parallel: 0,
  // A Distributed table would otherwise reply before its shards have the rows.
  insert_distributed_sync: 1,
  skip_unavailable_shards: 0,
};

/**
 * A replicated table drops an insert that it has seen before, unless the token is new. So rows that may have been
 * deleted and are inserted again need one. The index's other rows do not, because each holds its build and sequence.
 */
export const newDeduplicationToken = (): Settings => ({ insert_deduplication_token: crypto.randomUUID() });

export const ACCESS_DENIED = "497";
const DDL_PRIVILEGES = "CREATE TABLE, CREATE VIEW, ALTER ADD COLUMN, ALTER INDEX, DROP VIEW, DROP TABLE";
const UNKNOWN_DATABASE = "81";
/**
 * Matches too many queries or parts, a lost socket, shard or Keeper, a read-only replica, no quorum, and an unknown
 * outcome.
 */
const TEMPORARY_CODES = /^(202|252|209|210|242|279|285|286|289|319|999)$/;
const REMEDIES: Readonly<Record<string, string>> = {
  516: "Check the user and password",
  194: "Check the user and password",
  164: "The user's profile must not be readonly = 1",
  243: "Free disk space on the server, then run the same command",
  [ACCESS_DENIED]: "Grant the right, or have the owner apply the files in schema/clickhouse",
};

/** Quotes text as a SQL string literal. */
export function literal(text: string): string {
  return `'${text.replace(/[\\']/g, "\\$&")}'`;
}

function identifier(name: string): string {
  return `\`${name.replace(/[\\`]/g, "\\$&")}\``;
}

/** Compresses text for `upload`, off this thread. Several results may be concatenated and sent as one. */
export async function compressed(text: string): Promise<Uint8Array<ArrayBuffer>> {
  return new Uint8Array(await promisify(zstdCompress)(Buffer.from(text), ZSTD_FAST_OPTIONS));
}

/** Returns the server's own code for a failure, such as `241`. */
export function serverCodeOf(error: unknown): string | undefined {
  const cause = (error as Error | null)?.cause;
  return cause instanceof ClickHouseError ? cause.code : undefined;
}

/**
 * Yields the rows of a JSONEachRow reply. A failure after the status line arrives at the end of the body: as a last
 * row, `{"exception": "…"}`, in versions 23.9 to 25.10, and as plain text in other versions.
 */
async function* parseReplyRows<Result>(body: ReadableStream): AsyncGenerator<Result[]> {
  let rest = "";
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
    rest += chunk;
    // A row may be megabytes long, and must not be searched again for each chunk.
    if (!chunk.includes("\n")) continue;
    const lines = rest.split("\n");
    const failureAt = lines.findIndex((line) => !line.startsWith("{") || /^\{\s*"exception"\s*:/.test(line));
    // With no failure the index is -1, which holds back only the unfinished last line.
    rest = lines.splice(failureAt).join("\n");
    if (lines.length > 0) yield lines.map((line) => JSON.parse(line));
  }
  if (rest.trim() === "") return;
  throw parseError(/Code: \d+\..*/s.exec(rest)?.[0] ?? "its reply ends in the middle of a row");
}

/** Talks to one database of a ClickHouse server over HTTP. 64-bit integers come back as text. */
export class ClickHouse implements AsyncDisposable {
  readonly description: string;
  readonly #target: ClickHouseTarget;
  readonly #http: { readonly reading: Deno.HttpClient; readonly writing: Deno.HttpClient };
  readonly #reader: ClickHouseClient;
  readonly #writer: ClickHouseClient;
  /** Aborts the requests under way when the server has vanished. */
  #vanished = new AbortController();
  readonly #watchdog = new Watchdog(() => this.#ping(), () => {
    this.#vanished.abort(new Error("the server has stopped answering"));
    this.#vanished = new AbortController();
  });

  constructor(target: ClickHouseTarget) {
    this.description = describeTarget(target);
    this.#target = target;
    const { sslRootCert } = target;
    const tlsOptions = sslRootCert === undefined ? {} : { caCerts: [readRootCertificate(sslRootCert)] };
    this.#http = { reading: Deno.createHttpClient(tlsOptions), writing: sendOnceClient(tlsOptions) };
    this.#reader = this.#connect(target.database, this.#http.reading);
    this.#writer = this.#connect(target.database, this.#http.writing);
  }

  pages<Result = Row>(sql: string, settings: Settings = {}, signal?: AbortSignal): AsyncIterable<Result[]> {
    return this.#request(this.#reader, `${sql} \nFORMAT JSONEachRow`, { ...READ_SETTINGS, ...settings }, signal);
  }

  async query<Result = Row>(sql: string): Promise<Result[]> {
    return (await Array.fromAsync(this.pages<Result>(sql, { wait_end_of_query: 1 }))).flat();
  }

  async command(sql: string, settings: Settings = {}, client: ClickHouseClient = this.#writer): Promise<void> {
    await Array.fromAsync(this.#request(client, sql, { ...WRITE_SETTINGS, ...settings }));
  }

  /** Splits many rows over several statements, and calls `settings` for each statement. */
  async insert(table: string, rows: readonly object[], settings?: () => Settings): Promise<void> {
    for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
      const lines = rows.slice(start, start + ROWS_PER_INSERT)
        .map((row) => JSON.stringify(withBigIntsAsText(row)));
      await this.command(`INSERT INTO ${table} FORMAT JSONEachRow\n${lines.join("\n")}`, settings?.());
    }
  }

  /** Runs an `INSERT … FORMAT` on rows that are compressed with Zstandard. */
  upload(sql: string, body: Uint8Array<ArrayBuffer>, settings: Settings = {}): Promise<void> {
    // The client sends only text, so the statement is moved from its request's body into the URL.
    const client = this.#connect(this.#target.database, this.#http.writing, (url, request) => {
      const headers = new Headers((request as RequestInit).headers);
      headers.set("content-encoding", "zstd");
      return fetch(`${url}&query=${encodeURIComponent(sql)}`, { ...request, headers, body });
    });
    return this.command(sql, settings, client);
  }

  /** Drops each partition whose rows, taken together, meet `condition`. */
  async dropPartitions(table: string, condition: string): Promise<void> {
    const found = await this.query<{ id: string }>(
      `SELECT _partition_id AS id FROM ${table} GROUP BY id HAVING ${condition}`,
    );
    for (const { id } of found) {
      await this.command(`ALTER TABLE ${alterTargetOf(await this.engines(), table)} DROP PARTITION ID ${literal(id)}`, {
        max_partition_size_to_drop: 0,
      });
    }
  }

  /**
   * Maps each table and view that this user can see to its engine. Returns undefined if the database does not exist.
   */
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

  /** Returns the table's columns, with each type cut to its first word. */
  columns(table: string): Promise<FoundColumn[]> {
    return this.query<FoundColumn>(
      `SELECT name, extract(type, '^\\\\w+') AS type, false AS required FROM system.columns
       WHERE database = currentDatabase() AND table = ${literal(table)} ORDER BY position`,
    );
  }

  /** Returns the CREATE statement of a table or view, or an empty string if there is none. */
  async definitionOf(table: string): Promise<string> {
    const [row] = await this.query<{ create_table_query: string }>(
      `SELECT create_table_query FROM system.tables WHERE database = currentDatabase() AND name = ${literal(table)}`,
    );
    return row?.create_table_query ?? "";
  }

  /** Runs a statement that creates or alters a table or a view. */
  async define(sql: string): Promise<void> {
    await this.command(sql).catch((error) => {
      if (serverCodeOf(error) !== ACCESS_DENIED) throw error;
      const { database, user } = this.#target;
      const grant = `GRANT ${DDL_PRIVILEGES} ON ${identifier(database)}.* TO ${identifier(user)}`;
      throw new BitcensusError(
        `Cannot publish to ${this.description}: this user may not create or upgrade its tables. As an administrator, ` +
          `apply the files in schema/clickhouse, or run: ${grant}`,
        { cause: error.cause },
      );
    });
  }

  createDatabase(): Promise<void> {
    const name = identifier(this.#target.database);
    return this.command(`CREATE DATABASE IF NOT EXISTS ${name}`, {}, this.#connect("system", this.#http.writing));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return Promise.try(() => Object.values(this.#http).forEach((client) => client.close()));
  }

  async *#request<Result>(
    client: ClickHouseClient,
    query: string,
    settings: Settings,
    signal = NEVER,
  ): AsyncGenerator<Result[]> {
    // The library overwrites the `onabort` of the signal that it is given, so it gets a separate signal.
    const abort_signal = AbortSignal.any([signal, this.#vanished.signal]);
    let pages: AsyncGenerator<Result[]> | undefined;
    try {
      signal.throwIfAborted();
      const { stream } = await this.#watchdog.watch(
        client.exec({ query, clickhouse_settings: settings, abort_signal }),
      );
      pages = parseReplyRows<Result>(stream);
      while (true) {
        const next = await this.#watchdog.watch(pages.next());
        if (next.done) break;
        yield next.value;
      }
    } catch (error) {
      signal.throwIfAborted();
      throw this.#explainError(abort_signal.reason ?? error);
    } finally {
      await pages?.return(undefined);
    }
  }

  /** Any reply, even a refusal, shows that the server is still there. */
  #ping(): Promise<boolean> {
    return withTimeout(PROBE_TIMEOUT_MS, NEVER, async (signal) => {
      const response = await fetch(`${clickHouseOrigin(this.#target)}/ping`, { signal, client: this.#http.writing });
      await response.bytes();
      return true;
    });
  }

  #connect(
    database: string,
    client: Deno.HttpClient,
    send: typeof fetch = fetch,
  ): ClickHouseClient {
    // The library passes the credentials to btoa, which takes one byte per character.
    const asBytes = (text: string): string => Buffer.from(text).toString("latin1");
    return createClient({
      url: clickHouseOrigin(this.#target),
      database,
      username: asBytes(this.#target.user),
      password: asBytes(this.#target.password ?? ""),
      application: "bitcensus",
      request_timeout: REQUEST_TIMEOUT_MS,
      log: { level: ClickHouseLogLevel.OFF },
      fetch: (url, request) => send(url, { ...request, client }),
    });
  }

  #explainError(cause: unknown): BitcensusError {
    const isServerError = cause instanceof ClickHouseError;
    const detail = isServerError
      ? `${cause.type}, code ${cause.code}`
      : messageOf((cause as Error).cause ?? "no reply");
    const remedy = isServerError
      ? REMEDIES[cause.code]
      : "Check that this is the server's HTTP port, and whether it speaks TLS";
    // A failed fetch quotes its whole URL, so the query string is removed.
    const text = `${messageOf(cause).trim().slice(0, 600)} (${detail})`.replace(/\/\?\S+?(?=\)|\s|$)/g, "");
    const ErrorClass = isServerError && !TEMPORARY_CODES.test(cause.code) ? BitcensusError : StoreUnavailableError;
    return new ErrorClass(
      `Cannot use ${this.description}: ${printable(text)}${remedy === undefined ? "" : `. ${remedy}`}`,
      { cause },
    );
  }
}
