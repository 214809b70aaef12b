import { createHash, hash } from "node:crypto";
import { ByteWriter, hashFromHex, hashToHex } from "../bitcoin/bytes.ts";
import { SPECIAL_SCRIPTS } from "../bitcoin/packed_coin.ts";
import { SNAPSHOT_MAGIC, SNAPSHOT_VERSION, type SnapshotHeader } from "../bitcoin/snapshot.ts";
import type { Coin, Output } from "./chain.ts";

const FLUSH_BYTES = 1_000_000;

export function writeVarint(writer: ByteWriter, value: bigint): ByteWriter {
  const bytes = [Number(value & 127n)];
  for (let rest = value >> 7n; rest > 0n; rest >>= 7n) bytes.unshift(Number(--rest & 127n) | 128);
  return writer.bytes(bytes);
}

function packAmount(value: number): bigint {
  let digits = BigInt(value);
  let exponent = 0n;
  if (digits === 0n) return 0n;
  for (; digits % 10n === 0n && exponent < 9n; digits /= 10n) exponent++;
  return 1n + exponent + 10n * (exponent < 9n ? digits / 10n * 9n + digits % 10n - 1n : digits - 1n);
}

/** Writes an output in the compressed form of Core's snapshots and undo files. */
export function writePackedOutput(writer: ByteWriter, { value, script }: Output): void {
  writeVarint(writer, packAmount(value));
  if (script.length === 25 && script[0] === 0x76) writer.uint8(0).bytes(script.subarray(3, 23));
  else if (script.length === 23 && script[0] === 0xa9) writer.uint8(1).bytes(script.subarray(2, 22));
  else if (script.length === 35 && script[0] === 33) writer.bytes(script.subarray(1, 34));
  else if (script.length === 67 && script[0] === 65) writer.uint8(4 + script[65]! % 2).bytes(script.subarray(2, 34));
  else writeVarint(writer, BigInt(script.length + SPECIAL_SCRIPTS)).bytes(script);
}

/**
 * Writes a snapshot as `dumptxoutset` does, and returns its `txoutset_hash`. Each group holds one transaction's coins,
 * sorted by index.
 */
export function writeSnapshot(path: string, header: SnapshotHeader, groups: Iterable<readonly Coin[]>): string {
  const digest = createHash("sha256");
  let file = new ByteWriter().bytes(Uint8Array.fromHex(SNAPSHOT_MAGIC)).uint16(SNAPSHOT_VERSION)
    .bytes(Uint8Array.fromHex(header.magic)).bytes(hashFromHex(header.baseHash)).uint64(header.coinCount);
  let hashed = new ByteWriter();
  const flush = (append: boolean): void => {
    Deno.writeFileSync(path, file.finish(), { append });
    digest.update(hashed.finish());
    file = new ByteWriter();
    hashed = new ByteWriter();
  };
  flush(false);
  for (const coins of groups) {
    file.bytes(coins[0]!.txid).compactSize(coins.length);
    for (const { txid, index, height, coinbase, value, script } of coins) {
      const code = 2 * height + Number(coinbase);
      file.compactSize(index);
      writeVarint(file, BigInt(code));
      writePackedOutput(file, { value, script });
      hashed.bytes(txid).uint32(index).uint32(code).uint64(value).sized(script);
    }
    if (file.length > FLUSH_BYTES) flush(true);
  }
  flush(true);
  return hashToHex(hash("sha256", digest.digest(), "buffer"));
}
