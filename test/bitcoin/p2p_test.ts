import * as fc from "fast-check";
import ipaddr from "ipaddr.js";
import assert from "node:assert/strict";
import { classifyClient, decodeAddr, DecodeError, decodeVersion } from "../../mod.ts";
import { ByteWriter } from "../../src/bitcoin/bytes.ts";
import { formatEndpoint, i2pText, ipBytes, onionText, parseHost } from "../../src/bitcoin/p2p/endpoint.ts";
import { signetOf } from "../../src/bitcoin/networks.ts";
import { encodeFrames, FrameReader, message } from "../../src/bitcoin/p2p/frames.ts";
import { encodeVersion } from "../../src/bitcoin/p2p/version.ts";
import { Conversation } from "../../src/census/net/conversation.ts";
import { fixture, fixtureText } from "../support/fixtures.ts";
import { MAGIC } from "../support/peers.ts";

const OURS = { protocolVersion: 70016, services: 0n, nonce: 7n, userAgent: "/test/", height: 0 };
const hex = (text: string) => Uint8Array.fromHex(text.replaceAll(" ", ""));

function converse(chunks: Iterable<Uint8Array>) {
  const conversation = new Conversation(MAGIC, OURS);
  const steps = Array.from(chunks, (chunk) => conversation.receive(chunk));
  const sent = steps.flatMap(({ send }) => [...new FrameReader(MAGIC, new Map()).push(send)]);
  return { conversation, gossip: steps.flatMap((step) => step.gossip), sent: sent.map(({ command }) => command) };
}

for (const format of ["addr", "addrv2"]) {
  const bytes = fixture(`node/peer-${format}.bin`);

  Deno.test(`a real node's ${format} conversation gives its own version and addresses from its own book`, () => {
    const info = JSON.parse(fixtureText("node/getnetworkinfo.json")).result;
    const book = new Set(
      JSON.parse(fixtureText("node/getnodeaddresses.json.gz")).result.map((row) => `${row.address} ${row.port}`),
    );
    const { conversation, gossip, sent } = converse([bytes]);
    assert.equal(conversation.stage, "done");
    assert.equal(conversation.version.userAgent, info.subversion);
    assert.equal(conversation.version.protocolVersion, info.protocolversion);
    assert.equal(conversation.version.services, BigInt(`0x${info.localservices}`));
    assert.deepEqual(sent.slice(0, 4), ["sendaddrv2", "verack", "getaddr", "ping"]);
    assert.ok(gossip.length > 700);
    assert.equal(gossip.length, conversation.disclosed);
    assert.deepEqual(gossip.filter(({ host, port }) => !book.has(`${host} ${port}`)), []);
    const networks = [...new Set(gossip.map(({ network }) => network))];
    assert.equal(networks.includes("onion") && networks.includes("i2p"), format === "addrv2");
  });

  Deno.test(`a real node's ${format} conversation is cut into the same messages at every boundary`, () => {
    const limits = new Map([["version", 1000], [format, 50_000]]);
    const frames = (...chunks: Uint8Array[]) => {
      const reader = new FrameReader(MAGIC, limits);
      return chunks.flatMap((chunk) => [...reader.push(chunk)]).map((m) => m.command + m.payload.toBase64()).join();
    };
    const whole = frames(bytes);
    for (let cut = 1; cut < bytes.length; cut++) {
      assert.ok(frames(bytes.subarray(0, cut), bytes.subarray(cut)) === whole, `cut at ${cut}`);
    }
    assert.deepEqual(converse(Array.from(bytes, (byte) => Uint8Array.of(byte))).gossip, converse([bytes]).gossip);
  });
}

Deno.test("onion, I2P and IPv6 hosts are spelled as Core spells them", () => {
  assert.equal(
    onionText(hex("79bcc625184b05194975c28b66b66b0469f7f6556fb1ac3189a79b40dda32f1f")),
    "pg6mmjiyjmcrsslvykfwnntlaru7p5svn6y2ymmju6nubxndf4pscryd.onion",
  );
  assert.equal(
    i2pText(hex("a2894dabaec08c0051a481a6dac88b64f98232ae42d4b6fd2fa81952dfe36a87")),
    "ukeu3k5oycgaauneqgtnvselmt4yemvoilkln7jpvamvfx7dnkdq.b32.i2p",
  );
  assert.equal(parseHost("2001:0DB8:0:0:1:0:0:1").host, "2001:db8::1:0:0:1");
  assert.equal(parseHost("2001:db8:0:1:1:1:1:1").host, "2001:db8:0:1:1:1:1:1");
  assert.deepEqual(parseHost("::ffff:1.2.3.4"), { network: "ipv4", host: "1.2.3.4" });
  for (
    const bad of [
      "010.1.1.1",
      "1.2.3",
      "0x7f.0.0.1",
      "fe80::1%eth0",
      "qg6mmjiyjmcrsslvykfwnntlaru7p5svn6y2ymmju6nubxndf4pscryd.onion",
    ]
  ) {
    assert.equal(parseHost(bad), undefined, bad);
  }
});

