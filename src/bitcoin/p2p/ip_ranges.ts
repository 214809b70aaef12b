import ipaddr from "ipaddr.js";
import { type Host, parseIp } from "./endpoint.ts";

type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type IpRange = readonly [base: Address, prefixBits: number];

/** Parses a range such as `10.0.0.0/8`, or a single address. Returns undefined for anything else. */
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

/** Lists the ranges that Core will not dial, plus multicast, site-local and all IPv6 that is not global unicast. */
const RESERVED = ranges(`
  0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
  192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
  ::/3 4000::/2 8000::/1 2001:10::/28 2001:20::/28 2001:db8::/32 3fff::/20
`);
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");
const IPV4_TRANSLATED = ipaddr.parseCIDR("::ffff:0:0:0/96");
const SIX_TO_FOUR = ipaddr.parseCIDR("2002::/16");
const TEREDO = ipaddr.parseCIDR("2001::/32");

/** Returns the IPv4 address that a translator or tunnel would deliver to, if the address embeds one. */
function embeddedIpv4(address: Address): Address | undefined {
  if (address.kind() === "ipv4") return undefined;
  const bytes = address.toByteArray();
  if (contains(NAT64, address) || contains(IPV4_TRANSLATED, address)) return new ipaddr.IPv4(bytes.slice(12));
  if (contains(SIX_TO_FOUR, address)) return new ipaddr.IPv4(bytes.slice(2, 6));
  return contains(TEREDO, address) ? new ipaddr.IPv4(bytes.slice(12).map((byte) => byte ^ 0xff)) : undefined;
}

/** Holds the ranges of `--only` and `--exclude`. An empty `only` allows every address. */
export interface RangeLimits {
  readonly only: readonly IpRange[];
  readonly exclude: readonly IpRange[];
}

export function isWithinLimits({ only, exclude }: RangeLimits, address: Address): boolean {
  const delivered = embeddedIpv4(address) ?? address;
  if (exclude.some((range) => contains(range, address) || contains(range, delivered))) return false;
  return only.length === 0 || only.some((range) => contains(range, address));
}

function covers(outer: IpRange, [innerBase, innerBits]: IpRange): boolean {
  const [, outerBits] = outer;
  return outerBits <= innerBits && contains(outer, innerBase);
}

/** Drops each range that another covers. CIDR ranges never overlap partly, so those that remain are disjoint. */
function outermost(list: readonly IpRange[]): IpRange[] {
  const kept: IpRange[] = [];
  for (const range of list.toSorted(([, bitsA], [, bitsB]) => bitsA - bitsB)) {
    if (!kept.some((outer) => covers(outer, range))) kept.push(range);
  }
  return kept;
}

/** Measures how much of a family's address space lies within the limits, on a scale where 2^128 is all of it. */
export function addressSpaceWithin({ only, exclude }: RangeLimits, family: "ipv4" | "ipv6"): bigint {
  const sizeOf = (list: readonly IpRange[]): bigint =>
    outermost(list).reduce((sum, [, bits]) => sum + (1n << BigInt(128 - bits)), 0n);
  const allowed = (only.length === 0 ? ranges("0.0.0.0/0 ::/0") : only)
    .filter(([base]) => base.kind() === family)
    .filter((range) => !exclude.some((excluded) => covers(excluded, range)));
  return sizeOf(allowed) - sizeOf(exclude.filter((excluded) => allowed.some((range) => covers(range, excluded))));
}

export function isReserved(address: Address): boolean {
  const target = embeddedIpv4(address) ?? address;
  return RESERVED.some((range) => contains(range, target));
}

export function isWhollyReserved(range: IpRange): boolean {
  return RESERVED.some((reserved) => covers(reserved, range));
}

function masked(address: Address, bits: number): string {
  const kept = address.toByteArray().map((byte, index) => byte & 0xff00 >> Math.max(0, Math.min(8, bits - 8 * index)));
  return `${ipaddr.fromByteArray(kept)}/${bits}`;
}

/** Returns the address's prefix in CIDR form, for grouping addresses. */
export function prefixOf(ip: Host, bits: { readonly ipv4: number; readonly ipv6: number }): string {
  return masked(addressOf(ip), ip.network === "ipv4" ? bits.ipv4 : bits.ipv6);
}

const HURRICANE_ELECTRIC = ipaddr.parseCIDR("2001:470::/32");

/** Returns the address's network group. Core makes only one outbound connection to each group. */
export function networkGroupOf(ip: Host): string {
  const own = addressOf(ip);
  const address = embeddedIpv4(own) ?? own;
  return masked(address, address.kind() === "ipv4" ? 16 : contains(HURRICANE_ELECTRIC, address) ? 36 : 32);
}
