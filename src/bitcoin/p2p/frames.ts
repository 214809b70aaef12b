import { DecodeError } from "../../base/errors.ts";
import { ByteWriter, concat, equalBytes, sha256d, viewOf } from "../bytes.ts";

const HEADER_BYTES = 24;
export const COMMAND_BYTES = 12;
/** Core sets the same limit on a message. */
export const PAYLOAD_BYTES_MAX = 4_000_000;
const EMPTY = new Uint8Array(0);
const EMPTY_CHECKSUM = sha256d(EMPTY).subarray(0, 4);

export interface Message {
  readonly command: string;
  readonly payload: Uint8Array;
}

export type FrameFault = "MagicMismatch" | "ChecksumMismatch" | "MessageTooLarge";

export class FrameError extends DecodeError {
  readonly fault: FrameFault;

  constructor(fault: FrameFault) {
    super(`Cannot decode a P2P message: ${fault}`);
    this.fault = fault;
  }
}

export function commandBytes(command: string): Uint8Array {
  const bytes = new Uint8Array(COMMAND_BYTES);
  new TextEncoder().encodeInto(command, bytes);
  return bytes;
}

export function commandText(bytes: Uint8Array): string {
  return String.fromCharCode(...bytes).replace(/\0+$/, "");
}

/** The checksum of an empty payload is precomputed, because most handshake messages are empty. */
function checksumOf(payload: Uint8Array): Uint8Array {
  return payload.length === 0 ? EMPTY_CHECKSUM : sha256d(payload).subarray(0, 4);
}

function encodeFrame(magic: Uint8Array, { command, payload }: Message): Uint8Array {
  return new ByteWriter().bytes(magic).bytes(commandBytes(command)).uint32(payload.length)
    .bytes(checksumOf(payload)).bytes(payload).finish();
}

export function message(command: string, payload: Uint8Array = EMPTY): Message {
  return { command, payload };
}

/**
 * Splits a v1 byte stream into messages. Only the commands in `limits` are buffered; others are yielded with an empty
 * payload. Buffers grow as bytes arrive, so a false length cannot make it allocate memory.
 */
export class FrameReader {
  readonly #magic: Uint8Array;
  readonly #limits: ReadonlyMap<string, number>;
  readonly #header = new Uint8Array(HEADER_BYTES);
  #headerLength = 0;
  #command = "";
  #payloadBytesLeft = 0;
  #payload: ByteWriter | undefined;

  constructor(magic: Uint8Array, limits: ReadonlyMap<string, number>) {
    this.#magic = magic;
    this.#limits = limits;
  }

  /** Yields the messages that `bytes` completes. Each is valid until the caller reuses `bytes`. */
  *push(bytes: Uint8Array): Generator<Message> {
    let offset = 0;
    while (offset < bytes.length) {
      if (this.#headerLength < HEADER_BYTES) {
        const part = bytes.subarray(offset, offset + HEADER_BYTES - this.#headerLength);
        offset += part.length;
        if (!this.#addToHeader(part)) return;
      }
      let part = bytes.subarray(offset, offset + this.#payloadBytesLeft);
      offset += part.length;
      this.#payloadBytesLeft -= part.length;
      if (!this.#limits.has(this.#command)) part = EMPTY;
      else if (this.#payloadBytesLeft > 0 || this.#payload !== undefined) {
        this.#payload ??= new ByteWriter();
        part = this.#payload.bytes(part).finish();
      }
      if (this.#payloadBytesLeft > 0) return;
      this.#headerLength = 0;
      this.#payload = undefined;
      if (this.#limits.has(this.#command) && !equalBytes(checksumOf(part), this.#header.subarray(20))) {
        throw new FrameError("ChecksumMismatch");
      }
      yield message(this.#command, part);
    }
  }

  /** Returns true once the header is complete. */
  #addToHeader(part: Uint8Array): boolean {
    this.#header.set(part, this.#headerLength);
    this.#headerLength += part.length;
    for (let index = 0; index < Math.min(4, this.#headerLength); index++) {
      if (this.#header[index] !== this.#magic[index]) throw new FrameError("MagicMismatch");
    }
    if (this.#headerLength < HEADER_BYTES) return false;
    this.#command = commandText(this.#header.subarray(4, 4 + COMMAND_BYTES));
    this.#payloadBytesLeft = viewOf(this.#header).getUint32(16, true);
    if (this.#payloadBytesLeft > (this.#limits.get(this.#command) ?? PAYLOAD_BYTES_MAX)) {
      throw new FrameError("MessageTooLarge");
    }
    return true;
  }
}

export function encodeFrames(magic: Uint8Array, messages: readonly Message[]): Uint8Array {
  return concat(messages.map((item) => encodeFrame(magic, item)));
}
