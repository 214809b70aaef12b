import { type Duplex, Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { abortable, NEVER, withTimeout } from "../../base/abort.ts";
import { BitcensusError, codeOf } from "../../base/errors.ts";
import { type Row, type Value, withBigIntsAsText } from "../declaration.ts";
import { USER_QUERY_SECONDS_MAX } from "../engine.ts";
import type { FoundColumn } from "../shape.ts";
import { type Conflict, conflictClause, PAGE_ROWS, type SqlDatabase, type SqlSession } from "../sql/database.ts";
import { describeTarget, type PostgresTarget } from "../target.ts";
import { Watchdog } from "../watchdog.ts";
import { type Client, createClient, explainPostgresError, quoteIdentifier } from "./client.ts";
import { textCopyRows } from "./copy.ts";

/** This arbitrary advisory lock serialises DDL, because concurrent `CREATE … IF NOT EXISTS` statements can fail. */
const DEFINITION_LOCK = 0x62697463;

const ONE_STATEMENT = { prepare: false, simple: false };

const PROBE_TIMEOUT_MS = 10_000;
/** These make the server free our locks if this machine or the network vanishes in the middle of a transaction. */
const SERVER_TIMEOUTS = `SELECT set_config('idle_in_transaction_session_timeout', '60s', true),
  set_config('tcp_keepalives_idle', '30', true), set_config('tcp_keepalives_interval', '10', true)`;

/** The query checks that `transaction_timeout` exists, because only PostgreSQL 17 and newer have it. */
const NO_TRANSACTION_TIMEOUT =
  "SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) IS NOT NULL";

/** All sessions of one client share these values. */
interface ClientContext {
  readonly target: PostgresTarget;
  readonly watchdog: Watchdog;
  /** This SQL comment starts each statement, so that another connection can see whether the statement is running. */
  readonly tag: string;
}

/** Asks whether the server is running a statement with this tag. One that waits on its socket has lost its client. */
async function isRunning(target: PostgresTarget, tag: string): Promise<boolean> {
  const client = createClient(target, { connections: 1 });
  const sql = `SELECT 1 FROM pg_stat_activity WHERE state = 'disabled'
    OR state = 'active' AND wait_event_type IS DISTINCT FROM 'Client' AND (starts_with(query, $1) OR query ILIKE 'commit')`;
  try {
    const rows = await withTimeout(PROBE_TIMEOUT_MS, NEVER, async () => await client.unsafe(sql, [tag], ONE_STATEMENT));
    return rows.length > 0;
  } catch (error) {
    // These codes mean that the server is up, but has no free connection or hides its activity.
    return ["53300", "42501"].includes(codeOf(error) ?? "");
  } finally {
    await client.end({ timeout: 0 });
  }
}

/** Creates a client whose calls fail if the server vanishes, instead of waiting for ever. */
function connect(target: PostgresTarget, connections?: number): [Client, ClientContext] {
  const sockets = new Set<Duplex>();
  const tag = `/* bitcensus ${crypto.randomUUID().slice(0, 8)} */ `;
  const watchdog = new Watchdog(() => isRunning(target, tag), () => {
    const error = Object.assign(new Error("the server has stopped answering"), { code: "ETIMEDOUT" });
    for (const socket of sockets) socket.destroy(error);
  });
  const onSocket = (socket: Duplex): void => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  };
  return [createClient(target, { connections, onSocket }), { target, watchdog, tag }];
}

export class PostgresSession implements SqlSession {
  readonly engine = "postgres";
  protected readonly client: Client;
  protected readonly context: ClientContext;
  protected readonly target: PostgresTarget;
  #cursorCount = 0;

  constructor(client: Client, context: ClientContext) {
    this.client = client;
    this.context = context;
    this.target = context.target;
  }

  get description(): string {
    return describeTarget(this.target);
  }

  /** Qualifies the name with its schema, because a pooler such as PgBouncer may drop a connection's `search_path`. */
  table(name: string): string {
    return this.target.schema === undefined ? name : `${quoteIdentifier(this.target.schema)}.${name}`;
  }

