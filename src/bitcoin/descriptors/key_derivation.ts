/** Derives the public keys that key expressions stand for (BIP32, BIP327, BIP328), many at a time. */
import { secp256k1 } from "@noble/curves/secp256k1.js";
import { Buffer } from "node:buffer";
import { createHmac, hash } from "node:crypto";
import { sum } from "../../base/counts.ts";
import { taggedHash } from "./hashes.ts";
import { isRanged, type Key, type PublicKey } from "./keys.ts";
import { addTweaks, compressedKeyOf } from "./tweaked_keys.ts";

/** Adding one participant to a musig key takes about as long as this many derivations of a child key. */
const PARTICIPANT_COST = 10;

/** BIP328 gives every aggregate key this chain code. */
const MUSIG_CHAIN_CODE = hash("sha256", "MuSig2MuSig2MuSig2", "buffer");
const keyListHash = taggedHash("KeyAgg list");
const coefficientHash = taggedHash("KeyAgg coefficient");

export interface IndexRange {
  readonly first: number;
  readonly count: number;
}

/** Holds a key's value at each index of a range, or only one value if the key is the same at every index. */
export type KeyColumn = readonly PublicKey[];

export const valueAt = (column: KeyColumn, row: number): PublicKey => column[row] ?? column[0]!;

/** Returns the work that a key takes for the first address of a range, counted in derivations of a child key. */
export function firstAddressCost({ steps, participants }: Key): number {
  return 1 + steps.length + sum(participants.map((participant) => PARTICIPANT_COST + firstAddressCost(participant)));
}

/** Returns the work that a key takes for each further address, counted in derivations of a child key. */
export function nextAddressCost({ participants }: Key): number {
  return participants.some(isRanged) ? participants.length * (PARTICIPANT_COST + 1) : 1;
}

/** Computes BIP327's aggregate key, with the participants sorted as BIP390 requires. */
function aggregate(participants: readonly PublicKey[]): PublicKey {
  const { Point } = secp256k1;
  const sorted = participants.map(({ hex }) => hex).sort();
  const listHash = keyListHash(sorted.join(""));
  const secondKey = sorted.find((hex) => hex !== sorted[0]);
  const terms = participants.map(({ hex, point }) => {
    const coefficient = hex === secondKey ? 1n : Point.Fn.create(BigInt(`0x${coefficientHash(listHash + hex)}`));
    return Point.fromAffine(point).multiplyUnsafe(coefficient);
  });
  const point = terms.reduce((total, term) => total.add(term)).toAffine();
  return { hex: compressedKeyOf(point), point, chainCode: MUSIG_CHAIN_CODE };
}

/** Returns the key that a path starts from. Only a musig of ranged participants has one for each index. */
function rootsOf({ root, participants }: Key, range: IndexRange): KeyColumn {
  if (root !== undefined) return [root];
  const columns = deriveKeys(participants, range);
  const length = participants.some(isRanged) ? range.count : 1;
  return Array.from({ length }, (_, row) => aggregate(columns.map((column) => valueAt(column, row))));
}

function deriveChildren(wanted: readonly { parent: PublicKey; index: number }[]): PublicKey[] {
  const digests = wanted.map(({ parent, index }) => {
    const message = Buffer.from(parent.hex + index.toString(16).padStart(8, "0"), "hex");
    return createHmac("sha512", parent.chainCode!).update(message).digest();
  });
  return addTweaks(wanted.map(({ parent }) => parent.point), digests)
    .map((point, at) => ({ hex: compressedKeyOf(point), point, chainCode: digests[at]!.subarray(32) }));
}

/**
 * Returns a column for each key. A step such as `<0;1>` counts as its first number. All keys take each step of their
 * paths together, because a batch is many times as fast as its keys one by one.
 */
export function deriveKeys(keys: readonly Key[], range: IndexRange): KeyColumn[] {
  const indexes = Array.from({ length: range.count }, (_, row) => range.first + row);
  const walks = keys.map((key) => ({
    column: rootsOf(key, range),
    steps: [...key.steps.map((step) => step.slice(0, 1)), ...key.wildcard ? [indexes] : []],
  }));
  for (let depth = 0;; depth++) {
    const unfinished = walks.filter(({ steps }) => depth < steps.length);
    if (unfinished.length === 0) return walks.map(({ column }) => column);
    const children = deriveChildren(
      unfinished.flatMap(({ column, steps }) => steps[depth]!.map((index) => ({ parent: column[0]!, index }))),
    );
    for (const walk of unfinished) walk.column = children.splice(0, walk.steps[depth]!.length);
  }
}
