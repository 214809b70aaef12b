import { Buffer } from "node:buffer";
import { writeAll } from "../../src/census/net/dialer.ts";
import { LoopbackServers } from "../../src/sim/loopback.ts";

/** A relay in front of a server on loopback, to stage an outage without stopping it for other tests. */
export function tcpRelay(serverPort: () => number, whileDown = (_client: Deno.Conn) => Promise.resolve()) {
  const servers = new LoopbackServers();
  const open = new Set<Deno.Conn>();
  const { port } = servers.listen("127.0.0.1", 0, async (client) => {
    if (!relay.up) return await whileDown(client);
    using server = await Deno.connect({ hostname: "127.0.0.1", port: serverPort() });
    let request = "";
    const pass = async (from: Deno.TcpConn, to: Deno.TcpConn, passes: (text: string) => boolean) => {
      to.setNoDelay();
      for await (const bytes of from.readable) {
        if (!passes(Buffer.from(bytes).toString("latin1"))) return;
        await writeAll(to, bytes);
      }
    };
    open.add(client);
    await Promise.race([
      pass(client, server, (text) => Boolean(request += text)),
      pass(server, client, (reply) => {
        const lost = relay.loses?.(request, reply);
        request = "";
        return !lost;
      }),
    ]).finally(() => open.delete(client));
  });
  const relay = {
    up: true,
    /** If it returns true, the client is hung up on instead of being given the reply. */
    loses: undefined as ((request: string, reply: string) => boolean) | undefined,
    /** A URL of the server, made to go through the relay. */
    through: (url: string) => Object.assign(new URL(url), { port }).href,
    cut() {
      relay.up = false;
      for (const connection of open) connection[Symbol.dispose]();
    },
    [Symbol.asyncDispose]: () => servers[Symbol.asyncDispose](),
  };
  return relay;
}
