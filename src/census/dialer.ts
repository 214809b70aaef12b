import { getSystemErrorName } from "node:util";
import { codeOf, messageOf } from "../base/errors.ts";
import type { Endpoint, PeerNetwork } from "../bitcoin/endpoint.ts";
import { failed, type Miss, untested } from "./outcome.ts";

export interface Connection extends Disposable {
  read(buffer: Uint8Array): Promise<number | null>;
  write(bytes: Uint8Array): Promise<number>;
}

/** Connects, or rejects with the OS's error. Aborting frees the socket. */
export type Dialer = (endpoint: Endpoint, signal: AbortSignal) => Promise<Connection>;

/** A dialer's own account of why it failed. */
export class DialError extends Error {
  readonly miss: Miss;

  constructor(miss: Miss, options?: ErrorOptions) {
    super(miss.reason, options);
    this.miss = miss;
  }
}

/** Networks that are dialled the same way. */
export type NetworkGroup = "clearnet" | "onion" | "i2p" | "cjdns";

export function groupOf(network: PeerNetwork): NetworkGroup {
  return network === "ipv4" || network === "ipv6" ? "clearnet" : network;
}

/** A way to one group of networks. A group with none is counted and left alone. */
export interface DialPath {
  readonly group: NetworkGroup;
  readonly dialer: Dialer;
  readonly proxied: boolean;
  readonly concurrency: number;
  readonly connectTimeoutMs: number;
  readonly handshakeTimeoutMs: number;
}

export const dialDirect: Dialer = ({ host, port }, signal) => Deno.connect({ hostname: host, port, signal });

export function hasCjdnsInterface(): boolean {
  return Deno.networkInterfaces().some(({ address }) => /^fc\w\w:/.test(address));
}

/** With no CJDNS interface, its addresses would leave by the default route, and look dead. */
export const dialCjdns: Dialer = (endpoint, signal) =>
  hasCjdnsInterface() ? dialDirect(endpoint, signal) : Promise.reject(new DialError(untested("NetworkUnreachable")));

export async function writeAll(connection: Connection, bytes: Uint8Array): Promise<void> {
  for (let offset = 0; offset < bytes.length;) offset += await connection.write(bytes.subarray(offset));
}

const MISS_BY_CODE: Readonly<Record<string, Miss>> = {
  ECONNREFUSED: failed("ConnectionRefused"),
  ECONNRESET: failed("ConnectionResetByPeer"),
  ECONNABORTED: failed("ConnectionResetByPeer"),
  EPIPE: failed("ConnectionResetByPeer"),
  ENOTCONN: failed("ConnectionResetByPeer"),
  ETIMEDOUT: failed("ConnectTimeout"),
  EHOSTUNREACH: failed("HostUnreachable"),
  EHOSTDOWN: failed("HostUnreachable"),
  ENETUNREACH: failed("NetworkUnreachable"),
  // What a distant IPv6 firewall's "administratively prohibited" arrives as.
  EACCES: failed("HostUnreachable"),
  ENETDOWN: untested("NetworkUnreachable"),
  EAFNOSUPPORT: untested("NetworkUnreachable"),
  EPERM: untested("NotPermitted"),
  EMFILE: untested("SocketUnavailable"),
  ENFILE: untested("SocketUnavailable"),
  ENOBUFS: untested("SocketUnavailable"),
  ENOMEM: untested("SocketUnavailable"),
  EADDRINUSE: untested("SocketUnavailable"),
  EADDRNOTAVAIL: untested("SocketUnavailable"),
};

/** Deno puts no code on some errors, but their messages end in the OS's number. */
function errorCode(error: unknown): string | undefined {
  const number = /\(os error (\d+)\)/.exec(messageOf(error))?.[1];
  return number === undefined ? codeOf(error) : getSystemErrorName(-number);
}

export function missOf(error: unknown, { network }: Pick<Endpoint, "network">): Miss {
  if (error instanceof DialError) return error.miss;
  if (error instanceof Deno.errors.NotCapable) return untested("NotPermitted");
  const code = errorCode(error) ?? "";
  // With IPv6 switched off there is no source address to dial from.
  if (code === "EADDRNOTAVAIL" && network === "ipv6") return untested("NetworkUnreachable");
  return MISS_BY_CODE[code] ?? failed("Unexpected");
}
