import { crc32 } from "node:zlib";
import { BitcensusError, messageOf } from "../base/errors.ts";
import { readFully } from "../base/files.ts";
import { keyWordsOf } from "../bitcoin/address_key.ts";
import { TOTAL_WORDS } from "../store/row_batch.ts";
import { ENTRY_WORDS } from "./table.ts";

/** A frame is its length in words, a CRC-32, and whole records. The CRC also covers which bucket it belongs to. */
const HEAD_WORDS = 2;
const FRAME_WORDS_MAX = 1 << 16;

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

function bytesOf(words: Int32Array, start: number, end: number): Uint8Array {
  return new Uint8Array(words.buffer, 4 * start, 4 * (end - start));
}

export function writeAt(path: string, offset: number, bytes: Uint8Array): void {
  try {
    using file = Deno.openSync(path, { create: true, write: true });
    file.seekSync(offset, Deno.SeekMode.Start);
    for (let done = 0; done < bytes.length;) done += file.writeSync(bytes.subarray(done));
  } catch (cause) {
    throw new BitcensusError(`Cannot write ${path}: ${messageOf(cause)}. Make room, then run the same command`, {
      cause,
    });
  }
}

/** Gathers records and hands them on a frame at a time. */
export class FrameWriter {
  /** Changed only when flushed. */
  bucket = 0;
  readonly #words: Int32Array;
  readonly #emit: (bucket: number, frame: Uint8Array) => void;
  #length = HEAD_WORDS;

  constructor(emit: (bucket: number, frame: Uint8Array) => void, frameWords: number = FRAME_WORDS_MAX) {
    this.#emit = emit;
    this.#words = new Int32Array(frameWords);
  }

  add(source: Int32Array, keyAt: number, totalsAt: number): void {
    const words = this.#words;
    if (this.#length + ENTRY_WORDS > words.length) this.flush();
    let length = this.#length;
    for (let word = 0, count = keyWordsOf(source[keyAt]!); word < count; word++) {
      words[length++] = source[keyAt + word]!;
    }
    for (let word = 0; word < TOTAL_WORDS; word++) words[length++] = source[totalsAt + word]!;
    this.#length = length;
  }

  flush(): void {
    if (this.#length === HEAD_WORDS) return;
    this.#words[0] = this.#length;
    this.#words[1] = crc32(bytesOf(this.#words, HEAD_WORDS, this.#length), this.bucket);
    this.#emit(this.bucket, bytesOf(this.#words, 0, this.#length));
    this.#length = HEAD_WORDS;
  }
}

/** Each frame's records, valid until the next is asked for. */
export function* readFrames({ path, bucket, bytes }: RecordFile): Generator<Int32Array> {
  using file = Deno.openSync(path);
  const words = new Int32Array(FRAME_WORDS_MAX);
  const fill = (start: number, end: number): void => {
    if (readFully(file, bytesOf(words, start, end)) < 4 * (end - start)) {
      throw new DamagedBucketError(path, "is cut short");
    }
  };
  for (let offset = 0; offset < bytes; offset += 4 * words[0]!) {
    fill(0, HEAD_WORDS);
    const length = words[0]!;
    const fits = length > HEAD_WORDS && length <= FRAME_WORDS_MAX && offset + 4 * length <= bytes;
    if (fits) fill(HEAD_WORDS, length);
    if (!fits || crc32(bytesOf(words, HEAD_WORDS, length), bucket) !== words[1]! >>> 0) {
      throw new DamagedBucketError(path, `is damaged at byte ${offset}`);
    }
    yield words.subarray(HEAD_WORDS, length);
  }
}
