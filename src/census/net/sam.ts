/** Dials I2P peers through a router's SAM 3.1 bridge. */
import { abortable, withTimeout } from "../../base/abort.ts";
import { systemClock } from "../../base/clock.ts";
import { type Dialer, DialError } from "./dialer.ts";
import { type DialFailure, failed } from "./outcome.ts";
import { PROXY_UNAVAILABLE, type ProxyAddress, ProxySocket } from "./proxy_socket.ts";

/** The timeout is long, because the router builds a session's tunnels before it answers. */
const SESSION_TIMEOUT_MS = 180_000;
/**
 * A dial that waited longer than this for the session is handed back to be made again. Otherwise the wait, 20 s or more
 * with i2pd, would shorten the peer's deadline and count as its latency.
 */
const SESSION_WAIT_MS_MAX = 1000;
const FAILURE_BY_RESULT: ReadonlyMap<string | undefined, DialFailure> = new Map([
  ["CANT_REACH_PEER", failed("HostUnreachable")],
  ["CONNECTION_REFUSED", failed("ConnectionRefused")],
  ["TIMEOUT", failed("CircuitTimeout")],
  ["KEY_NOT_FOUND", failed("NotPublished")],
  // i2pd gives this answer to a lookup that finds no lease set.
  ["INVALID_KEY", failed("NotPublished")],
  ["PEER_NOT_FOUND", failed("NotPublished")],
]);

/** Sends one SAM command. Replies never appear in errors, because the session's reply holds its private key. */
async function sendCommand(socket: ProxySocket, request: string): Promise<{ result?: string; value?: string }> {
  await socket.write(new TextEncoder().encode(`${request}\n`));
  const reply = await socket.readLine();
  return { result: / RESULT=(\w+)/.exec(reply)?.[1], value: / VALUE=([\w~=-]+)/.exec(reply)?.[1] };
}

export async function greetSam(socket: ProxySocket): Promise<void> {
  if ((await sendCommand(socket, "HELLO VERSION MIN=3.1 MAX=3.1")).result !== "OK") {
    throw new Error("it is no SAM 3.1 bridge");
  }
}

interface Session {
  readonly id: string;
  readonly ready: Promise<unknown>;
  readonly end: AbortController;
}

/** Dials through one session with a throwaway identity, and makes another when the router loses it. */
export class SamClient implements Disposable {
  readonly #bridge: ProxyAddress;
  #session: Session | undefined;

  constructor(bridge: ProxyAddress) {
    this.#bridge = bridge;
  }

  readonly dial: Dialer = async ({ host }, signal) => {
    this.#session ??= this.#createSession();
    const session = this.#session;
    const startedMs = systemClock.monotonicMs();
    await abortable(session.ready, signal).catch((cause) => {
      throw new DialError(PROXY_UNAVAILABLE, { cause });
    });
    if (systemClock.monotonicMs() - startedMs > SESSION_WAIT_MS_MAX) throw new DialError(PROXY_UNAVAILABLE);
    return await ProxySocket.open(this.#bridge, signal, async (socket) => {
      await greetSam(socket);
      socket.awaitsPeer = true;
      const found = await sendCommand(socket, `NAMING LOOKUP NAME=${host}`);
      const { result } = found.result === "OK"
        ? await sendCommand(socket, `STREAM CONNECT ID=${session.id} DESTINATION=${found.value} SILENT=false`)
        : found;
      if (result === "INVALID_ID") this.#drop(session);
      if (result !== "OK") throw new DialError(FAILURE_BY_RESULT.get(result) ?? PROXY_UNAVAILABLE);
    });
  };

  [Symbol.dispose](): void {
    if (this.#session !== undefined) this.#drop(this.#session);
  }

  #drop(session: Session): void {
    session.end.abort();
    if (this.#session === session) this.#session = undefined;
  }

  #createSession(): Session {
    const id = `bitcensus-${crypto.randomUUID()}`;
    const end = new AbortController();
    const request =
      `SESSION CREATE STYLE=STREAM ID=${id} DESTINATION=TRANSIENT SIGNATURE_TYPE=7 i2cp.leaseSetEncType=4,0`;
    const ready = withTimeout(
      SESSION_TIMEOUT_MS,
      end.signal,
      (signal) =>
        ProxySocket.open(this.#bridge, signal, async (socket) => {
          await greetSam(socket);
          if ((await sendCommand(socket, request)).result !== "OK") throw new Error("it made no session");
        }),
    );
    const session = { id, ready, end };
    // The session lasts while its socket is open.
    ready.then(async (control) => {
      using _control = control;
      while (await abortable(control.read(new Uint8Array(256)), end.signal) !== null);
    }).catch(() => {}).finally(() => this.#drop(session));
    return session;
  }
}
