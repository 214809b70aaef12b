/** These hashes take and give hex, the form in which a descriptor's scripts and keys are put together. */
import { Buffer } from "node:buffer";
import { hash } from "node:crypto";

export const sha256 = (hex: string): string => hash("sha256", Buffer.from(hex, "hex"));
export const hash160 = (hex: string): string => hash("ripemd160", hash("sha256", Buffer.from(hex, "hex"), "buffer"));

/** Returns BIP340's tagged hash for this tag. */
export function taggedHash(tag: string): (hex: string) => string {
  const prefix = hash("sha256", tag).repeat(2);
  return (hex) => sha256(prefix + hex);
}
