import { ByteReader, ByteWriter } from "../bytes.ts";
import {
  type Endpoint,
  type Host,
  hostBytes,
  i2pText,
  ipBytesAsIpv6,
  ipv6Text,
  isIpv4Mapped,
  onionText,
  type PeerNetwork,
} from "./endpoint.ts";

export const ADDR_ENTRIES_MAX = 1000;
const ADDRESS_BYTES_MAX = 512;

/** A peer announced this unverified address. `time` says when the peer last heard of it, in Unix seconds. */
export interface Gossip extends Endpoint {
  readonly time: number;
}

/** BIP155 defines these network ids and address lengths. */
const NETWORK_IDS: Readonly<Record<PeerNetwork, number>> = { ipv4: 1, ipv6: 2, onion: 4, i2p: 5, cjdns: 6 };
const LENGTH_BY_ID: readonly (number | undefined)[] = [undefined, 4, 16, undefined, 32, 32, 16];
/** Core has used these IPv6 prefixes to encode Tor v2 addresses and internal names. */
const RETIRED_PREFIXES = ["fd87:d87e:eb43:", "fd6b:88c0:8724:"];

/** Packs an IPv4 address and port into one number, so that known addresses can be skipped without building a string. */
export type Ipv4Key = number;

export function ipv4KeyOf({ host, port }: Endpoint): Ipv4Key {
  return host.split(".").reduce((key, octet) => key * 256 + Number(octet), 0) * 65536 + port;
}

function ipv6Of(bytes: Uint8Array): Host | undefined {
  const host = ipv6Text(bytes);
  return RETIRED_PREFIXES.some((prefix) => host.startsWith(prefix)) ? undefined : { network: "ipv6", host };
}

/** Returns an IPv4 address as a number, and undefined for an address that is ignored. */
function readLegacyHost(reader: ByteReader): Host | number | undefined {
  reader.skip(8);
  const bytes = reader.take(16);
  return isIpv4Mapped(bytes) ? reader.view.getUint32(reader.offset - 4) : ipv6Of(bytes);
}

function readBip155Host(reader: ByteReader): Host | number | undefined {
  reader.compactSize();
  const id = reader.uint8();
  const length = reader.compactSize();
  if (length > ADDRESS_BYTES_MAX || length !== (LENGTH_BY_ID[id] ?? length)) {
    reader.fail(`an address of network ${id} has ${length} bytes`);
  }
  if (id === NETWORK_IDS.ipv4) return reader.view.getUint32(reader.skip(4));
  const bytes = reader.take(length);
  if (id === NETWORK_IDS.ipv6) return isIpv4Mapped(bytes) ? undefined : ipv6Of(bytes);
  if (id === NETWORK_IDS.onion) return { network: "onion", host: onionText(bytes) };
  if (id === NETWORK_IDS.i2p) return { network: "i2p", host: i2pText(bytes) };
  return id === NETWORK_IDS.cjdns && bytes[0] === 0xfc ? { network: "cjdns", host: ipv6Text(bytes) } : undefined;
}

export interface AddrMessage {
  /** Counts every entry on the wire, including those of unknown and retired networks. */
  readonly count: number;
  readonly entries: Gossip[];
}

export function decodeAddr(command: "addr" | "addrv2", payload: Uint8Array): AddrMessage {
  return decodeNewAddr(command, payload, () => false);
}

/** Like `decodeAddr`, but leaves out the IPv4 entries that the caller already knows. */
export function decodeNewAddr(
  command: "addr" | "addrv2",
  payload: Uint8Array,
  isKnown: (key: Ipv4Key) => boolean,
): AddrMessage {
  const reader = new ByteReader(payload, `an ${command} message`);
  const count = reader.compactSize();
  if (count > ADDR_ENTRIES_MAX) reader.fail(`it has ${count} entries`);
  const entries: Gossip[] = [];
  for (let index = 0; index < count; index++) {
    const time = reader.uint32();
    const host = command === "addr" ? readLegacyHost(reader) : readBip155Host(reader);
    const port = reader.view.getUint16(reader.skip(2));
    if (typeof host === "object") entries.push({ network: host.network, host: host.host, port, time });
    else if (host !== undefined && !isKnown(host * 65536 + port)) {
      const text = [host >>> 24, host >>> 16 & 255, host >>> 8 & 255, host & 255].join(".");
      entries.push({ network: "ipv4", host: text, port, time });
    }
  }
  return { count, entries };
}

/**
 * Encodes one entry of a message, which is a CompactSize count and then its entries. `addr` carries only IP addresses.
 */
export function encodeAddrEntry(command: "addr" | "addrv2", entry: Gossip): Uint8Array {
  const writer = new ByteWriter().uint32(entry.time);
  if (command === "addr") writer.uint64(1).bytes(ipBytesAsIpv6(entry));
  else writer.compactSize(1).uint8(NETWORK_IDS[entry.network]).sized(hostBytes(entry));
  return writer.uint16BigEndian(entry.port).finish();
}
