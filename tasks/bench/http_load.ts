/** Clients that load a server. */
import { setTimeout as sleep } from "node:timers/promises";
import { debianProgram, run } from "../support/process.ts";

export const LOOKUPS_PER_SECOND = 2000;
const CONNECTIONS = 128;

/** Requests start on a schedule, and each is timed from when it was due: a slow reply hides no later one. */
export async function pacedLookups(
  url: URL,
  addresses: readonly string[],
  seconds: number,
  perSecond: number = LOOKUPS_PER_SECOND,
): Promise<{ p99Ms: number; wrong: number }> {
  const count = perSecond * seconds;
  const [latencies, startedMs] = [new Float64Array(count), performance.now() + 200];
  let wrong = 0;
  await Promise.all(Array.from({ length: CONNECTIONS }, async (_, first) => {
    using connection = await Deno.connect({ hostname: url.hostname, port: Number(url.port) });
    const buffer = new Uint8Array(4096);
    for (let number = first; number < count; number += CONNECTIONS) {
      const dueMs = startedMs + 1000 * number / perSecond;
      const address = addresses[Math.floor(Math.random() * addresses.length)]!;
      const earlyMs = dueMs - performance.now();
      if (earlyMs > 0) await sleep(earlyMs);
      await connection.write(
        new TextEncoder().encode(`GET /v1/address/${address} HTTP/1.1\r\nHost: ${url.host}\r\n\r\n`),
      );
      let reply = "";
      while (!reply.endsWith("}")) {
        reply += new TextDecoder().decode(buffer.subarray(0, (await connection.read(buffer))!));
      }
      latencies[number] = performance.now() - dueMs;
      if (!reply.includes(`"address":"${address}"`) || !reply.includes('"used":true')) wrong++;
    }
  }));
  return { p99Ms: latencies.sort()[Math.floor(0.99 * count)]!, wrong };
}

/** Requests a second from clients that each ask again as soon as they are answered. `script` is one of wrk's. */
export async function fullRate(url: URL, clients: number, seconds: number, script?: string): Promise<number> {
  const flags = ["-t1", `-c${clients}`, `-d${seconds}s`, "--timeout", "120s", "-H", "Accept-Encoding: gzip"];
  const output = await run(await debianProgram("wrk", "wrk"), [...flags, ...script ? ["-s", script] : [], url.href]);
  if (/Non-2xx|Socket errors/.test(output)) throw new Error(`Some requests failed:\n${output}`);
  return Number(/Requests\/sec: +([\d.]+)/.exec(output)![1]);
}

/** Writes a script for `fullRate`, which looks up the addresses at random. */
export function writeLookupScript(path: string, addresses: readonly string[]): string {
  Deno.writeTextFileSync(`${path}.txt`, addresses.join("\n"));
  Deno.writeTextFileSync(
    path,
    `local all = {}
    for line in io.lines("${path}.txt") do all[#all + 1] = line end
    request = function() return wrk.format(nil, "/v1/address/" .. all[math.random(#all)]) end`,
  );
  return path;
}

export interface PlannedRequest {
  /** With its query. */
  readonly path: string;
  /** Makes it a POST. */
  readonly body?: string;
}

/** Writes a script for `fullRate`, which sends the requests in turn. */
export function writeRequestScript(path: string, requests: readonly PlannedRequest[]): string {
  const rows = requests.map(({ path, body }) =>
    `{"${body ? "POST" : "GET"}", [==[${path}]==], ${body ? `[==[${body} ]==]` : "nil"}}`
  );
  Deno.writeTextFileSync(
    path,
    `local all, turn = {${rows.join(",\n")}}, 0
    request = function() turn = turn % #all + 1; return wrk.format(all[turn][1], all[turn][2], nil, all[turn][3]) end`,
  );
  return path;
}
