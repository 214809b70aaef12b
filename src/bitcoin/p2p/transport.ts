import { elligatorSwift } from "@scure/btc-signer/p2p.js";
import { Buffer } from "node:buffer";
import { randomBytes, randomInt } from "node:crypto";
import { ByteWriter, concat } from "../bytes.ts";
import {
  COMMAND_BYTES,
  commandBytes,
  commandText,
  encodeFrames,
  FrameError,
  FrameReader,
  type Message,
  message,
  PAYLOAD_BYTES_MAX,
} from "./frames.ts";
import { DECOY_FLAG, type KeyPair, LENGTH_BYTES, TAG_BYTES, TERMINATOR_BYTES, V2Cipher } from "./v2_cipher.ts";

export type TransportName = "v1" | "v2";
/** Maps each command that is read to the largest payload that it may have. */
export type PayloadLimits = ReadonlyMap<string, number>;

/** Converts between messages and a byte stream, and does no I/O itself. */
export interface Transport {
  /** Yields the messages that `bytes` completes. Each is valid until the caller reuses `bytes`. */
  push(bytes: Uint8Array): Iterable<Message>;
  /**
   * Returns the bytes to write next. Call it after every `push`, even with no messages: handshake bytes may be waiting.
   */
  encode(messages: readonly Message[]): Uint8Array;
}

export function v1Transport(magic: Uint8Array, limits: PayloadLimits): Transport {
  const frames = new FrameReader(magic, limits);
  return { push: (bytes) => frames.push(bytes), encode: (messages) => encodeFrames(magic, messages) };
}

const PUBLIC_KEY_BYTES = 64;
const GARBAGE_BYTES_MAX = 4095;
const SHORT_IDS: ReadonlyMap<string, number> = new Map([
  ["addr", 1],
  ["getheaders", 12],
  ["headers", 13],
  ["ping", 18],
  ["pong", 19],
  ["addrv2", 28],
]);
const SHORT_COMMANDS: ReadonlyMap<number, string> = new Map(Array.from(SHORT_IDS, ([command, id]) => [id, command]));
const EMPTY = new Uint8Array(0);

function encodeContents({ command, payload }: Message): Uint8Array {
  const id = SHORT_IDS.get(command);
  return concat([Uint8Array.of(id ?? 0), id === undefined ? commandBytes(command) : EMPTY, payload]);
}

function decodeContents(contents: Uint8Array): Message {
  const shortId = contents[0]!;
  if (shortId !== 0) return message(SHORT_COMMANDS.get(shortId) ?? "", contents.subarray(1));
  return message(commandText(contents.subarray(1, 1 + COMMAND_BYTES)), contents.subarray(1 + COMMAND_BYTES));
}

/** Implements the BIP324 transport. Buffers grow as bytes arrive, so a false length cannot make it allocate memory. */
export class V2Transport implements Transport {
  readonly #magic: Uint8Array;
  readonly #limits: PayloadLimits;
  readonly #initiating: boolean;
  readonly #keys: KeyPair;
  readonly #garbage: Uint8Array = randomBytes(randomInt(256));
  readonly #outbox: Uint8Array[];
  readonly #unsent: Message[] = [];
  #cipher: V2Cipher | undefined;
  #inbox = new ByteWriter();
  /**
   * The next packet authenticates this data: the peer's garbage, then nothing. It is undefined until the garbage ends.
   */
  #associatedData: Uint8Array | undefined;
  #nextContentsLength: number | undefined;
  #gotVersionPacket = false;

  constructor(
    magic: Uint8Array,
    limits: PayloadLimits,
    { initiating = true, keys = elligatorSwift.keygen() as KeyPair } = {},
  ) {
    this.#magic = magic;
    this.#limits = limits;
    this.#initiating = initiating;
    this.#keys = keys;
    this.#outbox = [keys.publicKey, this.#garbage];
  }

  encode(messages: readonly Message[]): Uint8Array {
    this.#unsent.push(...messages);
    const cipher = this.#cipher;
    const packets = cipher === undefined
      ? []
      : this.#unsent.splice(0).map((each) => cipher.encrypt(encodeContents(each)));
    return concat([...this.#outbox.splice(0), ...packets]);
  }

  *push(bytes: Uint8Array): Generator<Message> {
    const buffered = this.#inbox.bytes(bytes).finish();
    let rest = buffered;
    const take = (length: number): Uint8Array => {
      const taken = rest.subarray(0, length);
      rest = rest.subarray(length);
      return taken;
    };
    if (this.#cipher === undefined && rest.length >= PUBLIC_KEY_BYTES) this.#startEncryption(take(PUBLIC_KEY_BYTES));
    const cipher = this.#cipher;
    if (cipher === undefined) return;
    if (this.#associatedData === undefined) {
      const searched = Buffer.from(rest.subarray(0, GARBAGE_BYTES_MAX + TERMINATOR_BYTES));
      const end = searched.indexOf(cipher.receiveTerminator);
      if (end >= 0) this.#associatedData = take(end + TERMINATOR_BYTES).subarray(0, end);
      else if (searched.length === GARBAGE_BYTES_MAX + TERMINATOR_BYTES) throw new FrameError("MagicMismatch");
    }
    while (this.#associatedData !== undefined && rest.length >= LENGTH_BYTES) {
      this.#nextContentsLength ??= cipher.decryptLength(take(LENGTH_BYTES));
      const length = this.#nextContentsLength;
      if (length > 1 + COMMAND_BYTES + PAYLOAD_BYTES_MAX) throw new FrameError("MessageTooLarge");
      if (rest.length < 1 + length + TAG_BYTES) break;
      const plain = cipher.decrypt(take(1 + length + TAG_BYTES), this.#associatedData);
      this.#associatedData = EMPTY;
      this.#nextContentsLength = undefined;
      const headerByte = plain[0]!;
      if (headerByte & DECOY_FLAG) continue;
      if (this.#gotVersionPacket) yield this.#checkSize(decodeContents(plain.subarray(1)));
      this.#gotVersionPacket = true;
    }
    if (rest !== buffered) this.#inbox = new ByteWriter().bytes(rest);
  }

  #startEncryption(theirs: Uint8Array): void {
    const cipher = new V2Cipher(this.#magic, { ours: this.#keys, theirs, initiating: this.#initiating });
    this.#cipher = cipher;
    this.#outbox.push(cipher.sendTerminator, cipher.encrypt(EMPTY, { associated: this.#garbage }));
  }

  #checkSize(received: Message): Message {
    if (received.payload.length <= (this.#limits.get(received.command) ?? Infinity)) return received;
    throw new FrameError("MessageTooLarge");
  }
}
