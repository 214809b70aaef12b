/** As much of ClickHouse's HTTP interface as its client uses, over chdb. It says when it is ready, and ends with its input. */
import { createRequire } from "node:module";

interface Session extends Disposable {
  queryAsync(sql: string, options?: { format: string }): Promise<{ bytes(): Uint8Array<ArrayBuffer> }>;
}

const [packages, folder, port] = Deno.args as [string, string, string];
const chdb: { Session: new (path: string) => Session } = createRequire(`${packages}/`)("chdb");
/** The server's HTTP handler reads these itself. */
const NOT_SETTINGS = ["database", "query_id", "wait_end_of_query"];

async function answer(request: Request): Promise<Response> {
  const { searchParams } = new URL(request.url);
  const settings = [...searchParams].filter(([name]) => !NOT_SETTINGS.includes(name))
    .map(([name, value]) => `${name} = '${value.replace(/[\\']/g, "\\$&")}'`);
  // A session for each request, because readonly cannot be undone.
  using session = new chdb.Session(folder);
  try {
    const sql = await request.text();
    await session.queryAsync(`USE \`${searchParams.get("database") ?? "default"}\``);
    if (settings.length > 0) await session.queryAsync(`SET ${settings.join(", ")}`);
    return new Response((await session.queryAsync(sql, { format: "JSONEachRow" })).bytes());
  } catch (error) {
    return new Response((error as Error).message, { status: 500 });
  }
}

// The engine shuts down with its last session.
using _running = new chdb.Session(folder);
Deno.addSignalListener("SIGINT", () => {});
Deno.serve(
  { hostname: "127.0.0.1", port: Number(port), onListen: () => console.log("ready") },
  answer,
);
await Deno.stdin.readable.pipeTo(new WritableStream());
Deno.kill(Deno.pid, "SIGKILL");
