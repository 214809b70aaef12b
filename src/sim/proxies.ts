import { type Endpoint, formatEndpoint } from "../bitcoin/p2p/endpoint.ts";
import { writeAll } from "../census/net/dialer.ts";
import { LoopbackServers } from "./loopback.ts";

/** Decides a dial's result, possibly after a delay: a failure code, or a function that serves the connection. */
export type Route<Code> = (host: string, port: number) => Answer<Code> | Promise<Answer<Code>>;
type Answer<Code> = Code | ((connection: Deno.Conn) => Promise<unknown>);

async function take(connection: Deno.Conn, length: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(length);
  for (let done = 0, count; done < length; done += count) {
    if ((count = await connection.read(bytes.subarray(done))) === null) throw new Error("The caller hung up");
  }
  return bytes;
}

/** A proxy on loopback that dials nobody: its peers are simulated too. */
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

/** Tor's SOCKS5 port. */
export class SimulatedSocks extends SimulatedProxy<number> {
  /** The credentials of each connection. Tor would give each distinct one its own circuit. */
  readonly credentials: string[] = [];
  /** How many connects are worked on at once. The rest wait their turn, as behind Tor's `MaxClientCircuitsPending`. */
  circuitsMax = Infinity;
  /** The most connects that were ever unanswered at once, the waiting ones included. */
  pendingPeak = 0;
  #pending = 0;
  readonly #waiting: (() => void)[] = [];

  protected async serve(connection: Deno.Conn): Promise<unknown> {
    const sized = async (): Promise<string> =>
      new TextDecoder().decode(await take(connection, (await take(connection, 1))[0]!));
    await take(connection, 1);
    await sized();
    await writeAll(connection, Uint8Array.of(5, 2));
    await take(connection, 1);
    this.credentials.push(`${await sized()}:${await sized()}`);
    await writeAll(connection, Uint8Array.of(1, 0));
    await take(connection, 4);
    const [host, [high, low]] = [await sized(), await take(connection, 2)];
    this.dialled.push(host);
    const answer = await this.#routeInTurn(host, 256 * high! + low!);
    await writeAll(connection, Uint8Array.of(5, typeof answer === "number" ? answer : 0, 0, 1, 0, 0, 0, 0, 0, 0));
    return typeof answer === "number" || answer(connection);
  }

  async #routeInTurn(host: string, port: number): Promise<Answer<number>> {
    this.pendingPeak = Math.max(this.pendingPeak, ++this.#pending);
    if (this.#pending > this.circuitsMax) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await this.route(host, port);
    } finally {
      this.#pending--;
      this.#waiting.shift()?.();
    }
  }
}

/** An I2P router's SAM bridge. A name's destination is the name, with tildes for its dots. */
export class SimulatedSam extends SimulatedProxy<string> {
  readonly sessions = new Set<string>();
  /** Stands for building a session's tunnels, which a router does before it answers. */
  buildTunnels = (): Promise<void> => Promise.resolve();

  protected async serve(connection: Deno.Conn): Promise<unknown> {
    const say = (line: string): Promise<void> => writeAll(connection, new TextEncoder().encode(`${line}\n`));
    for (let line = "";; line = "") {
      while (!line.endsWith("\n")) line += String.fromCharCode(...await take(connection, 1));
      const field = (name: string): string => new RegExp(` ${name}=(\\S+)`).exec(line)![1]!;
      if (line.startsWith("HELLO VERSION")) await say("HELLO REPLY RESULT=OK VERSION=3.1");
      if (line.startsWith("SESSION CREATE")) {
        await this.buildTunnels();
        this.sessions.add(field("ID"));
        await say("SESSION STATUS RESULT=OK DESTINATION=private-key");
      }
      if (line.startsWith("NAMING LOOKUP")) {
        await say(`NAMING REPLY RESULT=OK VALUE=${field("NAME").replaceAll(".", "~")}`);
      }
      if (!line.startsWith("STREAM CONNECT")) continue;
      const host = field("DESTINATION").replaceAll("~", ".");
      this.dialled.push(host);
      const answer = this.sessions.has(field("ID")) ? await this.route(host, 0) : "INVALID_ID";
      await say(`STREAM STATUS RESULT=${typeof answer === "string" ? answer : "OK"}`);
      return typeof answer === "string" || answer(connection);
    }
  }
}
