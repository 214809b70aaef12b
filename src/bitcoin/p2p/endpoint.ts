import { base32nopad } from "@scure/base";
import ipaddr from "ipaddr.js";
import { hash } from "node:crypto";
import { isIPv4, isIPv6 } from "node:net";
import { concat, equalBytes } from "../bytes.ts";

export const PEER_NETWORKS = ["ipv4", "ipv6", "onion", "i2p", "cjdns"] as const;
export type PeerNetwork = typeof PEER_NETWORKS[number];

/** A node listens here. `host` is in canonical form. `network` is needed because CJDNS addresses look like IPv6. */
export interface Endpoint {
  readonly network: PeerNetwork;
  readonly host: string;
  readonly port: number;
}

export type Host = Omit<Endpoint, "port">;

const ONION_VERSION = Uint8Array.of(3);
const ONION_CHECKSUM_LABEL = new TextEncoder().encode(".onion checksum");

export function formatEndpoint({ host, port }: Pick<Endpoint, "host" | "port">): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Picks the endpoint out of a table's row. */
export function endpointOf({ network, host, port }: { network: string; host: string; port: number }): Endpoint {
  return { network: network as PeerNetwork, host, port };
}

export function isIp({ network }: Host): boolean {
  return network === "ipv4" || network === "ipv6";
}

/** Treats an IPv6 address in `fc00::/8` as CJDNS. That is only correct on a machine that is connected to CJDNS. */
export function reclassifyCjdns<Address extends Host>(address: Address): Address {
  return address.network === "ipv6" && /^fc\w\w:/.test(address.host) ? { ...address, network: "cjdns" } : address;
}

export function ipv6Text(bytes: Uint8Array): string {
  return new ipaddr.IPv6(Array.from(bytes)).toRFC5952String();
}

export function onionText(key: Uint8Array): string {
  const checksum = hash("sha3-256", concat([ONION_CHECKSUM_LABEL, key, ONION_VERSION]), "buffer").subarray(0, 2);
  return `${base32nopad.encode(concat([key, checksum, ONION_VERSION])).toLowerCase()}.onion`;
}

export function i2pText(digest: Uint8Array): string {
  return `${base32nopad.encode(digest).toLowerCase()}.b32.i2p`;
}

/** Returns the bytes that stand for a host in an `addrv2` message. */
export function hostBytes({ network, host }: Host): Uint8Array {
  if (network !== "onion" && network !== "i2p") return Uint8Array.from(ipBytes(host)!);
  return base32nopad.decode(host.slice(0, host.indexOf(".")).toUpperCase()).subarray(0, 32);
}

/** Parses an IP address into bytes. A geo file holds a million, for which `ipaddr.parse` takes ten times as long. */
export function ipBytes(text: string): number[] | undefined {
  if (isIPv4(text)) return text.split(".").map(Number);
  if (!isIPv6(text) || text.includes("%")) return undefined;
  if (text.includes(".")) return ipaddr.parse(text).toByteArray();
  const bytes: number[] = new Array(16).fill(0);
  text.split("::").forEach((side, afterGap) => {
    const groups = side === "" ? [] : side.split(":");
    let at = afterGap ? 16 - 2 * groups.length : 0;
    for (const group of groups) {
      const value = parseInt(group, 16);
      bytes[at++] = value >> 8;
      bytes[at++] = value & 255;
    }
  });
  return bytes;
}

/** Parses an IP address into canonical form. Ambiguous forms such as `010.1.1.1` are rejected. */
export function parseIp(text: string): Host | undefined {
  if (isIPv4(text)) return { network: "ipv4", host: text };
  if (!/^\w*:\w*:[\w:.]*$/.test(text)) return undefined;
  // The URL parser formats IPv6 as RFC 5952 does, and is several times faster than ipaddr on long lists.
  const host = text.includes(".") ? undefined : URL.parse(`http://[${text}]`)?.hostname.slice(1, -1);
  if (host !== undefined && !host.startsWith("::ffff:")) return { network: "ipv6", host };
  if (!ipaddr.IPv6.isValid(text)) return undefined;
  const address = ipaddr.IPv6.parse(text);
  return address.isIPv4MappedAddress()
    ? { network: "ipv4", host: address.toIPv4Address().toString() }
    : { network: "ipv6", host: address.toRFC5952String() };
}

/** Parses an IP, onion or I2P address. Returns undefined for anything else, such as a host name. */
export function parseHost(text: string): Host | undefined {
  const host = text.toLowerCase();
  if (/^[a-z2-7]{56}\.onion$/.test(host)) {
    const onion: Host = { network: "onion", host };
    return onionText(hostBytes(onion)) === host ? onion : undefined;
  }
  return /^[a-z2-7]{51}[aq]\.b32\.i2p$/.test(host) ? { network: "i2p", host } : parseIp(host);
}

/** Splits `HOST`, `HOST:PORT`, `[V6]:PORT` or a bare IPv6 address. The host is not checked. */
export function splitHostPort(text: string): { host: string; port: number | undefined } | undefined {
  const match = /^\[([^\]]+)\](?::(\d{1,5}))?$/.exec(text) ?? /^([^:[\]]+)(?::(\d{1,5}))?$/.exec(text);
  if (match === null) return ipaddr.IPv6.isValid(text) ? { host: text, port: undefined } : undefined;
  const [, host, portText] = match;
  const port = portText === undefined ? undefined : Number(portText);
  return port !== undefined && port > 65535 ? undefined : { host: host!, port };
}

const IPV4_MAPPED = Uint8Array.fromHex("00000000000000000000ffff");

export function isIpv4Mapped(bytes: Uint8Array): boolean {
  return bytes[10] === 0xff && equalBytes(bytes.subarray(0, 12), IPV4_MAPPED);
}

/** Returns the 16-byte form of an IP address, in which IPv4 is mapped into IPv6. */
export function ipBytesAsIpv6(host: Host): Uint8Array {
  return host.network === "ipv4" ? concat([IPV4_MAPPED, hostBytes(host)]) : hostBytes(host);
}
