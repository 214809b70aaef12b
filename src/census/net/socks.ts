/** Dials through a SOCKS5 proxy (RFC 1928), with RFC 1929's credentials and Tor's reply codes. */
import { ByteWriter } from "../../bitcoin/bytes.ts";
import { type Dialer, DialError } from "./dialer.ts";
import { type DialFailure, failed, untested } from "./outcome.ts";
import { type ProxyAddress, ProxySocket } from "./proxy_socket.ts";

const VERSION = 5;
const ANONYMOUS = 0;
const WITH_CREDENTIALS = 2;
const CONNECT = 1;
const BY_NAME = 3;
/** A reply's IPv4 or IPv6 address has a fixed length. A name's length is in its first byte. */
const ADDRESS_BYTES_BY_TYPE: Readonly<Record<number, number>> = { 1: 4, 4: 16 };
const PORT_BYTES = 2;

/** These reply codes describe the peer. Any other code leaves the peer untested. */
const FAILURE_BY_CODE: Readonly<Record<number, DialFailure>> = {
  // Tor gives this reply for an onion service whose node is down, but so does an overloaded proxy.
  0x01: failed("GeneralFailure"),
  0x03: failed("NetworkUnreachable"),
  0x04: failed("HostUnreachable"),
  0x05: failed("ConnectionRefused"),
  0x06: failed("CircuitTimeout"),
  0xf0: failed("NotPublished"),
  0xf1: failed("NotPublished"),
  0xf2: failed("HostUnreachable"),
  0xf3: failed("HostUnreachable"),
  0xf4: failed("KeyRequired"),
  0xf5: failed("KeyRequired"),
  0xf6: failed("NotPublished"),
  0xf7: failed("CircuitTimeout"),
};

/** Negotiates authentication. The credentials are random, so that Tor gives each connection its own circuit. */
export async function greetSocks(socket: ProxySocket): Promise<void> {
  await socket.write(Uint8Array.of(VERSION, 2, ANONYMOUS, WITH_CREDENTIALS));
  const [version, method] = await socket.read(2);
  if (version !== VERSION || (method !== ANONYMOUS && method !== WITH_CREDENTIALS)) {
    throw new Error("it is no open SOCKS5 proxy");
  }
  if (method === ANONYMOUS) return;
  const name = new TextEncoder().encode(crypto.randomUUID());
  await socket.write(new ByteWriter().uint8(1).sized(name).sized(name).finish());
  const [, status] = await socket.read(2);
  if (status !== 0) throw new Error("it wants a password");
}

/** Sends every target as a name, so that the proxy resolves it and this machine makes no DNS query. */
export function socksDialer(proxy: ProxyAddress): Dialer {
  return ({ host, port }, signal) =>
    ProxySocket.open(proxy, signal, async (socket) => {
      await greetSocks(socket);
      const name = new TextEncoder().encode(host);
      await socket.write(
        new ByteWriter().bytes([VERSION, CONNECT, 0, BY_NAME, name.length]).bytes(name).uint16BigEndian(port).finish(),
      );
      socket.awaitsPeer = true;
      const [version, code] = await socket.read(2);
      if (version !== VERSION) throw new Error("its reply is not SOCKS5");
      if (code !== 0) throw new DialError(FAILURE_BY_CODE[code!] ?? untested("ProxyRefused"));
      const [, addressType] = await socket.read(2);
      const addressBytes = ADDRESS_BYTES_BY_TYPE[addressType!] ?? (await socket.read(1))[0]!;
      await socket.read(addressBytes + PORT_BYTES);
    });
}
