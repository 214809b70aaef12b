import ipaddr from "ipaddr.js";
import { type Host, parseIp } from "./endpoint.ts";

type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type IpRange = readonly [Address, number];

/** `10.0.0.0/8`, or one address. Undefined if it is neither. */
export function parseRange(text: string): IpRange | undefined {
  const [, address = "", bits] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const ip = parseIp(address);
  if (ip === undefined || (ip.network === "ipv4" && address.includes(":"))) return undefined;
  const width = ip.network === "ipv4" ? 32 : 128;
  return Number(bits ?? width) > width ? undefined : [ipaddr.parse(ip.host), Number(bits ?? width)];
}

export function addressOf({ host }: Host): Address {
  return ipaddr.parse(host);
}

export function contains([base, bits]: IpRange, address: Address): boolean {
  return base.kind() === address.kind() && address.match(base, bits);
}

function ranges(list: string): IpRange[] {
  return list.trim().split(/\s+/).map((text) => ipaddr.parseCIDR(text));
}

/** The ranges that Core will not dial, plus multicast, site-local and all IPv6 that is not global unicast. */
const RESERVED = ranges(`
  0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
  192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
  ::/3 4000::/2 8000::/1 2001:10::/28 2001:20::/28 2001:db8::/32 3fff::/20
`);
const [NAT64, TRANSLATED, SIX_TO_FOUR, TEREDO] = ranges("64:ff9b::/96 ::ffff:0:0:0/96 2002::/16 2001::/32");

/** The IPv4 address that a translator or tunnel would deliver to. */
export function wrappedIpv4(address: Address): Address | undefined {
  if (address.kind() === "ipv4") return undefined;
  const bytes = address.toByteArray();
  if (contains(NAT64!, address) || contains(TRANSLATED!, address)) return new ipaddr.IPv4(bytes.slice(12));
  if (contains(SIX_TO_FOUR!, address)) return new ipaddr.IPv4(bytes.slice(2, 6));
  return contains(TEREDO!, address) ? new ipaddr.IPv4(bytes.slice(12).map((byte) => byte ^ 0xff)) : undefined;
}

/** The addresses that `--only` and `--exclude` leave. No `only` range means all. */
export interface RangeLimits {
  readonly only: readonly IpRange[];
  readonly exclude: readonly IpRange[];
}

export function isWithin({ only, exclude }: RangeLimits, address: Address): boolean {
  const delivered = wrappedIpv4(address) ?? address;
  if (exclude.some((range) => contains(range, address) || contains(range, delivered))) return false;
  return only.length === 0 || only.some((range) => contains(range, address));
}

const covers = (outer: IpRange, [base, bits]: IpRange): boolean => outer[1] <= bits && contains(outer, base);

/** Two ranges either lie apart or one covers the other, so these are all apart. */
function outermost(list: readonly IpRange[]): IpRange[] {
  const kept: IpRange[] = [];
  for (const range of list.toSorted((a, b) => a[1] - b[1])) {
    if (!kept.some((outer) => covers(outer, range))) kept.push(range);
  }
  return kept;
}

/** How much of a family's address space lies within the limits, where 2^128 is all of it. */
export function sizeWithin({ only, exclude }: RangeLimits, family: "ipv4" | "ipv6"): bigint {
  const sizeOf = (list: readonly IpRange[]): bigint =>
    outermost(list).reduce((sum, [, bits]) => sum + (1n << BigInt(128 - bits)), 0n);
  const allowed = (only.length === 0 ? ranges("0.0.0.0/0 ::/0") : only)
    .filter((range) => range[0].kind() === family && !exclude.some((excluded) => covers(excluded, range)));
  return sizeOf(allowed) - sizeOf(exclude.filter((excluded) => allowed.some((range) => covers(range, excluded))));
}

export function isReserved(address: Address): boolean {
  const target = wrappedIpv4(address) ?? address;
  return RESERVED.some((range) => contains(range, target));
}

export function isWhollyReserved(range: IpRange): boolean {
  return RESERVED.some((reserved) => covers(reserved, range));
}

function masked(address: Address, bits: number): string {
  const kept = address.toByteArray().map((byte, index) => byte & 0xff00 >> Math.max(0, Math.min(8, bits - 8 * index)));
  return `${ipaddr.fromByteArray(kept)}/${bits}`;
}

/** The leading bits of an IP address, as text to group by. */
export function prefixOf(ip: Host, bits: { readonly ipv4: number; readonly ipv6: number }): string {
  return masked(addressOf(ip), ip.network === "ipv4" ? bits.ipv4 : bits.ipv6);
}

const HURRICANE_ELECTRIC = ipaddr.parseCIDR("2001:470::/32");

/** The group within which Core makes only one outbound connection. */
export function networkGroupOf(ip: Host): string {
  const own = addressOf(ip);
  const address = wrappedIpv4(own) ?? own;
  return masked(address, address.kind() === "ipv4" ? 16 : contains(HURRICANE_ELECTRIC, address) ? 36 : 32);
}
