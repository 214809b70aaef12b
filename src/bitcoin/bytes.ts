import { Buffer } from "node:buffer";
import { hash } from "node:crypto";
import { DecodeError } from "../base/errors.ts";

export function sha256d(bytes: Uint8Array): Uint8Array {
  return hash("sha256", hash("sha256", bytes, "buffer"), "buffer");
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function concat(parts: readonly Uint8Array[]): Uint8Array {
  return Buffer.concat(parts);
}

export function equalBytes(left: Uint8Array, right: Uint8Array): boolean {
  return Buffer.compare(left, right) === 0;
}

/** Hashes are serialised in internal byte order, and displayed reversed. */
export function hashToHex(bytes: Uint8Array): string {
  return Uint8Array.from(bytes).reverse().toHex();
}

export function hashFromHex(hex: string): Uint8Array {
  return Uint8Array.fromHex(hex).reverse();
}

/** Reads bytes in order, and throws rather than read past the end. `what` names the bytes in errors. */
export class ByteReader {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  readonly what: string;
  offset = 0;
  readonly #origin: number;

  /** `origin` is the offset of `bytes` in a larger file, for error messages. */
  constructor(bytes: Uint8Array, what: string, origin = 0) {
    this.#origin = origin;
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.what = what;
  }

  get position(): number {
    return this.#origin + this.offset;
  }

  get remaining(): number {
    return this.bytes.length - this.offset;
  }

  fail(problem: string): never {
    throw new DecodeError(`Cannot decode ${this.what}: ${problem}`);
  }

  /** Moves past `length` bytes and returns where they start. */
  skip(length: number): number {
    const start = this.offset;
    if (length > this.bytes.length - start) {
      this.fail(`it ends early, ${length} bytes are due at byte ${this.position}`);
    }
    this.offset = start + length;
    return start;
  }

  take(length: number): Uint8Array {
    return this.bytes.subarray(this.skip(length), this.offset);
  }

  uint8(): number {
    return this.bytes[this.skip(1)]!;
  }

  uint32(): number {
    return this.view.getUint32(this.skip(4), true);
  }

  int32(): number {
    return this.view.getInt32(this.skip(4), true);
  }

  uint64(): bigint {
    return this.view.getBigUint64(this.skip(8), true);
  }

  /** Reads a CompactSize, and rejects a non-minimal one. Values past 2^53 are rounded; no valid count is that large. */
  compactSize(): number {
    const first = this.uint8();
    if (first < 253) return first;
    const value = first === 253
      ? this.view.getUint16(this.skip(2), true)
      : first === 254
      ? this.uint32()
      : Number(this.uint64());
    if (value < (first === 253 ? 253 : first === 254 ? 2 ** 16 : 2 ** 32)) {
      this.fail(`the number ${value} before byte ${this.position} is not in its shortest form`);
    }
    return value;
  }

  expectEnd(): void {
    if (this.remaining > 0) this.fail(`${this.remaining} bytes follow its end`);
  }
}

/** Builds little-endian byte strings. */
export class ByteWriter {
  #bytes = new Uint8Array(64);
  #view = viewOf(this.#bytes);
  #length = 0;

  get length(): number {
    return this.#length;
  }

  #reserve(length: number): number {
    const start = this.#length;
    this.#length += length;
    if (this.#length > this.#bytes.length) {
      const larger = new Uint8Array(this.#length * 2);
      larger.set(this.#bytes);
      this.#bytes = larger;
      this.#view = viewOf(larger);
    }
    return start;
  }

  bytes(bytes: ArrayLike<number>): this {
    const start = this.#reserve(bytes.length);
    this.#bytes.set(bytes, start);
    return this;
  }

  uint8(value: number): this {
    const start = this.#reserve(1);
    this.#bytes[start] = value;
    return this;
  }

  uint16(value: number): this {
    return this.uint8(value).uint8(value >> 8);
  }

  uint16BigEndian(value: number): this {
    return this.uint8(value >> 8).uint8(value);
  }

  uint32(value: number): this {
    const start = this.#reserve(4);
    this.#view.setUint32(start, value, true);
    return this;
  }

  uint64(value: bigint | number): this {
    const start = this.#reserve(8);
    this.#view.setBigUint64(start, BigInt(value), true);
    return this;
  }

  compactSize(value: number): this {
    if (value < 253) return this.uint8(value);
    if (value < 2 ** 16) return this.uint8(253).uint16(value);
    return value < 2 ** 32 ? this.uint8(254).uint32(value) : this.uint8(255).uint64(value);
  }

  /** Writes a CompactSize length, and then the bytes. */
  sized(bytes: ArrayLike<number>): this {
    return this.compactSize(bytes.length).bytes(bytes);
  }

  finish(): Uint8Array {
    return this.#bytes.subarray(0, this.#length);
  }
}
