import { crc32 } from "node:zlib";
import { BitcensusError } from "../base/errors.ts";
import { readFully } from "../base/files.ts";
import { fileError } from "../base/system_errors.ts";
import { viewOf } from "../bitcoin/bytes.ts";
import type { RecordLayout } from "./record.ts";
import { RecordPacker } from "./record_packing.ts";

/** A frame is its length in bytes, a CRC-32, and whole packed records. The CRC also covers which bucket it belongs to. */
const HEAD_BYTES = 8;
const FRAME_BYTES_MAX = 1 << 16;
const READ_BYTES = 1 << 19;

export class DamagedBucketError extends BitcensusError {
  override name = "DamagedBucketError";

  constructor(path: string, problem: string) {
    super(`The bucket file ${path} ${problem}`);
  }
}

/** The first `bytes` bytes of a file of records. */
export interface RecordFile {
  readonly path: string;
  readonly bucket: number;
  readonly bytes: number;
}

/** About the size in a file of a record with the usual key, a 20-byte hash. */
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

/** Gathers records and hands them on a frame at a time. */
export class FrameWriter {
  /** Change it only after a flush. */
  bucket = 0;
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  readonly #emit: (bucket: number, frame: Uint8Array) => void;
  readonly #packer: RecordPacker;
  #length = HEAD_BYTES;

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
    if (this.#length === HEAD_BYTES) return;
    this.#view.setInt32(0, this.#length, true);
    this.#view.setUint32(4, crc32(this.#bytes.subarray(HEAD_BYTES, this.#length), this.bucket), true);
    this.#emit(this.bucket, this.#bytes.subarray(0, this.#length));
    this.#length = HEAD_BYTES;
  }
}

/** Reads one file at a time, many frames to a call. */
export class FrameReader {
  readonly #packer: RecordPacker;
  readonly #bytes = new Uint8Array(READ_BYTES + 4);
  /** A byte of codes unpacks to four words, and no byte to more. */
  readonly #words = new Int32Array(4 * FRAME_BYTES_MAX);

  constructor(layout: RecordLayout) {
    this.#packer = new RecordPacker(layout);
  }

  /** Each frame's keys, each followed by its record. They are valid until the next frame is asked for. */
  *frames({ path, bucket, bytes: fileBytes }: RecordFile): Generator<Int32Array> {
    using file = Deno.openSync(path);
    const bytes = this.#bytes, view = viewOf(bytes), words = this.#words;
    for (let offset = 0, at = 0, filled = 0; offset < fileBytes;) {
      if (filled - at < Math.min(FRAME_BYTES_MAX, fileBytes - offset)) {
        bytes.copyWithin(0, at, filled);
        const room = bytes.subarray(filled - at, Math.min(READ_BYTES, fileBytes - offset));
        if (readFully(file, path, room) < room.length) throw new DamagedBucketError(path, "is cut short");
        [at, filled] = [0, filled - at + room.length];
      }
      const length = view.getInt32(at, true);
      const body = bytes.subarray(at + HEAD_BYTES, at + length);
      const fits = length > HEAD_BYTES && length <= Math.min(FRAME_BYTES_MAX, filled - at);
      if (!fits || crc32(body, bucket) !== view.getUint32(at + 4, true)) {
        throw new DamagedBucketError(path, `is damaged at byte ${offset}`);
      }
      yield words.subarray(0, this.#packer.unpack(view, at + HEAD_BYTES, at + length, words));
      at += length;
      offset += length;
    }
  }
}
