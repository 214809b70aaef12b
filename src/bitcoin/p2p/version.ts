import { printable } from "../../base/text.ts";
import { ByteReader, ByteWriter } from "../bytes.ts";

export const USER_AGENT_BYTES_MAX = 256;
const NETWORK_ADDRESS_BYTES = 26;

/** Holds what a node says about itself. None of it is verified. */
export interface Version {
  readonly protocolVersion: number;
  readonly services: bigint;
  readonly nonce: bigint;
  /** The text is safe to print and store: invalid UTF-8 is replaced and control characters are escaped. */
  readonly userAgent: string;
  /** This is -1 if the node does not say. */
  readonly height: number;
}

export function decodeVersion(payload: Uint8Array): Version {
  const reader = new ByteReader(payload, "a version message");
  const protocolVersion = reader.int32();
  const services = reader.uint64();
  reader.skip(8 + NETWORK_ADDRESS_BYTES);
  let nonce = 0n;
  if (reader.remaining > 0) {
    reader.skip(NETWORK_ADDRESS_BYTES);
    nonce = reader.uint64();
  }
  const agentLength = reader.remaining > 0 ? reader.compactSize() : 0;
  if (agentLength > USER_AGENT_BYTES_MAX) reader.fail(`its user agent has ${agentLength} bytes`);
  const userAgent = printable(new TextDecoder().decode(reader.take(agentLength)));
  return { protocolVersion, services, nonce, userAgent, height: reader.remaining > 0 ? reader.int32() : -1 };
}

/** Leaves both addresses zero, so that no peer learns one from us, and asks for no transactions. */
export function encodeVersion(version: Version, wallMs: number): Uint8Array {
  return new ByteWriter()
    .uint32(version.protocolVersion).uint64(version.services).uint64(Math.floor(wallMs / 1000))
    .bytes(new Uint8Array(2 * NETWORK_ADDRESS_BYTES)).uint64(version.nonce)
    .sized(new TextEncoder().encode(version.userAgent)).uint32(version.height).uint8(0).finish();
}
