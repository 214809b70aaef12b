import { getSystemErrorName } from "node:util";
import { codeOf, messageOf } from "../../base/errors.ts";
import type { Endpoint, PeerNetwork } from "../../bitcoin/p2p/endpoint.ts";
import { type DialFailure, failed, untested } from "./outcome.ts";

export interface Connection extends Disposable {
  read(buffer: Uint8Array): Promise<number | null>;
  write(bytes: Uint8Array): Promise<number>;
}

/** Connects, or rejects with the OS's error. Aborting frees the socket. */
export type Dialer = (endpoint: Endpoint, signal: AbortSignal) => Promise<Connection>;

/** A dialer throws this when it has already classified its failure. */
export class DialError extends Error {
  readonly failure: DialFailure;

  constructor(failure: DialFailure, options?: ErrorOptions) {
    super(failure.reason, options);
    this.failure = failure;
  }
}

/** The networks of one group are dialled in the same way. */
export type NetworkGroup = "clearnet" | "onion" | "i2p" | "cjdns";

export function groupOf(network: PeerNetwork): NetworkGroup {
  return network === "ipv4" || network === "ipv6" ? "clearnet" : network;
}

/** A path says how to dial one group of networks. Addresses in a group that has no path are counted but not dialled. */
export interface DialPath {
  readonly group: NetworkGroup;
  readonly dialer: Dialer;
  readonly proxied: boolean;
  readonly concurrency: number;
  /** At most this many dials may be waiting to connect, for a proxy that works on only so many at once. */
  readonly connectsMax?: number;
  readonly connectTimeoutMs: number;
  /** If this is set, an address that has never answered may get less time than `connectTimeoutMs`. */
  readonly shortensDeadline?: boolean;
  readonly handshakeTimeoutMs: number;
}

export const dialDirect: Dialer = ({ host, port }, signal) => Deno.connect({ hostname: host, port, signal });

export function hasCjdnsInterface(): boolean {
  return Deno.networkInterfaces().some(({ address }) => /^fc\w\w:/.test(address));
}

/** Without a CJDNS interface, dials would take the default route and live nodes would be reported as down. */
export const dialCjdns: Dialer = (endpoint, signal) =>
  hasCjdnsInterface() ? dialDirect(endpoint, signal) : Promise.reject(new DialError(untested("NetworkUnreachable")));

export async function writeAll(connection: Connection, bytes: Uint8Array): Promise<void> {
  for (let offset = 0; offset < bytes.length;) offset += await connection.write(bytes.subarray(offset));
}

const FAILURE_BY_CODE: Readonly<Record<string, DialFailure>> = {
  ECONNREFUSED: failed("ConnectionRefused"),
  ECONNRESET: failed("ConnectionResetByPeer"),
  ECONNABORTED: failed("ConnectionResetByPeer"),
  EPIPE: failed("ConnectionResetByPeer"),
  ENOTCONN: failed("ConnectionResetByPeer"),
  ETIMEDOUT: failed("ConnectTimeout"),
  EHOSTUNREACH: failed("HostUnreachable"),
  EHOSTDOWN: failed("HostUnreachable"),
  ENETUNREACH: failed("NetworkUnreachable"),
  // Linux reports a remote IPv6 firewall's "administratively prohibited" as EACCES.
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

/** Deno sets no `code` on some errors, so the errno is taken from the message. */
function errorCode(error: unknown): string | undefined {
  const number = /\(os error (\d+)\)/.exec(messageOf(error))?.[1];
  return number === undefined ? codeOf(error) : getSystemErrorName(-number);
}

export function dialFailureOf(error: unknown, { network }: Pick<Endpoint, "network">): DialFailure {
  if (error instanceof DialError) return error.failure;
  if (error instanceof Deno.errors.NotCapable) return untested("NotPermitted");
  const code = errorCode(error) ?? "";
  // With IPv6 switched off there is no source address to dial from.
  if (code === "EADDRNOTAVAIL" && network === "ipv6") return untested("NetworkUnreachable");
  return FAILURE_BY_CODE[code] ?? failed("Unexpected");
}
