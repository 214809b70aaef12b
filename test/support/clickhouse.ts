/** A relay in front of the test ClickHouse. `intercept` may answer in its place, or after passing a request on. */
export function clickHouseRelay(db: string, settings: Record<string, string> = {}) {
  const origin = new URL(db.replace(/^clickhouse/, "http"));
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const [body, url] = [await request.bytes(), new URL(request.url)];
    const sql = url.searchParams.get("query") ?? new TextDecoder().decode(body);
    for (const [name, value] of Object.entries(settings)) url.searchParams.set(name, value);
    const pass = async () => {
      const reply = await fetch(origin.origin + url.pathname + url.search, {
        method: "POST",
        headers: request.headers,
        body,
      });
      return new Response(await reply.bytes(), { status: reply.status });
    };
    relay.seen.push({ sql, settings: url.searchParams });
    return await relay.intercept?.(sql, pass) ?? await pass();
  });
  const relay = {
    port: server.addr.port,
    db: Object.assign(new URL(db), { protocol: "clickhouse", host: `127.0.0.1:${server.addr.port}` }).href,
    /** Added to every request. */
    settings,
    seen: [],
    intercept: undefined,
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
  return relay;
}

export const clickHouseError = (code: number, name: string) =>
  new Response(`Code: ${code}. DB::Exception: Staged by a test. (${name}) (version 26.1.1.1)`, { status: 500 });
