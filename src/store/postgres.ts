import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { abortable } from "../base/abort.ts";
import { BitcensusError } from "../base/errors.ts";
import { type Client, createClient, explainPostgresError, quoteIdentifier } from "./postgres_client.ts";
import {
  type Column,
  PAGE_ROWS,
  SOURCE_SECONDS_MAX,
  type SqlDatabase,
  type SqlSession,
  type SqlValue,
  upsertClause,
} from "./sql.ts";
import { describeTarget, type PostgresTarget } from "./target.ts";

/** An arbitrary advisory lock key: `CREATE … IF NOT EXISTS` is not safe against a twin. */
const DEFINITION_LOCK = 0x62697463;

const ONE_STATEMENT = { prepare: false, simple: false };

export class PostgresSession implements SqlSession {
  protected readonly client: Client;
  protected readonly target: PostgresTarget;

  constructor(client: Client, target: PostgresTarget) {
    this.client = client;
    this.target = target;
  }

  /** Takes one statement: the simple protocol, which would run several, is never used. */
  async query<Row>(sql: string, parameters: readonly SqlValue[] = []): Promise<Row[]> {
    try {
      return [...await this.client.unsafe(sql, parameters as string[], ONE_STATEMENT)] as Row[];
    } catch (error) {
      throw explainPostgresError(this.target, error);
    }
  }

  /** The rows go as one JSON parameter, which the server casts to the table's own types. */
  async insert(table: string, rows: readonly object[], key?: string): Promise<void> {
    if (rows.length === 0) return;
    const columns = Object.keys(rows[0]!);
    const list = columns.join(", ");
    await this.query(
      `INSERT INTO ${table} (${list}) SELECT ${list} FROM json_populate_recordset(NULL::${table}, $1::json)` +
        upsertClause(columns, key),
      [JSON.stringify(rows, (_key, value) => typeof value === "bigint" ? String(value) : value)],
    );
  }

  async *pages<Row>(sql: string): AsyncIterable<Row[]> {
    await this.query(`DECLARE pages NO SCROLL CURSOR FOR ${sql}`);
    for (let page; (page = await this.query<Row>(`FETCH ${PAGE_ROWS} FROM pages`)).length > 0;) yield page;
    await this.query("CLOSE pages");
  }

  /** Feeds a `COPY … FROM STDIN`. A failure of `chunks` comes out as it is. */
  async copy(sql: string, chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<void> {
    let ownFailure: unknown;
    async function* watched(): AsyncGenerator<Uint8Array> {
      const source = (async function* () {
        yield* chunks;
      })();
      for (let next; !(next = await source.next().catch((error) => Promise.reject(ownFailure = error))).done;) {
        yield next.value;
      }
    }
    try {
      await pipeline(Readable.from(watched(), { highWaterMark: 2 }), await this.client.unsafe(sql).writable());
    } catch (error) {
      throw ownFailure ?? explainPostgresError(this.target, error);
    }
  }
}

export class PostgresDatabase extends PostgresSession implements SqlDatabase {
  readonly engine = "postgres";
  readonly description: string;

  constructor(target: PostgresTarget) {
    super(createClient(target), target);
    this.description = describeTarget(target);
  }

  transaction<T>(work: (session: PostgresSession) => Promise<T>): Promise<T> {
    return this.#begin("isolation level read committed", work);
  }

  snapshot<T>(work: (session: PostgresSession) => Promise<T>): Promise<T> {
    return this.#begin("isolation level repeatable read read only", work);
  }

  async *readOnlyPages<Row>(sql: string, signal: AbortSignal): AsyncIterable<Row[]> {
    const client = createClient(this.target, { connections: 1 });
    const session = new PostgresSession(client, this.target);
    try {
      await session.query("BEGIN READ ONLY");
      await session.query(`SET LOCAL statement_timeout = ${1000 * SOURCE_SECONDS_MAX}`);
      const pages = session.pages<Row>(sql)[Symbol.asyncIterator]();
      for (let next; !(next = await abortable(pages.next(), signal)).done;) yield next.value;
    } finally {
      await client.end({ timeout: 0 });
    }
  }

  columns(table: string): Promise<Column[]> {
    return this.query<Column>(
      `SELECT attname::text AS name,
              replace(replace(format_type(atttypid, NULL), ' with time zone', 'tz'), ' precision', '') AS type,
              attnotnull AND NOT atthasdef AND attidentity = '' AS required
       FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
      [table],
    );
  }

  define(statements: readonly string[]): Promise<void> {
    const { schema } = this.target;
    return this.transaction(async (session) => {
      await session.query(`SELECT pg_advisory_xact_lock(${DEFINITION_LOCK})`);
      // Even with IF NOT EXISTS, CREATE SCHEMA needs a right that the owner of an existing schema may lack.
      if (schema !== undefined) {
        const found = await session.query("SELECT 1 FROM pg_namespace WHERE nspname = $1", [schema]);
        if (found.length === 0) await session.query(`CREATE SCHEMA ${quoteIdentifier(schema)}`);
      }
      for (const statement of statements) await session.query(statement);
    });
  }

  async checkWritable(table: string): Promise<void> {
    const missing = await this.query<{ privilege: string }>(
      `SELECT privilege FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege
       WHERE NOT has_table_privilege($1::text, privilege)`,
      [table],
    );
    if (missing.length > 0) {
      throw new BitcensusError(
        `Cannot publish to ${this.description}: the user lacks rights on ${table}. As its owner, run: GRANT ` +
          `${missing.map((row) => row.privilege).join(", ")} ON ${table} TO ${quoteIdentifier(this.target.user)}`,
      );
    }
    // A standby, or a user made read-only, has the rights and still cannot write.
    await this.query(`DELETE FROM ${table} WHERE false`);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.client.end({ timeout: 1 });
  }

  async #begin<T>(mode: string, work: (session: PostgresSession) => Promise<T>): Promise<T> {
    let ownFailure: unknown;
    try {
      return await this.client.begin(
        mode,
        (client) =>
          work(new PostgresSession(client as unknown as Client, this.target)).catch((error) => {
            throw ownFailure = error;
          }),
      ) as T;
    } catch (error) {
      throw ownFailure ?? explainPostgresError(this.target, error);
    }
  }
}
