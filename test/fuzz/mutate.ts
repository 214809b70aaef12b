import { Buffer } from "node:buffer";
import type { SeededRandom } from "../../src/sim/random.ts";

/** Lengths and counts at the edges of CompactSize, VARINT and the decoders' limits. */
const EDGES = [
  "00",
  "01",
  "7f",
  "80",
  "fc",
  "fd0000",
  "fde903",
  "fdffff",
  "fe00000002",
  "feffffff7f",
  "feffffffff",
  "ff0000000000002000",
  "ffffffffffffffffff",
  "ffffff7f",
  "8efefeff00",
  "ffffffffffffffffffff7f",
].map((hex) => Buffer.from(hex, "hex"));

/** Half of the edits fall near the start, where the counts are. */
const placeIn = (bytes: Uint8Array, random: SeededRandom) =>
  random.below(random.below(2) ? bytes.length : Math.min(bytes.length, 160));

const spliced = (bytes: Uint8Array, at: number, removed: number, added: Uint8Array) =>
  Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);

const EDITS: ((bytes: Uint8Array, at: number, random: SeededRandom) => Uint8Array)[] = [
  (bytes, at, random) => spliced(bytes, at, 1, Uint8Array.of(bytes[at] ^ 1 << random.below(8))),
  (bytes, at, random) => spliced(bytes, at, 1, Uint8Array.of(bytes[at] + random.pick([-2, -1, 1, 2]))),
  (bytes, at, random) => spliced(bytes, at, 1, random.pick(EDGES)),
  (bytes, at, random) => spliced(bytes, at, 4, random.pick(EDGES)),
  (bytes, at, random) => spliced(bytes, at, random.below(9), random.bytes(random.below(9))),
  (bytes, at, random) => spliced(bytes, at, 0, bytes.subarray(placeIn(bytes, random)).subarray(0, random.below(200))),
  (bytes, at) => bytes.subarray(0, at),
];

/** One to three edits. The original is left as it was. */
export function mutate(original: Uint8Array, random: SeededRandom) {
  let bytes = original;
  for (let left = 1 + random.below(3); left > 0; left--) {
    bytes = random.pick(EDITS)(bytes, placeIn(bytes, random), random);
  }
  return bytes;
}

/** Splits bytes into pieces, as reads from a socket or a file would. */
export function inPieces(bytes: Uint8Array, random: SeededRandom) {
  const cuts = [0, random.below(bytes.length), random.below(bytes.length), bytes.length].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => bytes.subarray(cuts[index], end));
}