  /** Takes one statement: the simple protocol, which would run several, is never used. */
  async query<Result>(sql: string, parameters: readonly Value[] = []): Promise<Result[]> {
    const { watchdog, tag } = this.context;
    try {
      const rows = await watchdog.watch(this.client.unsafe(tag + sql, parameters as string[], ONE_STATEMENT));
      return [...rows] as Result[];
    } catch (error) {
      throw explainPostgresError(this.target, error);
    }
  }

  /** Sends the rows as one JSON parameter, which the server casts to the table's own types. */
  async insert(table: string, rows: readonly object[], conflict?: Conflict): Promise<void> {
    if (rows.length === 0) return;
    const columns = Object.keys(rows[0]!);
    const list = columns.join(", ");
    const name = this.table(table);
    await this.query(
      `INSERT INTO ${name} (${list}) SELECT ${list} FROM json_populate_recordset(NULL::${name}, $1::json)` +
        (conflict === undefined ? "" : conflictClause(columns, conflict)),
      [JSON.stringify(rows.map(withBigIntsAsText))],
    );
  }

  async append(table: string, rows: readonly object[]): Promise<void> {
    if (rows.length === 0) return;
    const name = this.table(table);
    // The server refuses COPY if the operator has enabled row security on the table.
    const mayCopy = (await this.query("SELECT 1 WHERE NOT row_security_active($1::text)", [name])).length > 0;
    if (!mayCopy) return await this.insert(table, rows);
    const columns = Object.keys(rows[0]!);
    await this.copy(`COPY ${name} (${columns.join(", ")}) FROM STDIN`, textCopyRows(columns, rows as Row[]));
  }

  async *pages<Result>(sql: string, parameters: readonly Value[] = []): AsyncIterable<Result[]> {
    await this.query(NO_TRANSACTION_TIMEOUT);
    // Each cursor has a name of its own, since a caller may read two tables side by side.
    const cursor = `pages_${this.#cursorCount++}`;
    await this.query(`DECLARE ${cursor} NO SCROLL CURSOR FOR ${sql}`, parameters);
    while (true) {
      const page = await this.query<Result>(`FETCH ${PAGE_ROWS} FROM ${cursor}`);
      if (page.length === 0) break;
      yield page;
    }
    await this.query(`CLOSE ${cursor}`);
  }

