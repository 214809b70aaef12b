import { secp256k1 } from "@noble/curves/secp256k1.js";
import { createHmac } from "node:crypto";
import { base58check } from "../../src/bitcoin/address.ts";

/** These are a tpub's version bytes, and the depth, parent and index of a master key. */
const HEADER = Uint8Array.fromHex("043587cf".padEnd(26, "0"));

/** Returns the tpub of a made-up wallet, which is BIP32's master key for a seed that repeats one byte. */
export function accountKey(seed: number): string {
  const digest = createHmac("sha512", "Bitcoin seed").update(new Uint8Array(32).fill(seed)).digest();
  const publicKey = secp256k1.getPublicKey(digest.subarray(0, 32));
  return base58check.encode(Uint8Array.of(...HEADER, ...digest.subarray(32), ...publicKey));
}
