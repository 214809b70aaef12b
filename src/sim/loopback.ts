import { type Endpoint, parseIp } from "../bitcoin/p2p/endpoint.ts";

/** Runs TCP servers on loopback addresses. Disposing of it closes them, with all their connections. */
export class LoopbackServers implements AsyncDisposable {
  readonly #open = new Set<Disposable>();
  readonly #running = new Set<Promise<unknown>>();

  /** Port 0 picks a free port. A connection is closed when `serve` ends or fails. */
  listen(host: string, port: number, serve: (connection: Deno.TcpConn) => Promise<unknown>): Endpoint {
    const listener = Deno.listen({ hostname: host, port });
    this.#useAndClose(listener, async () => {
      for await (const connection of listener) this.#useAndClose(connection, () => serve(connection));
    });
    return { ...parseIp(host)!, port: listener.addr.port };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    while (this.#running.size > 0) {
      for (const resource of this.#open) resource[Symbol.dispose]();
      await Promise.all(this.#running);
    }
  }

  #useAndClose(resource: Disposable, use: () => Promise<unknown>): void {
    this.#open.add(resource);
    // Errors are ignored, because a simulated conversation usually ends with the caller hanging up.
    const running = use().catch(() => {}).finally(() => {
      resource[Symbol.dispose]();
      this.#open.delete(resource);
      this.#running.delete(running);
    });
    this.#running.add(running);
  }
}
