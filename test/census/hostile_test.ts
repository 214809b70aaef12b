import assert from "node:assert/strict";
import { systemClock } from "../../src/base/clock.ts";
import { ByteWriter } from "../../src/bitcoin/bytes.ts";
import { encodeFrames, message } from "../../src/bitcoin/p2p/frames.ts";
import { writeAll } from "../../src/census/net/dialer.ts";
import { Frontier } from "../../src/census/schedule/frontier.ts";
import { addrMessage, greeting } from "../../src/sim/peer.ts";
import { at, drain, heard, MAGIC, Peers, sample, send } from "../support/peers.ts";
import { fullTest } from "../support/suite.ts";

const saying = (bytes: Uint8Array) => (connection: Deno.Conn) =>
  writeAll(connection, bytes).then(() => drain(connection));
const header = (command: string, length: number) =>
  new ByteWriter().bytes(encodeFrames(MAGIC, [message(command)]).subarray(0, 16)).uint32(length).uint32(0).finish();
const endlessly = (first, repeated) => async (connection: Deno.Conn) => {
  await send(connection, ...first);
  for (;;) await send(connection, repeated);
};

const BEFORE_HANDSHAKE = {
  "garbage": [saying(new TextEncoder().encode("SSH-2.0-OpenSSH\r\n")), "MagicMismatch"],
  "a huge length": [saying(header("whatever", 0xffffffff)), "MessageTooLarge"],
  "a huge version": [saying(header("version", 3_000_000)), "MessageTooLarge"],
  "a bad checksum": [saying(header("verack", 0)), "ChecksumMismatch"],
  "a cut version": [saying(encodeFrames(MAGIC, [message("version", new Uint8Array(20))])), "MalformedVersion"],
  "endless small messages": [endlessly([], message("inv")), "TooManyCompletions"],
  "endless large messages": [endlessly([], message("block", new Uint8Array(1_000_000))), "TooManyCompletions"],
  "an echo": [(connection) => connection.readable.pipeTo(connection.writable), "SelfConnection"],
  "a slow drip": [async (connection) => {
    for (const byte of encodeFrames(MAGIC, greeting({}))) {
      await connection.write(Uint8Array.of(byte));
      await systemClock.sleep(200);
    }
  }, "ConnectTimeout"],
};

for (const [name, [serve, reason]] of Object.entries(BEFORE_HANDSHAKE)) {
  Deno.test(`a peer that answers with ${name} fails as ${reason}, and the run goes on`, async () => {
    await using peers = new Peers();
    const summary = await sample([peers.raw(serve), peers.node()], { connectTimeoutMs: 2000 });
    assert.deepEqual([summary.reachable, summary.failures, summary.complete], [1, { [reason]: 1 }, true]);
  });
}

Deno.test("a peer that misbehaves after its verack is reachable, and is hung up on", async () => {
  await using peers = new Peers();
  const seeds = [
    peers.raw(endlessly(greeting({}), message("ping", new Uint8Array(8)))),
    peers.raw(endlessly(greeting({}), addrMessage("addrv2", [heard(at("10.0.0.1"))]))),
    peers.raw(saying(encodeFrames(MAGIC, [...greeting({}), message("addrv2", Uint8Array.of(0xfd, 0xff, 0xff))]))),
    peers.raw((connection) => connection.read(new Uint8Array(999)).then(() => send(connection, ...greeting({})))),
  ];
  assert.equal((await sample(seeds)).reachable, 4);
});

const invented = (first: number, count: number) =>
  Array.from({ length: count }, (_, n) => first + n)
    .map((n) => ({ network: "ipv4", host: `11.${n >> 16}.${n >> 8 & 255}.${n & 255}`, port: 8333, time: 2e9 }));

fullTest("a million invented addresses from one host's thousand ports leave room for honest ones", async () => {
  await using peers = new Peers();
  const honest = Array.from({ length: 20 }, () => peers.node());
  const liars = Array.from(
    { length: 1000 },
    (_, n) => peers.node({ addresses: () => invented(n * 1000, 1000) }, "127.1.200.1"),
  );
  const slowHonest = peers.telling(honest, { userAgent: "/Satoshi:22.0.0/", getaddrDelayMs: 2000 });
  const options = { only: ["11.0.0.0/8", "127.1.0.0/16"], maxCandidates: 20_000, connectTimeoutMs: 60_000 };
  const summary = await sample([slowHonest, ...liars], options);
  assert.deepEqual([summary.reachable, summary.candidates], [1021, 1021 + 10_000]);
  assert.deepEqual(summary.incomplete_because, ["cap"]);
});

Deno.test("a full frontier evicts from its largest source, and sources take turns", () => {
  const frontier = new Frontier(100, ["ipv4"]);
  frontier.add("liar", invented(0, 5000));
  frontier.add("honest", [heard(at("12.0.0.1"), 1), heard(at("12.0.0.2"), 2)]);
  assert.deepEqual([frontier.dialable, frontier.capped, frontier.takeChanges().evicted.length], [
    100,
    ["ipv4", "ipv6"],
    2,
  ]);
  assert.deepEqual([1, 2, 3, 4].map(() => frontier.queue("clearnet").next().source), [
    "liar",
    "honest",
    "liar",
    "honest",
  ]);
});

Deno.test("in a flood, an address that several nodes name is dialled first, and is never evicted", () => {
  const frontier = new Frontier(100, ["ipv4"]);
  const [twice, often] = [heard(at("12.0.0.1"), 1), heard(at("12.0.0.2"), 2)];
  frontier.add("honest", [twice, often, ...invented(0, 98)]);
  for (const entry of [twice, often, often, often]) frontier.mention(entry);
  for (let liar = 1; liar <= 50; liar++) frontier.add(`liar ${liar}`, invented(1000 * liar, 1000));
  const order = Array.from({ length: 100 }, () => frontier.queue("clearnet").next().host);
  assert.deepEqual([order[0], order[1], new Set(order).size], ["12.0.0.2", "12.0.0.1", 100]);
  assert.equal(frontier.queue("clearnet").next(), undefined);
});

Deno.test("once a thousand replies bring no news, the run does not wait out an old node, and says so", async () => {
  await using peers = new Peers();
  const known = [peers.node(), peers.node()];
  const seeds = Array.from({ length: 1100 }, () => peers.telling(known));
  const old = peers.telling(known, { userAgent: "/Satoshi:22.0.0/", getaddrDelayMs: 3_000_000 });
  const { reachable, discovery } = await sample([old, ...known, ...seeds], { getaddrTimeoutMs: 600_000 });
  assert.deepEqual([reachable, discovery.late_peers_abandoned], [1103, 1]);
});
