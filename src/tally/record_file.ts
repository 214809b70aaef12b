import { crc32 } from "node:zlib";
import { sum } from "../base/counts.ts";
import { BitcensusError } from "../base/errors.ts";
import { readFully } from "../base/files.ts";
import { fileError } from "../base/system_errors.ts";
import { viewOf } from "../bitcoin/bytes.ts";
import type { RecordLayout } from "./record.ts";
import { RecordPacker } from "./record_packing.ts";

/** A frame is its length in bytes, a CRC-32, and whole packed records. The CRC also covers which bucket it belongs to. */
const HEADER_BYTES = 8;
const FRAME_BYTES_MAX = 1 << 16;
const READ_BYTES = 1 << 19;

export class DamagedBucketError extends BitcensusError {
  override name = "DamagedBucketError";

  constructor(path: string, problem: string) {
    super(`The bucket file ${path} ${problem}`);
  }
}

/** A file of packed records, of which only the first `bytes` bytes count. */
export interface RecordFile {
  readonly path: string;
  readonly bucket: number;
  readonly bytes: number;
}

export function totalBytes(files: readonly RecordFile[]): number {
  return sum(files.map(({ bytes }) => bytes));
}

/** Estimates the size on disk of a record whose key is a 20-byte hash, as most are. */
export function usualRecordBytes({ width }: RecordLayout): number {
  return 22 + Math.ceil(1.5 * width);
}

export function writeAt(path: string, offset: number, bytes: Uint8Array): void {
  try {
    using file = Deno.openSync(path, { create: true, write: true });
    file.seekSync(offset, Deno.SeekMode.Start);
    for (let done = 0; done < bytes.length;) done += file.writeSync(bytes.subarray(done));
  } catch (cause) {
    throw fileError("write", path, cause);
  }
}

/** Buffers packed records, and passes them to `emit` a frame at a time. */
export class FrameWriter {
  /** Frames are written to this bucket. Change it only after a flush. */
  bucket = 0;
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  readonly #emit: (bucket: number, frame: Uint8Array) => void;
  readonly #packer: RecordPacker;
  #length = HEADER_BYTES;

  constructor(
    layout: RecordLayout,
    emit: (bucket: number, frame: Uint8Array) => void,
    frameBytes: number = FRAME_BYTES_MAX,
  ) {
    this.#packer = new RecordPacker(layout);
    this.#emit = emit;
    this.#bytes = new Uint8Array(frameBytes);
    this.#view = viewOf(this.#bytes);
  }

  add(source: Int32Array, keyAt: number, recordAt: number): void {
    if (this.#length + this.#packer.bytesMax > this.#bytes.length) this.flush();
    this.#length = this.#packer.pack(source, keyAt, recordAt, this.#view, this.#length);
  }

  flush(): void {
    if (this.#length === HEADER_BYTES) return;
    this.#view.setInt32(0, this.#length, true);
    this.#view.setUint32(4, crc32(this.#bytes.subarray(HEADER_BYTES, this.#length), this.bucket), true);
    this.#emit(this.bucket, this.#bytes.subarray(0, this.#length));
    this.#length = HEADER_BYTES;
  }
}

/** Reads and checks the frames of one file at a time, fetching many with each system call. */
export class FrameReader {
  readonly #packer: RecordPacker;
  readonly #bytes = new Uint8Array(READ_BYTES + 4);
  /** One packed byte unpacks to at most four words, so any frame fits here. */
  readonly #words = new Int32Array(4 * FRAME_BYTES_MAX);

  constructor(layout: RecordLayout) {
    this.#packer = new RecordPacker(layout);
  }

  /** Yields each frame as words: a key, its record, the next key, and so on. The next frame overwrites them. */
  *frames({ path, bucket, bytes: fileBytes }: RecordFile): Generator<Int32Array> {
    using file = Deno.openSync(path);
    const bytes = this.#bytes;
    const view = viewOf(bytes);
    const words = this.#words;
    let offset = 0;
    let at = 0;
    let filled = 0;
    while (offset < fileBytes) {
      if (filled - at < Math.min(FRAME_BYTES_MAX, fileBytes - offset)) {
        bytes.copyWithin(0, at, filled);
        const room = bytes.subarray(filled - at, Math.min(READ_BYTES, fileBytes - offset));
        if (readFully(file, path, room) < room.length) throw new DamagedBucketError(path, "is cut short");
        filled += room.length - at;
        at = 0;
      }
      const length = view.getInt32(at, true);
      const body = bytes.subarray(at + HEADER_BYTES, at + length);
      const fits = length > HEADER_BYTES && length <= Math.min(FRAME_BYTES_MAX, filled - at);
      if (!fits || crc32(body, bucket) !== view.getUint32(at + 4, true)) {
        throw new DamagedBucketError(path, `is damaged at byte ${offset}`);
      }
      yield words.subarray(0, this.#packer.unpack(view, at + HEADER_BYTES, at + length, words));
      at += length;
      offset += length;
    }
  }
}
