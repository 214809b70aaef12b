import { viewOf } from "../bitcoin/bytes.ts";
import { type Endpoint, formatEndpoint } from "../bitcoin/p2p/endpoint.ts";
import { writeAll } from "../census/net/dialer.ts";
import { LoopbackServers } from "./loopback.ts";

/** Decides a dial's result, possibly after a delay: a failure code, or a function that serves the connection. */
export type Route<Code> = (host: string, port: number) => Answer<Code> | Promise<Answer<Code>>;
type Answer<Code> = Code | ((connection: Deno.Conn) => Promise<unknown>);

async function readExactly(connection: Deno.Conn, length: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(length);
  for (let done = 0; done < length;) {
    const count = await connection.read(bytes.subarray(done));
    if (count === null) throw new Error("The caller hung up");
    done += count;
  }
  return bytes;
}

/** Simulates a proxy on loopback. It dials nobody, because its peers are simulated too. */
abstract class SimulatedProxy<Code> extends LoopbackServers {
  route: Route<Code>;
  readonly dialled: string[] = [];
  /** If true, new connections are closed at once. */
  down = false;
  readonly #endpoint: Endpoint = this.listen(
    "127.0.0.1",
    0,
    (caller) => this.down ? Promise.resolve() : this.serve(caller),
  );

  constructor(route: Route<Code>) {
    super();
    this.route = route;
  }

  get address(): string {
    return formatEndpoint(this.#endpoint);
  }

  protected abstract serve(connection: Deno.Conn): Promise<unknown>;
}

/** Simulates Tor's SOCKS5 port. */
export class SimulatedSocks extends SimulatedProxy<number> {
  /** Records each connection's credentials. Tor would give each distinct pair its own circuit. */
  readonly credentials: string[] = [];
  /**
   * At most this many connects are handled at once. The rest wait, as they do behind Tor's `MaxClientCircuitsPending`.
   */
  circuitsMax = Infinity;
  /** Records the most connects that were ever unanswered at once, including the waiting ones. */
  pendingPeak = 0;
  #pending = 0;
  readonly #waiting: (() => void)[] = [];

  protected async serve(connection: Deno.Conn): Promise<unknown> {
    const readSized = async (): Promise<string> => {
      const [length] = await readExactly(connection, 1);
      return new TextDecoder().decode(await readExactly(connection, length!));
    };
    // The client sends its version and methods, and the proxy picks username and password.
    await readExactly(connection, 1);
    await readSized();
    await writeAll(connection, Uint8Array.of(5, 2));
    await readExactly(connection, 1);
    this.credentials.push(`${await readSized()}:${await readSized()}`);
    await writeAll(connection, Uint8Array.of(1, 0));
    // The CONNECT request has four fixed bytes, a host name and a port.
    await readExactly(connection, 4);
    const host = await readSized();
    const port = viewOf(await readExactly(connection, 2)).getUint16(0);
    this.dialled.push(host);
    const answer = await this.#routeInTurn(host, port);
    await writeAll(connection, Uint8Array.of(5, typeof answer === "number" ? answer : 0, 0, 1, 0, 0, 0, 0, 0, 0));
    return typeof answer === "number" || answer(connection);
  }

  async #routeInTurn(host: string, port: number): Promise<Answer<number>> {
    this.#pending++;
    this.pendingPeak = Math.max(this.pendingPeak, this.#pending);
    if (this.#pending > this.circuitsMax) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await this.route(host, port);
    } finally {
      this.#pending--;
      this.#waiting.shift()?.();
    }
  }
}

/** Simulates an I2P router's SAM bridge. A name resolves to itself, with tildes in place of its dots. */
export class SimulatedSam extends SimulatedProxy<string> {
  readonly sessions = new Set<string>();
  /** Simulates building a session's tunnels, which a router does before it answers. */
  buildTunnels = (): Promise<void> => Promise.resolve();

  protected async serve(connection: Deno.Conn): Promise<unknown> {
    const writeLine = (line: string): Promise<void> => writeAll(connection, new TextEncoder().encode(`${line}\n`));
    for (let line = "";; line = "") {
      while (!line.endsWith("\n")) line += String.fromCharCode(...await readExactly(connection, 1));
      const field = (name: string): string => new RegExp(` ${name}=(\\S+)`).exec(line)![1]!;
      if (line.startsWith("HELLO VERSION")) await writeLine("HELLO REPLY RESULT=OK VERSION=3.1");
      if (line.startsWith("SESSION CREATE")) {
        await this.buildTunnels();
        this.sessions.add(field("ID"));
        await writeLine("SESSION STATUS RESULT=OK DESTINATION=private-key");
      }
      if (line.startsWith("NAMING LOOKUP")) {
        await writeLine(`NAMING REPLY RESULT=OK VALUE=${field("NAME").replaceAll(".", "~")}`);
      }
      if (!line.startsWith("STREAM CONNECT")) continue;
      const host = field("DESTINATION").replaceAll("~", ".");
      this.dialled.push(host);
      const answer = this.sessions.has(field("ID")) ? await this.route(host, 0) : "INVALID_ID";
      await writeLine(`STREAM STATUS RESULT=${typeof answer === "string" ? answer : "OK"}`);
      return typeof answer === "string" || answer(connection);
    }
  }
}