  columns(table: string): Promise<FoundColumn[]> {
    return this.query<FoundColumn>(
      `SELECT attname::text AS name,
              replace(format_type(atttypid, NULL), ' with time zone', 'tz') AS type,
              attnotnull AND NOT atthasdef AND attidentity = '' AS required
       FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
      [this.table(table)],
    );
  }

  async hasIndex(name: string): Promise<boolean> {
    return (await this.query("SELECT 1 WHERE to_regclass($1) IS NOT NULL", [this.table(name)])).length > 0;
  }

  async canRead(table: string): Promise<boolean> {
    const [row] = await this.query<{ allowed: boolean | null }>(
      "SELECT has_table_privilege(to_regclass($1), 'SELECT') AS allowed",
      [this.table(table)],
    );
    return row!.allowed === true;
  }

  /** Lifts the server's timeouts until the transaction ends, because limits meant for queries must not end a load. */
  async liftTimeouts(): Promise<void> {
    await this.query(NO_TRANSACTION_TIMEOUT);
    await this.query("SET LOCAL statement_timeout = 0");
  }

  /** Feeds a `COPY … FROM STDIN`. */
  async copy(sql: string, chunks: Iterable<Uint8Array>): Promise<void> {
    const { watchdog, tag } = this.context;
    try {
      const sink = await watchdog.watch(this.client.unsafe(tag + sql).writable());
      await watchdog.watch(pipeline(Readable.from(chunks), sink));
    } catch (error) {
      throw explainPostgresError(this.target, error);
    }
  }
}

export class PostgresDatabase extends PostgresSession implements SqlDatabase {
  constructor(target: PostgresTarget, connections?: number) {
    super(...connect(target, connections));
  }

  /** Opens the same database again, with a separate pool of connections. */
  withConnections(connections: number): PostgresDatabase {
    return new PostgresDatabase(this.target, connections);
  }

  transaction<T>(work: (session: PostgresSession) => Promise<T>): Promise<T> {
    return this.#begin("isolation level read committed", async (session) => {
      await session.query(SERVER_TIMEOUTS);
      return await work(session);
    });
  }

  snapshot<T>(work: (session: PostgresSession) => Promise<T>): Promise<T> {
    return this.#begin("isolation level repeatable read read only", work);
  }

  async *readOnlyPages<Result>(sql: string, signal: AbortSignal): AsyncIterable<Result[]> {
    const [client, context] = connect(this.target, 1);
    const session = new PostgresSession(client, context);
    const { schema } = this.target;
    try {
      await session.query("BEGIN READ ONLY");
      await session.query(`SET LOCAL statement_timeout = ${1000 * USER_QUERY_SECONDS_MAX}`);
      if (schema !== undefined) await session.query(`SET LOCAL search_path = ${quoteIdentifier(schema)}`);
      const pages = session.pages<Result>(sql)[Symbol.asyncIterator]();
      while (true) {
        const next = await abortable(pages.next(), signal);
        if (next.done) break;
        yield next.value;
      }
    } finally {
      await client.end({ timeout: 0 });
    }
  }

  async checkMayCreate(): Promise<void> {
    const [privilege] = await this.query<{ allowed: boolean; place: string }>(
      `SELECT coalesce(has_schema_privilege(name, 'CREATE'), has_database_privilege(current_database(), 'CREATE')) AS allowed,
              coalesce('SCHEMA ' || quote_ident(name), 'DATABASE ' || quote_ident(current_database())) AS place
       FROM (SELECT max(nspname::text) AS name FROM pg_namespace WHERE nspname = coalesce($1, current_schema())) AS found`,
      [this.target.schema ?? null],
    );
    if (privilege!.allowed) return;
    throw new BitcensusError(
      `Cannot publish to ${this.description}: it lacks tables that this user may not create. As its owner, apply the ` +
        `files in schema/postgres, or run: GRANT CREATE ON ${privilege!.place} TO ${quoteIdentifier(this.target.user)}`,
    );
  }

  async define(statements: readonly string[]): Promise<void> {
    const { schema } = this.target;
    if (statements.some((statement) => statement.startsWith("CREATE TABLE"))) await this.checkMayCreate();
    await this.transaction(async (session) => {
      await session.query(`SELECT pg_advisory_xact_lock(${DEFINITION_LOCK})`);
      // Even with IF NOT EXISTS, CREATE SCHEMA needs a right that the owner of an existing schema may lack.
      if (schema !== undefined) {
        const found = await session.query("SELECT 1 FROM pg_namespace WHERE nspname = $1", [schema]);
        if (found.length === 0) await session.query(`CREATE SCHEMA ${quoteIdentifier(schema)}`);
      }
      for (const [index, statement] of statements.entries()) {
        await session.query(statement).catch((error) => {
          if (codeOf(error.cause) !== "42501") throw error;
          const remaining = statements.slice(index).filter((each) => !each.startsWith("CREATE TABLE"));
          throw new BitcensusError(
            `Cannot publish to ${this.description}: only their owner may upgrade its tables. ` +
              `As the owner, run: ${remaining.join("; ")}`,
            { cause: error },
          );
        });
      }
    });
  }

  async checkWritable(tables: readonly string[]): Promise<void> {
    for (const name of tables) await this.#checkWritable(this.table(name));
  }

  async #checkWritable(table: string): Promise<void> {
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
    let workError: unknown;
    try {
      const { watchdog } = this.context;
      return await watchdog.watch(this.client.begin(
        mode,
        (client) =>
          watchdog.pause(work(new PostgresSession(client as unknown as Client, this.context))).catch((error) => {
            workError = error;
            throw error;
          }),
      )) as T;
    } catch (error) {
      throw workError ?? explainPostgresError(this.target, error);
    }
  }
}
