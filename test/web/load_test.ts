/** No visitor can make the server unavailable to the others. */
import assert from "node:assert/strict";
import { Context } from "hono";
import { BusyError, Queue } from "../../src/base/queue.ts";
import { writeAll } from "../../src/census/net/dialer.ts";
import { Transfers } from "../../src/web/transfers.ts";
import { recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { never, until } from "../support/fixtures.ts";
import { core, publishRounds } from "../support/past.ts";
import { serving } from "../support/site.ts";
import { emptyStore } from "../support/stores.ts";

const [ADDRESS, RECEIVED, SENT] = TIPS[0].stats[0].split(",");

Deno.test("stalled uploads and a hung node delay no request that does not need them", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  await runIndex(store, node, { full: true, history: true, tipMargin: 0 });
  await using site = await serving([...store.flags, "--rpc-url", node.url]);
  using stalled = new DisposableStack();
  for (let count = 0; count < 40; count++) {
    const connection = stalled.use(await Deno.connect({ hostname: "127.0.0.1", port: Number(new URL(site.url).port) }));
    const path = count % 2 ? "/v1/addresses" : "/search";
    await writeAll(
      connection,
      new TextEncoder().encode(`POST ${path} HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{`),
    );
  }
  const hang = Promise.withResolvers(), statuses = [];
  let held = 0;
  // A page asks for the node's height besides, and gives up on that.
  node.intercept = (what) => (held += what === "getblockhash" ? 0 : 1, hang.promise);
  const waiting = Array.from(
    { length: 30 },
    () => site.get(`/v1/address/${ADDRESS}/transactions`).then(({ status }) => statuses.push(status)),
  );
  // One asks the node, sixteen wait for their turn, and the rest are turned away.
  await until(() => statuses.length === 13 && held > 0);
  const { json } = await site.get("/v1/addresses", { method: "POST", body: JSON.stringify([ADDRESS]) });
  assert.equal(json.balanceSat, RECEIVED - SENT);
  assert.equal((await site.get(`/v1/address/${ADDRESS}/history`)).status, 200);
  assert.match((await site.get(`/address/${ADDRESS}`)).text, /Here is the change in each block instead/);
  assert.equal(held, 1);
  node.intercept = undefined;
  hang.resolve();
  await Promise.all(waiting);
  assert.deepEqual(statuses, [...Array(13).fill(429), ...Array(17).fill(200)]);
});

Deno.test("a series of many items comes in pages of whole steps, and none is lost", async () => {
  await using store = await emptyStore("sqlite");
  await publishRounds(store, { "2026-03-01T00:00": { a: core(29) } });
  const days = `WITH RECURSIVE days(back) AS (SELECT 1 UNION ALL SELECT back + 1 FROM days WHERE back < 30),
    operators(number) AS (SELECT 1 UNION ALL SELECT number + 1 FROM operators WHERE number < 1500)
    INSERT INTO nodes_days SELECT date('2026-03-01', -back || ' days'),`;
  await store.sql(`${days} 'network', 'ipv4', 1500, 1 FROM days`);
  await store.sql(`${days} 'asn', 'AS' || number, 1, 1 FROM days, operators`);
  await using site = await serving(store.flags);
  const lengths = [];
  for (let cursor = ""; cursor !== null;) {
    const { items, nextCursor } = (await site.get(`/v1/series/nodes_days?by=asn${cursor && `&cursor=${cursor}`}`)).json;
    lengths.push(items.length);
    cursor = nextCursor;
  }
  assert.deepEqual(lengths, [14 * 1500, 14 * 1500, 2 * 1500 + 1]);
});

Deno.test("a queue keeps its order and its limits, also when some stop waiting", async () => {
  const [queue, started, first, impatient] = [
    new Queue({ atOnce: 1, waiting: 2 }),
    [],
    Promise.withResolvers(),
    new AbortController(),
  ];
  const run = (name: string, signal = never) => queue.run(() => (started.push(name), first.promise), signal);
  const [a, b, c] = [run("a"), run("b", impatient.signal), run("c")];
  await assert.rejects(run("d"), BusyError);
  impatient.abort(new Error("gave up"));
  await assert.rejects(b, /gave up/);
  const e = run("e");
  assert.deepEqual(started, ["a"]);
  first.resolve();
  await Promise.all([a, c, e]);
  await run("f");
  assert.deepEqual(started, ["a", "c", "e", "f"]);
});

Deno.test("transfers that stall are ended, oldest first, once together they hold too much", async () => {
  const transfers = new Transfers(), ends = [];
  const uploads = Array.from({ length: 40 }, () => {
    const start = (controller) => (controller.enqueue(new Uint8Array(490_000)), void ends.push(controller));
    return transfers.receive(
      new Context(new Request("http://x/", { method: "POST", body: new ReadableStream({ start }) })),
    )
      .then(({ length }) => length, ({ message }) => message);
  });
  assert.match(await uploads[7], /too slowly/);
  for (const controller of ends.slice(8)) controller.close();
  assert.deepEqual((await Promise.all(uploads)).slice(8), Array(32).fill(490_000));

  const downloads = [1, 2, 3].map(() => new Response(transfers.send(new Uint8Array(30e6))));
  await assert.rejects(downloads[0].bytes(), /too slowly/);
  assert.deepEqual([(await downloads[1].bytes()).length, (await downloads[2].bytes()).length], [30e6, 30e6]);
});
