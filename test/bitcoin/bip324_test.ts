import { elligatorSwift } from "@scure/btc-signer/p2p.js";
import { parse } from "csv-parse/sync";
import * as fc from "fast-check";
import assert from "node:assert/strict";
import { concat } from "../../src/bitcoin/bytes.ts";
import { message } from "../../src/bitcoin/p2p/frames.ts";
import { V2Transport } from "../../src/bitcoin/p2p/transport.ts";
import { V2Cipher } from "../../src/bitcoin/p2p/v2_cipher.ts";
import { publicTest, publicText } from "../support/fixtures.ts";
import { MAGIC } from "../support/peers.ts";

const hex = Uint8Array.fromHex;
const vectors = (name: string) => parse(publicText(`bip324/${name}_test_vectors.csv`), { columns: true });

publicTest("BIP324's published vectors pass", () => {
  const packets = vectors("packet_encoding");
  assert.equal(packets.length, 7);
  for (const row of packets) {
    const cipher = new V2Cipher(hex("f9beb4d9"), {
      ours: { privateKey: hex(row.in_priv_ours), publicKey: hex(row.in_ellswift_ours) },
      theirs: hex(row.in_ellswift_theirs),
      initiating: row.in_initiating === "1",
    });
    assert.deepEqual([cipher.sendTerminator.toHex(), cipher.receiveTerminator.toHex()], [
      row.mid_send_garbage_terminator,
      row.mid_recv_garbage_terminator,
    ]);
    for (let sent = 0; sent < Number(row.in_idx); sent++) cipher.encrypt(new Uint8Array(0));
    const contents = hex(row.in_contents.repeat(Number(row.in_multiply)));
    const packet = cipher.encrypt(contents, { associated: hex(row.in_aad), decoy: row.in_ignore === "1" }).toHex();
    assert.equal(packet.slice(-row.out_ciphertext_endswith.length), row.out_ciphertext || row.out_ciphertext_endswith);
  }
  for (const { ellswift, x } of vectors("ellswift_decode")) {
    assert.equal(elligatorSwift.decode(hex(ellswift)).toHex(), x);
  }
  for (const row of vectors("xswiftec_inv")) {
    for (let kind = 0; kind < 8; kind++) {
      const found = elligatorSwift._inv(BigInt(`0x${row.x}`), BigInt(`0x${row.u}`), kind);
      assert.equal(found?.toString(16).padStart(64, "0") ?? "", row[`case${kind}_t`]);
    }
  }
});

/** A caller, and what a listener sends it: the most garbage allowed, decoys, and enough pings to change keys. */
function exchange() {
  const [keys, ours] = [elligatorSwift.keygen(), elligatorSwift.keygen()];
  const cipher = new V2Cipher(MAGIC, { ours, theirs: keys.publicKey, initiating: false });
  const garbage = new Uint8Array(4095).fill(7);
  const stream = concat([
    ours.publicKey,
    garbage,
    cipher.sendTerminator,
    cipher.encrypt(hex("12ff"), { associated: garbage, decoy: true }),
    cipher.encrypt(hex("12fe")),
    ...Array.from({ length: 250 }, (_, at) => cipher.encrypt(Uint8Array.of(18, at), { decoy: at % 2 === 1 })),
  ]);
  return { stream, caller: () => new V2Transport(MAGIC, new Map([["ping", 1]]), { keys }) };
}

Deno.test("a v2 stream gives the same messages however it is cut, and none that was changed", () => {
  const { stream, caller } = exchange();
  const pings = Array.from({ length: 125 }, (_, at) => `ping ${2 * at}`);
  const read = (chunks: Uint8Array[], heard = []) => {
    const transport = caller();
    for (const chunk of chunks) {
      for (const { command, payload } of transport.push(chunk)) heard.push(`${command} ${payload[0]}`);
    }
    return heard;
  };
  assert.deepEqual(read(Array.from(stream, (byte) => Uint8Array.of(byte))), pings);
  fc.assert(
    fc.property(fc.nat(stream.length - 1), (at) => {
      assert.deepEqual(read([stream.subarray(0, at), stream.subarray(at)]), pings);
      const heard = [];
      assert.throws(
        () => read([Uint8Array.from(stream).with(at, stream[at] ^ 1), new Uint8Array(100_000)], heard),
        /P2P message/,
      );
      assert.deepEqual(heard, pings.slice(0, heard.length));
    }),
    { seed: 1, numRuns: 40 },
  );
});

Deno.test("v2 sends no message in the clear", () => {
  const sent = exchange().caller().encode([message("version", new TextEncoder().encode("secret agent"))]);
  assert.doesNotMatch(new TextDecoder().decode(sent), /version|secret/);
});
