import type { Endpoint } from "../../bitcoin/p2p/endpoint.ts";
import { type Connection, dialDirect, DialError, dialFailureOf, writeAll } from "./dialer.ts";
import { type DialFailure, failed, untested } from "./outcome.ts";

const LINE_BYTES_MAX = 8192;
export const PROXY_UNAVAILABLE: DialFailure = untested("ProxyUnavailable");

export type ProxyAddress = Pick<Endpoint, "host" | "port">;

/**
 * Wraps a connection to a proxy during negotiation. Reads have exact lengths, so that none consumes the peer's bytes.
 */
export class ProxySocket {
  readonly connection: Connection;
  /**
   * This is set once the proxy has been asked to connect. A timeout after that is blamed on the peer, not the proxy.
   */
  awaitsPeer = false;

  private constructor(connection: Connection) {
    this.connection = connection;
  }

  /** Connects and runs `negotiate`. Any error other than a `DialError` is blamed on the proxy. */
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
      const localFailure = dialFailureOf(cause, { network: "ipv4" });
      if (localFailure.reason === "SocketUnavailable") throw new DialError(localFailure, { cause });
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
