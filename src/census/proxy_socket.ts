import type { Endpoint } from "../bitcoin/endpoint.ts";
import { type Connection, dialDirect, DialError, missOf, writeAll } from "./dialer.ts";
import { failed, type Miss, untested } from "./outcome.ts";

const LINE_BYTES_MAX = 8192;
export const PROXY_UNAVAILABLE: Miss = untested("ProxyUnavailable");

export type ProxyAddress = Pick<Endpoint, "host" | "port">;

/** A connection to a proxy while it is being negotiated. It never reads past a reply, into the peer's bytes. */
export class ProxySocket {
  readonly connection: Connection;
  /** From here on, silence may be the peer's. */
  awaitsPeer = false;

  private constructor(connection: Connection) {
    this.connection = connection;
  }

  /** Any failure that `negotiate` does not name with a `DialError` is the proxy's. */
  static async open(
    proxy: ProxyAddress,
    signal: AbortSignal,
    negotiate: (socket: ProxySocket) => Promise<void>,
  ): Promise<Connection> {
    let socket: ProxySocket | undefined;
    const close = (): void => socket?.connection[Symbol.dispose]();
    signal.addEventListener("abort", close);
    try {
      socket = new ProxySocket(await dialDirect({ network: "ipv4", ...proxy }, signal));
      signal.throwIfAborted();
      await negotiate(socket);
      return socket.connection;
    } catch (cause) {
      close();
      if (cause instanceof DialError) throw cause;
      const own = missOf(cause, { network: "ipv4" });
      if (own.reason === "SocketUnavailable") throw new DialError(own, { cause });
      throw new DialError(signal.aborted && socket?.awaitsPeer ? failed("ConnectTimeout") : PROXY_UNAVAILABLE, {
        cause,
      });
    } finally {
      signal.removeEventListener("abort", close);
    }
  }

  write(bytes: Uint8Array): Promise<void> {
    return writeAll(this.connection, bytes);
  }

  async read(length: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(length);
    for (let done = 0; done < length;) {
      const count = await this.connection.read(bytes.subarray(done));
      if (count === null) throw new Error("it hung up");
      done += count;
    }
    return bytes;
  }

  async readLine(): Promise<string> {
    let line = "";
    while (!line.endsWith("\n")) {
      if (line.length === LINE_BYTES_MAX) throw new Error("its reply has no end");
      line += String.fromCharCode(...await this.read(1));
    }
    return line.trim();
  }
}
