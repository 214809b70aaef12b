/**
 * The part of ClickHouse's HTTP interface that its client uses, served by chdb. It prints a line when ready, and exits
 * when its stdin closes.
 */
import { rmSync } from "node:fs";
import { createRequire } from "node:module";

interface Session extends Disposable {
  queryAsync(sql: string, options?: { format: string }): Promise<{ bytes(): Uint8Array<ArrayBuffer> }>;
}

const [packages, folder, port, fsync] = Deno.args as [string, string, string, string];
const chdb: { Session: new (path: string, options: object) => Session } = createRequire(`${packages}/`)("chdb");
/** The server's HTTP handler reads these itself. */
const NOT_SETTINGS = ["database", "query", "query_id", "wait_end_of_query"];

/** Clusters of one and two shards. Every shard is this engine, so there is no other server to send statements to. */
const shards = (count: number): string =>
  "<shard><replica><host>localhost</host><port>9000</port></replica></shard>".repeat(count);
Deno.writeTextFileSync(
  `${folder}/config.xml`,
  `<clickhouse><tcp_port>9000</tcp_port><macros><cluster>two</cluster></macros>
   <remote_servers><one>${shards(1)}</one><two>${shards(2)}</two></remote_servers></clickhouse>`,
);
const openSession = (): Session => new chdb.Session(folder, { connectionArgs: [`--config-file=${folder}/config.xml`] });

/** The embedded engine takes only text, so an insert's binary rows reach it by way of a file. */
async function statementOf(request: Request, inUrl: string | null, file: string): Promise<string> {
  if (inUrl === null) {
    const sql = (await request.text()).replace(" ON CLUSTER '{cluster}'", "");
    return fsync === "true" || !sql.startsWith("CREATE") ? sql : sql.replace(/(fsync_\w+) = 1/g, "$1 = 0");
  }
  await Deno.writeFile(file, await request.bytes());
  const compression = request.headers.get("content-encoding") ?? "none";
  return inUrl.replace(/FORMAT \w+$/, `FROM INFILE '${file}' COMPRESSION '${compression}' $&`);
}

async function answer(request: Request): Promise<Response> {
  const { searchParams } = new URL(request.url);
  const settings = [...searchParams].filter(([name]) => !NOT_SETTINGS.includes(name))
    .map(([name, value]) => `${name} = '${value.replace(/[\\']/g, "\\$&")}'`);
  // A session for each request, because readonly cannot be undone.
  using session = openSession();
  const upload = `${folder}/upload-${crypto.randomUUID()}`;
  try {
    const sql = await statementOf(request, searchParams.get("query"), upload);
    await session.queryAsync(`USE \`${searchParams.get("database") ?? "default"}\``);
    if (settings.length > 0) await session.queryAsync(`SET ${settings.join(", ")}`);
    return new Response((await session.queryAsync(sql, { format: "JSONEachRow" })).bytes());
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
