/** Implements BIP324's key schedule and packet encryption. */
import { elligatorSwift } from "@scure/btc-signer/p2p.js";
import { type Cipheriv, createCipheriv, createDecipheriv, hkdfSync } from "node:crypto";
import { ByteWriter, concat } from "../bytes.ts";
import { FrameError } from "./frames.ts";

export const LENGTH_BYTES = 3;
export const TAG_BYTES = 16;
export const TERMINATOR_BYTES = 16;
export const DECOY_FLAG = 0x80;
const KEY_BYTES = 32;
const REKEY_INTERVAL = 224;
const AEAD = "chacha20-poly1305";
const EMPTY = new Uint8Array(0);

export interface KeyPair {
  readonly privateKey: Uint8Array;
  readonly publicKey: Uint8Array;
}

function nonceOf(low: number, epoch: number): Uint8Array {
  return new ByteWriter().uint32(low).uint64(epoch).finish();
}

/** Returns the first bytes of a cipher's keystream. Deno frees a cipher only when `final` is called. */
function keystreamOf(cipher: Cipheriv, length: number): Uint8Array {
  return concat([cipher.update(new Uint8Array(length)), cipher.final()]);
}

/** Returns one epoch of the length cipher's keystream: a mask for each packet's length, then the next key. */
function lengthKeystream(key: Uint8Array, epoch: number): Uint8Array {
  // This cipher's nonce starts with its block counter.
  const cipher = createCipheriv("chacha20", key, concat([new Uint8Array(4), nonceOf(0, epoch)]));
  return keystreamOf(cipher, REKEY_INTERVAL * LENGTH_BYTES + KEY_BYTES);
}

/** Holds the length cipher and the packet cipher for one direction. Each takes a new key every 224 packets. */
class Direction {
  #lengthKeystream: Uint8Array;
  #lengthCount = 0;
  #key: Uint8Array;
  #packetCount = 0;

  constructor(lengthKey: Uint8Array, packetKey: Uint8Array) {
    this.#lengthKeystream = lengthKeystream(lengthKey, 0);
    this.#key = packetKey;
  }

  cryptLength(bytes: Uint8Array): Uint8Array {
    const maskAt = this.#lengthCount % REKEY_INTERVAL * LENGTH_BYTES;
    const result = Uint8Array.from(bytes, (byte, index) => byte ^ this.#lengthKeystream[maskAt + index]!);
    this.#lengthCount++;
    if (this.#lengthCount % REKEY_INTERVAL === 0) {
      this.#lengthKeystream = lengthKeystream(
        this.#lengthKeystream.subarray(-KEY_BYTES),
        this.#lengthCount / REKEY_INTERVAL,
      );
    }
    return result;
  }

  seal(plain: Uint8Array, associated: Uint8Array): Uint8Array {
    const cipher = createCipheriv(AEAD, ...this.#nextKeyAndNonce(), { authTagLength: TAG_BYTES });
    cipher.setAAD(associated, { plaintextLength: plain.length });
    return concat([cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  open(sealed: Uint8Array, associated: Uint8Array): Uint8Array {
    const cipher = createDecipheriv(AEAD, ...this.#nextKeyAndNonce(), { authTagLength: TAG_BYTES });
    cipher.setAAD(associated, { plaintextLength: sealed.length - TAG_BYTES });
    cipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    try {
      return concat([cipher.update(sealed.subarray(0, -TAG_BYTES)), cipher.final()]);
    } catch {
      throw new FrameError("ChecksumMismatch");
    }
  }

  #nextKeyAndNonce(): [key: Uint8Array, nonce: Uint8Array] {
    const key = this.#key;
    const epoch = Math.floor(this.#packetCount / REKEY_INTERVAL);
    const nonce = nonceOf(this.#packetCount % REKEY_INTERVAL, epoch);
    this.#packetCount++;
    if (this.#packetCount % REKEY_INTERVAL === 0) {
      const cipher = createCipheriv(AEAD, key, nonceOf(0xffffffff, epoch), { authTagLength: TAG_BYTES });
      this.#key = keystreamOf(cipher, KEY_BYTES);
    }
    return [key, nonce];
  }
}

export class V2Cipher {
  readonly sendTerminator: Uint8Array;
  readonly receiveTerminator: Uint8Array;
  readonly #send: Direction;
  readonly #receive: Direction;

  constructor(
    magic: Uint8Array,
    { ours, theirs, initiating }: { ours: KeyPair; theirs: Uint8Array; initiating: boolean },
  ) {
    const secret = elligatorSwift.getSharedSecretBip324(ours.privateKey, theirs, ours.publicKey, initiating);
    const salt = concat([new TextEncoder().encode("bitcoin_v2_shared_secret"), magic]);
    const key = (label: string): Uint8Array => new Uint8Array(hkdfSync("sha256", secret, salt, label, KEY_BYTES));
    const directionOf = (role: string): Direction => new Direction(key(`${role}_L`), key(`${role}_P`));
    this.#send = directionOf(initiating ? "initiator" : "responder");
    this.#receive = directionOf(initiating ? "responder" : "initiator");
    const terminators = key("garbage_terminators");
    const initiatorTerminator = terminators.subarray(0, TERMINATOR_BYTES);
    const responderTerminator = terminators.subarray(TERMINATOR_BYTES);
    this.sendTerminator = initiating ? initiatorTerminator : responderTerminator;
    this.receiveTerminator = initiating ? responderTerminator : initiatorTerminator;
  }

  encrypt(
    contents: Uint8Array,
    { associated = EMPTY, decoy = false }: { associated?: Uint8Array; decoy?: boolean } = {},
  ): Uint8Array {
    const length = new ByteWriter().uint32(contents.length).finish().subarray(0, LENGTH_BYTES);
    const plain = concat([Uint8Array.of(decoy ? DECOY_FLAG : 0), contents]);
    return concat([this.#send.cryptLength(length), this.#send.seal(plain, associated)]);
  }

  /** Returns the length of the next packet's contents. */
  decryptLength(bytes: Uint8Array): number {
    return this.#receive.cryptLength(bytes).reduceRight((length, byte) => length * 256 + byte, 0);
  }

  /** Returns the packet's header byte, followed by its contents. */
  decrypt(sealed: Uint8Array, associated: Uint8Array): Uint8Array {
    return this.#receive.open(sealed, associated);
  }
}