Deno.test("decodeAddr skips unknown and retired entries, and drops a message with a wrong length", () => {
  const entry = (id: string, address: string) => `01000000 fffeffffffffffffff ${id} ${address} 208d`;
  const skipped = [
    entry("03", `0a${"11".repeat(10)}`),
    entry("07", `10${"02".repeat(16)}`),
    entry("02", "10 00000000000000000000ffff01020304"),
    entry("02", `10 fd87d87eeb43${"11".repeat(10)}`),
    entry("06", `10${"fd".repeat(16)}`),
  ];
  const { count, entries } = decodeAddr("addrv2", hex(`06${skipped.join("")}${entry("01", "04 01020304")}`));
  assert.deepEqual([count, entries.map(formatEndpoint)], [6, ["1.2.3.4:8333"]]);
  for (
    const bad of [
      `01${entry("01", "05 0102030405")}`,
      `01${entry("63", `fd0102${"00".repeat(513)}`)}`,
      "fde903",
      "fd0100",
    ]
  ) {
    assert.throws(() => decodeAddr("addrv2", hex(bad)), DecodeError);
  }
});

Deno.test("decodeVersion takes each optional field whole or not at all", () => {
  const full = encodeVersion({ ...OURS, height: 5 }, 0);
  const accepted = Array.from(full.keys()).filter((length) => {
    try {
      return decodeVersion(full.subarray(0, length));
    } catch (error) {
      assert.ok(error instanceof DecodeError);
    }
  });
  assert.deepEqual(accepted, [46, 80, 87, 91]);
  assert.equal(decodeVersion(full.subarray(0, 87)).height, -1);
  assert.throws(() => decodeVersion(encodeVersion({ ...OURS, userAgent: "x".repeat(257) }, 0)), /257 bytes/);
});

Deno.test("decoders throw nothing but DecodeError, and a conversation nothing at all (seeded)", () => {
  const start = encodeVersion(OURS, 0).subarray(0, 80);
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 200, size: "max" }), (bytes) => {
      assert.doesNotMatch(decodeVersion(new ByteWriter().bytes(start).sized(bytes).finish()).userAgent, /\p{Cc}/u);
      for (const decode of [decodeVersion, (b) => decodeAddr("addr", b), (b) => decodeAddr("addrv2", b)]) {
        try {
          decode(bytes);
        } catch (error) {
          assert.ok(error instanceof DecodeError);
        }
      }
    }),
    { seed: 1, numRuns: 3000 },
  );
  const commands = fc.constantFrom("version", "verack", "addr", "addrv2", "ping", "pong", "other");
  const payloads = fc.oneof(fc.uint8Array({ size: "large" }), fc.constant(encodeVersion({ ...OURS, nonce: 1n }, 0)));
  fc.assert(
    fc.property(fc.array(fc.tuple(commands, payloads)), (items) => {
      const { conversation } = converse([encodeFrames(MAGIC, items.map((item) => message(...item)))]);
      const has = (wanted: string) => items.some(([command]) => command === wanted);
      assert.ok(!conversation.shookHands || (has("version") && has("verack") && conversation.failure === undefined));
    }),
    { seed: 2, numRuns: 2000 },
  );
});

Deno.test("signetOf derives the published magic of the default signet and of BIP325's example", () => {
  const key = "03ad5e0edad18cb1f0fc0d28a3d4f1f3e445640337489abb10404f2d1e086be430";
  assert.equal(
    signetOf(`5121${key}210359ef5021964fe22d6f8e05b2463c9540ce96883fe3b278760f048f5189f2e6c452ae`).id,
    "signet",
  );
  assert.equal(signetOf(`5121${key}51ae`).magic, "7ec653a5");
});

Deno.test("classifyClient reads an agent's structure, not its substrings (model-labelled)", () => {
  const cases = [
    ["/Satoshi:27.1.0/Knots:20240621/", "Knots"],
    ["/Satoshi:29.3.0/Knots:20260210+bip110-v0.4.1/UASF-BIP110:0.4/", "Knots", "BIP110"],
    ["/Satoshi:29.2.0(knots20251110+bip110-v0.1)/UASF-BIP110:0.1/", "Knots", "BIP110"],
    ["/Satoshi:27.1.0(Knots:20240801)/", "Knots"],
    ["/Satoshi:25.1.0(FutureBit-Apollo-Node)/", "Core 25"],
    ["/Satoshi:0.17.0.1/", "Core 0.17"],
    ["/Satoshi:31.99.0/", "Core (development)"],
    ["/Satoshi:0.14.0(UASF-Segwit 0.1; BIP148)/", "Core 0.14", "UASF"],
    ["/Satoshi:0.14.2/UASF-Segwit:0.3(BIP148)/", "UASF", "UASF"],
    ["/Satoshi:0.11.0(bitcorenode)/", "Core 0.11"],
    ["/Bitcoin ABC:0.14.6(EB8.0)/", "Bitcoin ABC"],
    ["/BitcoinUnlimited:1.0.3(EB16; AD12)/", "Unlimited"],
    ["/btcwire:0.5.0/btcd:0.24.2/", "btcd"],
    ["/btcwire:0.5.0/utreexod:0.4.1/", "Utreexo"],
    ["/bitnode.lee/", "Unknown"],
    ["__proto__", "Unknown"],
    ["", "Unknown"],
  ];
  for (const [agent, ...expected] of cases) {
    const { series, tags } = classifyClient(agent);
    assert.deepEqual([series, ...tags], expected, agent);
  }
});

Deno.test("ipBytes agrees with ipaddr.js (seeded)", () => {
  const agrees = (text) => assert.deepEqual(ipBytes(text), ipaddr.parse(text).toByteArray());
  fc.assert(fc.property(fc.oneof(fc.ipV4(), fc.ipV6()), agrees), { seed: 3, numRuns: 3000 });
});
