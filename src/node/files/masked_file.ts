import { readFully } from "../../base/files.ts";
import { fileError } from "../../base/system_errors.ts";
import type { ReadableFile, RecordKind } from "../../bitcoin/block_file.ts";
import { blockFilePath } from "../config/blocks_folder.ts";

export const KEY_BYTES = 8;

/** Describes a node's blocks folder that is known to be readable. */
export interface BlockFiles {
  readonly folder: string;
  /** Core XORs its block files with this key. */
  readonly key: Uint8Array;
  readonly magic: Uint8Array;
}

/** Several files can share one growing buffer, so that reads seldom allocate. */
export class ReadBuffer {
  #words = new Int32Array(0);

  atLeast(bytes: number): Int32Array {
    if (4 * this.#words.length < bytes) this.#words = new Int32Array(bytes >> 1);
    return this.#words;
  }
}

/** Reads a blk or rev file, and removes Core's XOR mask. A missing file reads as empty. */
export class MaskedFile implements ReadableFile, Disposable {
  readonly size: number;
  readonly #path: string;
  readonly #file: Deno.FsFile | undefined;
  readonly #key: Int32Array;
  readonly #buffer: ReadBuffer;

  constructor({ folder, key }: BlockFiles, { prefix }: RecordKind, number: number, buffer = new ReadBuffer()) {
    this.#path = blockFilePath(folder, prefix, number);
    this.#key = new Int32Array(key.slice().buffer);
    this.#buffer = buffer;
    try {
      this.#file = Deno.openSync(this.#path);
    } catch (cause) {
      if (!(cause instanceof Deno.errors.NotFound)) throw fileError("read", this.#path, cause);
    }
    this.size = this.#file?.statSync().size ?? 0;
  }

  read(offset: number, length: number): Uint8Array {
    // Start the read at a multiple of the key's length, so that it can be unmasked a word at a time.
    const padding = offset % KEY_BYTES;
    const words = this.#buffer.atLeast(padding + length + KEY_BYTES);
    const bytes = new Uint8Array(words.buffer, 0, padding + length);
    let count: number;
    try {
      this.#file?.seekSync(offset - padding, Deno.SeekMode.Start);
      count = this.#file === undefined ? 0 : readFully(this.#file, this.#path, bytes);
    } catch (cause) {
      throw fileError("read", this.#path, cause);
    }
    unmask(words, count + 3 >> 2, this.#key[0]!, this.#key[1]!);
    return bytes.subarray(padding, count);
  }

  [Symbol.dispose](): void {
    this.#file?.close();
  }
}

function unmask(words: Int32Array, count: number, even: number, odd: number): void {
  if ((even | odd) === 0) return;
  for (let index = 0; index < count; index += 2) {
    words[index]! ^= even;
    words[index + 1]! ^= odd;
  }
}
