/** Encodes the `getheaders` message, and decodes the `headers` reply. */
import { HEADER_BYTES } from "../block.ts";
import { ByteReader, ByteWriter, hashFromHex, hashToHex, sha256d } from "../bytes.ts";

export const HEADERS_MAX = 2000;
export const LOCATOR_MAX = 101;
/** Each header is followed by a transaction count of zero. */
const ENTRY_BYTES = HEADER_BYTES + 1;

/**
 * The reply starts after the first `locator` hash that is on the peer's chain, and ends at `stop` if it gets that far.
 */
export function encodeGetHeaders(protocolVersion: number, locator: readonly string[], stop: string): Uint8Array {
  const writer = new ByteWriter().uint32(protocolVersion).compactSize(locator.length);
  for (const hash of [...locator, stop]) writer.bytes(hashFromHex(hash));
  return writer.finish();
}

/** Another chain's headers may have another size, so each is read only when it is asked for. */
export class HeadersReply {
  readonly count: number;
  /** This is the hash of the first header's parent, or undefined if the reply is empty. */
  readonly parent: string | undefined;
  readonly #entries: Uint8Array;

  /** The constructor copies `payload`, so the caller may reuse it. */
  constructor(payload: Uint8Array) {
    const reader = new ByteReader(payload, "a headers message");
    this.count = reader.compactSize();
    if (this.count > HEADERS_MAX) reader.fail(`it has ${this.count} headers`);
    this.#entries = Uint8Array.from(payload.subarray(reader.offset));
    if (this.#entries.length < this.count * ENTRY_BYTES) reader.fail(`it is too short for ${this.count} headers`);
    this.parent = this.count === 0 ? undefined : hashToHex(this.#entries.subarray(4, 36));
  }

  /** The hash is correct only if this header and those before it have Bitcoin's size. */
  hashAt(index: number): string {
    return hashToHex(sha256d(this.#entries.subarray(index * ENTRY_BYTES, index * ENTRY_BYTES + HEADER_BYTES)));
  }
}
