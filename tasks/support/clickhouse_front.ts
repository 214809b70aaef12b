/**
 * The part of ClickHouse's HTTP interface that its client uses, served by chdb. It is as strict as a replicated server.
 * It prints a line when ready, and exits when its stdin closes.
 */
import { rmSync } from "node:fs";
import { createRequire } from "node:module";

interface Session extends Disposable {
  queryAsync(
    sql: string,
    options: { format?: string; timeout?: number },
  ): Promise<{ bytes(): Uint8Array<ArrayBuffer> }>;
}

const [packages, folder, port, fsync] = Deno.args as [string, string, string, string];
const chdb: { Session: new (path: string, options: object) => Session } = createRequire(`${packages}/`)("chdb");
/** The server's HTTP handler reads these itself. */
const NOT_SETTINGS = ["database", "default_format", "query", "query_id", "wait_end_of_query"];
const TOKEN = "insert_deduplication_token";
const TIMED_OUT = "ChdbTimeoutError";
const IDLE_SESSIONS_MAX = 64;
/** Benchmarks flush to the disk, and tests do not. */
const IS_FOR_TESTS = fsync !== "true";
/** A ping is answered even if the engine is stuck, so the client alone would wait an hour for each statement. */
const TEST_MS_MAX = { insert: 45_000, other: 240_000 };
/** A test's inserts are small, and gain nothing from more threads. */
const THREADS = ["max_threads = 1", ...IS_FOR_TESTS ? ["input_format_parallel_parsing = 0"] : []];
/** Distributed DDL, and any DDL in a Replicated database, answers with a row for each host. */
const HOST_ROW = "SELECT 'localhost' AS host, 9000 AS port, 0 AS status, '' AS error, 0 AS num_hosts_remaining";
const SUBQUERY_REFUSAL = "Code: 36. DB::Exception: ALTER UPDATE/ALTER DELETE statement with subquery may be " +
  "nondeterministic, see allow_nondeterministic_mutations setting. (BAD_ARGUMENTS)";

/** Clusters of one and two shards. Every shard is this engine, so there is no other server to send statements to. */
const shards = (count: number): string =>
  "<shard><replica><host>localhost</host><port>9000</port></replica></shard>".repeat(count);
// Replicated tables drop an inserted block that they have seen before. The window makes these tables do the same.
Deno.writeTextFileSync(
  `${folder}/config.xml`,
  `<clickhouse><tcp_port>9000</tcp_port><macros><cluster>two</cluster></macros>
   <merge_tree><non_replicated_deduplication_window>100</non_replicated_deduplication_window></merge_tree>
   <remote_servers><one>${shards(1)}</one><two>${shards(2)}</two></remote_servers></clickhouse>`,
);
const openSession = (): Session => new chdb.Session(folder, { connectionArgs: [`--config-file=${folder}/config.xml`] });

/** Set once a statement has been given up. It still holds its table, so no later DROP may wait for that. */
let hasStuck = false;

function execute(session: Session, sql: string, format?: string): ReturnType<Session["queryAsync"]> {
  const timeout = IS_FOR_TESTS ? TEST_MS_MAX[sql.startsWith("INSERT") ? "insert" : "other"] : undefined;
  return session.queryAsync(hasStuck ? sql.replace(/ SYNC$/, "") : sql, { format, timeout }).catch((error) => {
    if (error.name !== TIMED_OUT) throw error;
    hasStuck = true;
    console.error(`The test ClickHouse is stuck in: ${sql.slice(0, 500)}`);
    throw error;
  });
}

/** Each keeps the statements that set it up, and serves only requests that want the same: readonly cannot be undone. */
const idleSessions: { setup: string; session: Session }[] = [];

async function withSession<T>(statements: string[], work: (session: Session) => Promise<T>): Promise<T> {
  const setup = statements.join(";"), at = idleSessions.findLastIndex((idle) => idle.setup === setup);
  const session = at < 0 ? openSession() : idleSessions.splice(at, 1)[0]!.session;
  try {
    for (const statement of at < 0 ? statements : []) await execute(session, statement);
    const result = await work(session);
    if (idleSessions.push({ setup, session }) > IDLE_SESSIONS_MAX) idleSessions.shift()!.session[Symbol.dispose]();
    return result;
  } catch (error) {
    session[Symbol.dispose]();
    throw error;
  }
}

const setSql = ([name, value]: [string, string]): string => `${name} = '${value.replace(/[\\']/g, "\\$&")}'`;

/** The embedded engine takes only text, so an insert's binary rows reach it by way of a file. */
async function statementOf(request: Request, inUrl: string | null, file: string): Promise<string> {
  if (inUrl === null) {
    const sql = (await request.text()).replace(" ON CLUSTER '{cluster}'", "");
    return !IS_FOR_TESTS || !sql.startsWith("CREATE") ? sql : sql.replace(/(fsync_\w+) = 1/g, "$1 = 0");
  }
  await Deno.writeFile(file, await request.bytes());
  const compression = request.headers.get("content-encoding") ?? "none";
  return inUrl.replace(/FORMAT \w+$/, `FROM INFILE '${file}' COMPRESSION '${compression}' $&`);
}

async function answer(request: Request): Promise<Response> {
  const { searchParams } = new URL(request.url), token = searchParams.get(TOKEN);
  const settings = [...searchParams].filter(([name]) => !NOT_SETTINGS.includes(name) && name !== TOKEN).map(setSql);
  const setup = [
    `USE \`${searchParams.get("database") ?? "default"}\``,
    `SET ${[`${TOKEN} = '${token === null ? "" : "each its own"}'`, ...THREADS, ...settings].join(", ")}`,
  ];
  const upload = `${folder}/upload-${crypto.randomUUID()}`;
  try {
    const sql = await statementOf(request, searchParams.get("query"), upload);
    if (/^ALTER TABLE \w+ (DELETE|UPDATE) .*\bSELECT\b/s.test(sql)) throw new Error(SUBQUERY_REFUSAL);
    const format = /\sFORMAT (\w+)$/.exec(sql)?.[1] ?? searchParams.get("default_format") ?? "TabSeparated";
    const reply = async (session: Session): Promise<Response> => {
      if (token !== null) await execute(session, `SET ${setSql([TOKEN, token])}`);
      const result = await execute(session, sql, format);
      const isDdl = /^\s*(CREATE|ALTER|DROP|RENAME)\b/.test(sql);
      return new Response((isDdl ? await execute(session, HOST_ROW, format) : result).bytes());
    };
    return await withSession(setup, reply).catch((error) => {
      // On a busy machine the embedded engine now and then never ends an insert. Tables drop a block that comes twice.
      if (error.name === TIMED_OUT && sql.startsWith("INSERT")) return withSession(setup, reply);
      throw error;
    });
  } catch (error) {
    return new Response((error as Error).message, { status: 500 });
  } finally {
    rmSync(upload, { force: true });
  }
}

// The engine shuts down with its last session.
using _running = openSession();
Deno.addSignalListener("SIGINT", () => {});
Deno.serve(
  { hostname: "127.0.0.1", port: Number(port), onListen: () => console.log("ready") },
  answer,
);
await Deno.stdin.readable.pipeTo(new WritableStream());
Deno.kill(Deno.pid, "SIGKILL");
