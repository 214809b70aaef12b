/** The framing of Core's blk and rev files: the network's magic, a length, and the record. */
import { Buffer } from "node:buffer";
import { BLOCK_BYTES_MAX, HEADER_BYTES } from "./block.ts";
import { equalBytes, viewOf } from "./bytes.ts";
import { UNDO_CHECKSUM_BYTES } from "./undo.ts";

const FRAME_BYTES = 8;
const HUNT_BYTES = 4096;
/** Enough for any count that a real record has. */
const COUNT_BYTES = 3;

export interface RecordKind {
  readonly prefix: "blk" | "rev";
  /** Where its count of transactions is. */
  readonly countAt: number;
  readonly lengthMax: number;
  /** What follows the record and is left out of its length. */
  readonly trailerBytes: number;
}

export const BLOCKS: RecordKind = { prefix: "blk", countAt: HEADER_BYTES, lengthMax: BLOCK_BYTES_MAX, trailerBytes: 0 };
export const UNDOS: RecordKind = { prefix: "rev", countAt: 0, lengthMax: 32e6, trailerBytes: UNDO_CHECKSUM_BYTES };

export interface ReadableFile {
  readonly size: number;
  /** Short at the end of the file, and valid until the next call. */
  read(offset: number, length: number): Uint8Array;
}

export interface FileRecord {
  readonly offset: number;
  /** With its trailer. */
  readonly length: number;
  readonly count: number;
  /** What comes before the count. */
  readonly head: Uint8Array;
  /** False if it may be half written, or be bytes inside another record that only look like one. */
  readonly sure: boolean;
}

function hunt(file: ReadableFile, magic: Uint8Array, from: number): number {
  for (let at = from; at < file.size; at += HUNT_BYTES) {
    const { buffer, byteOffset, length } = file.read(at, HUNT_BYTES + magic.length - 1);
    const found = Buffer.from(buffer, byteOffset, length).indexOf(magic);
    if (found >= 0) return at + found;
  }
  return file.size;
}

/** Hops from record to record. From the first break on it hunts for each magic, since any length may be wrong. */
export function* listRecords(file: ReadableFile, magic: Uint8Array, kind: RecordKind): Generator<FileRecord> {
  const peek = (at: number): Uint8Array => file.read(at, FRAME_BYTES + kind.countAt + COUNT_BYTES).slice();
  const begins = (bytes: Uint8Array): boolean => equalBytes(bytes.subarray(0, magic.length), magic);
  for (let at = 0, sure = true, bytes = peek(0); at < file.size;) {
    const stated = bytes.length > FRAME_BYTES && begins(bytes) ? viewOf(bytes).getUint32(4, true) : 0;
    const [offset, length] = [at + FRAME_BYTES, stated + kind.trailerBytes];
    if (stated > kind.countAt && stated <= kind.lengthMax && offset + length <= file.size) {
      const next = peek(offset + length);
      sure &&= offset + length === file.size || begins(next);
      const [first, low = 0, high = 0] = bytes.subarray(FRAME_BYTES + kind.countAt);
      const count = first! < 253 ? first! : low | high << 8;
      yield {
        offset,
        length,
        count,
        head: bytes.subarray(FRAME_BYTES, FRAME_BYTES + kind.countAt),
        sure,
      };
      if (sure) {
        [at, bytes] = [offset + length, next];
        continue;
      }
    }
    sure = false;
    at = hunt(file, magic, at + 1);
    bytes = peek(at);
  }
}
