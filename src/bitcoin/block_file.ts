/** Reads the framing of Core's blk and rev files, in which each record follows the network's magic and a length. */
import { Buffer } from "node:buffer";
import { BLOCK_BYTES_MAX, HEADER_BYTES } from "./block.ts";
import { equalBytes, viewOf } from "./bytes.ts";
import { UNDO_CHECKSUM_BYTES } from "./undo.ts";

const FRAME_BYTES = 8;
const SEARCH_BYTES = 4096;
/** A real transaction count needs at most this many bytes of CompactSize. */
const COUNT_BYTES = 3;

export interface RecordKind {
  readonly prefix: "blk" | "rev";
  /** The transaction count is at this offset in a record. */
  readonly countAt: number;
  readonly lengthMax: number;
  /** This many bytes follow the record, and are not included in its stated length. */
  readonly trailerBytes: number;
}

export const BLOCKS: RecordKind = { prefix: "blk", countAt: HEADER_BYTES, lengthMax: BLOCK_BYTES_MAX, trailerBytes: 0 };
export const UNDO_RECORDS: RecordKind = {
  prefix: "rev",
  countAt: 0,
  lengthMax: 32e6,
  trailerBytes: UNDO_CHECKSUM_BYTES,
};

export interface ReadableFile {
  readonly size: number;
  /** Returns fewer bytes at the end of the file. The result is valid until the next call. */
  read(offset: number, length: number): Uint8Array;
}

export interface FileRecord {
  readonly offset: number;
  /** The length includes the trailer. */
  readonly length: number;
  /** This is the record's transaction count. */
  readonly count: number;
  /** Holds the bytes before the transaction count. For a block, those are its header. */
  readonly head: Uint8Array;
  /** This is false if the record may be half written, or may be bytes inside another record that only look like one. */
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
  const startsWithMagic = (bytes: Uint8Array): boolean => equalBytes(bytes.subarray(0, magic.length), magic);
  let at = 0;
  let trusted = true;
  let bytes = peek(0);
  while (at < file.size) {
    const statedLength = bytes.length > FRAME_BYTES && startsWithMagic(bytes) ? viewOf(bytes).getUint32(4, true) : 0;
    const offset = at + FRAME_BYTES;
    const length = statedLength + kind.trailerBytes;
    if (statedLength > kind.countAt && statedLength <= kind.lengthMax && offset + length <= file.size) {
      const next = peek(offset + length);
      trusted &&= offset + length === file.size || startsWithMagic(next);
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
        at = offset + length;
        bytes = next;
        continue;
      }
    }
    trusted = false;
    at = findMagic(file, magic, at + 1);
    bytes = peek(at);
  }
}
