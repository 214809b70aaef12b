/** A relay in front of the test ClickHouse. `intercept` may answer in its place, or after passing a request on. */
export function clickHouseRelay(db: string) {
  const origin = new URL(db.replace(/^clickhouse/, "http"));
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const [sql, url] = [await request.text(), new URL(request.url)];
    const pass = async () => {
      const reply = await fetch(origin.origin + url.pathname + url.search, {
        method: "POST",
        headers: request.headers,
        body: sql,
      });
      return new Response(await reply.bytes(), { status: reply.status });
    };
    relay.seen.push({ sql, settings: url.searchParams });
    return await relay.intercept?.(sql, pass) ?? await pass();
  });
  const relay = {
    port: server.addr.port,
    db: Object.assign(new URL(db), { protocol: "clickhouse", host: `127.0.0.1:${server.addr.port}` }).href,
    seen: [],
    intercept: undefined,
    [Symbol.asyncDispose]: () => server.shutdown(),
  };
  return relay;
}

export const clickHouseError = (code: number, name: string) =>
  new Response(`Code: ${code}. DB::Exception: Staged by a test. (${name}) (version 26.1.1.1)`, { status: 500 });
