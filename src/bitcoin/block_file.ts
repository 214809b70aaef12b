/** The framing of Core's blk and rev files: the network's magic, a length, and the record. */
import { Buffer } from "node:buffer";
import { BLOCK_BYTES_MAX, HEADER_BYTES } from "./block.ts";
import { equalBytes, viewOf } from "./bytes.ts";
import { UNDO_CHECKSUM_BYTES } from "./undo.ts";

const FRAME_BYTES = 8;
const SEARCH_BYTES = 4096;
/** The longest CompactSize that a real transaction count needs. */
const COUNT_BYTES = 3;

export interface RecordKind {
  readonly prefix: "blk" | "rev";
  /** The offset of the transaction count in a record. */
  readonly countAt: number;
  readonly lengthMax: number;
  /** The number of bytes after the record that its stated length leaves out. */
  readonly trailerBytes: number;
}

export const BLOCKS: RecordKind = { prefix: "blk", countAt: HEADER_BYTES, lengthMax: BLOCK_BYTES_MAX, trailerBytes: 0 };
export const UNDOS: RecordKind = { prefix: "rev", countAt: 0, lengthMax: 32e6, trailerBytes: UNDO_CHECKSUM_BYTES };

export interface ReadableFile {
  readonly size: number;
  /** Returns fewer bytes at the end of the file. The result is valid until the next call. */
  read(offset: number, length: number): Uint8Array;
}

export interface FileRecord {
  readonly offset: number;
  /** Includes the trailer. */
  readonly length: number;
  readonly count: number;
  /** The bytes before the transaction count. For a block, that is its header. */
  readonly head: Uint8Array;
  /** False if it may be half written, or be bytes inside another record that only look like one. */
  readonly trusted: boolean;
}

function findMagic(file: ReadableFile, magic: Uint8Array, from: number): number {
  for (let at = from; at < file.size; at += SEARCH_BYTES) {
    const { buffer, byteOffset, length } = file.read(at, SEARCH_BYTES + magic.length - 1);
    const found = Buffer.from(buffer, byteOffset, length).indexOf(magic);
    if (found >= 0) return at + found;
  }
  return file.size;
}

/**
 * Lists records by following their lengths. After the first damaged one it searches for each magic instead, since any
 * later length may be wrong too.
 */
export function* listRecords(file: ReadableFile, magic: Uint8Array, kind: RecordKind): Generator<FileRecord> {
  const peek = (at: number): Uint8Array => file.read(at, FRAME_BYTES + kind.countAt + COUNT_BYTES).slice();
  const begins = (bytes: Uint8Array): boolean => equalBytes(bytes.subarray(0, magic.length), magic);
  for (let at = 0, trusted = true, bytes = peek(0); at < file.size;) {
    const stated = bytes.length > FRAME_BYTES && begins(bytes) ? viewOf(bytes).getUint32(4, true) : 0;
    const [offset, length] = [at + FRAME_BYTES, stated + kind.trailerBytes];
    if (stated > kind.countAt && stated <= kind.lengthMax && offset + length <= file.size) {
      const next = peek(offset + length);
      trusted &&= offset + length === file.size || begins(next);
      const [first, low = 0, high = 0] = bytes.subarray(FRAME_BYTES + kind.countAt);
      const count = first! < 253 ? first! : low | high << 8;
      yield {
        offset,
        length,
        count,
        head: bytes.subarray(FRAME_BYTES, FRAME_BYTES + kind.countAt),
        trusted,
      };
      if (trusted) {
        [at, bytes] = [offset + length, next];
        continue;
      }
    }
    trusted = false;
    at = findMagic(file, magic, at + 1);
    bytes = peek(at);
  }
}
