import type { Clock } from "../base/clock.ts";
import type { Endpoint } from "../bitcoin/endpoint.ts";
import type { Gossip, Ipv4Key } from "../bitcoin/p2p_addr.ts";
import type { TransportName } from "../bitcoin/p2p_transport.ts";
import { Conversation } from "./conversation.ts";
import { type Connection, DialError, type DialPath, missOf, writeAll } from "./dialer.ts";
import { failed, type Miss, type Outcome } from "./outcome.ts";
import type { VisitSettings } from "./settings.ts";

/** Holds a usual address message whole. */
const READ_BYTES = 32_768;
/** Made once: an abort with no reason builds an exception and its stack for every silent address. */
const STOPPED = new Error("The visit was stopped");
const CONNECT_TIMEOUT = failed("ConnectTimeout");

export interface VisitPlan {
  readonly path: DialPath;
  readonly transport: TransportName;
  /** A `test` asks for no addresses. A `control` only shows that the path works. */
  readonly purpose: "harvest" | "test" | "control";
}

/** What a visit needs from the loop that owns it. */
export interface VisitHost<Target extends Endpoint> {
  readonly settings: VisitSettings;
  readonly clock: Clock;
  /** The time that deadlines are set in, which stands still while the process is stalled. */
  readonly nowMs: number;
  readonly isKnown: (key: Ipv4Key) => boolean;
  /** Read buffers are reused: left to the collector, they pile up by the hundred megabytes. */
  readonly spareBuffers: Uint8Array[];
  /** Visits count each connection, read and write that the runtime hands them. */
  completions: number;
  connected(visit: Visit<Target>): void;
  shookHands(visit: Visit<Target>): void;
  heard(visit: Visit<Target>, gossip: readonly Gossip[]): void;
  /** Asks for a place among the peers whose addresses come late. */
  admitLate(visit: Visit<Target>): boolean;
}

/** One connection to one peer. It has no timer: its host calls `expire` once `deadlineMs` has passed. */
export class Visit<Target extends Endpoint = Endpoint> {
  readonly target: Target;
  readonly plan: VisitPlan;
  /** In its host's time, as is the deadline. */
  readonly startedMs: number;
  deadlineMs: number;

  readonly #host: VisitHost<Target>;
  readonly #dial = new AbortController();
  #connection: Connection | undefined;
  #conversation: Conversation | undefined;
  #handshake: { readonly latencyMs: number; readonly seenAtMs: number; readonly atMs: number } | undefined;
  #buffer: Uint8Array | undefined;
  #late = false;
  #stopped = false;

  constructor(target: Target, plan: VisitPlan, host: VisitHost<Target>) {
    this.target = target;
    this.#host = host;
    this.plan = plan;
    this.startedMs = host.nowMs;
    this.deadlineMs = host.nowMs + plan.path.connectTimeoutMs;
  }

  get connected(): boolean {
    return this.#connection !== undefined;
  }

  /** Whether the peer may have turned down only this transport, or only this moment. A v1 node may sit out a v2 greeting. */
  refusedTransport(outcome: Outcome): boolean {
    if (outcome.kind !== "failed" || this.#conversation?.version !== undefined) return false;
    const hungUp = outcome.reason === "EndOfStream" || outcome.reason === "ConnectionResetByPeer";
    return hungUp || (this.connected && this.plan.transport === "v2");
  }

  async run(): Promise<Outcome> {
    const startedMs = this.#host.clock.monotonicMs();
    let miss: Miss;
    try {
      this.#connection = await this.plan.path.dialer(this.target, this.#dial.signal);
      this.#host.completions++;
      if (this.#stopped) this.#connection[Symbol.dispose]();
      else await this.#converse(this.#connection, startedMs);
      miss = failed(this.#conversation?.failure ?? "EndOfStream");
    } catch (error) {
      if (!this.#stopped) this.#host.completions++;
      miss = this.#stopped && !(error instanceof DialError) ? CONNECT_TIMEOUT : missOf(error, this.target);
    }
    if (this.#buffer !== undefined) this.#host.spareBuffers.push(this.#buffer);
    if (this.connected && this.#stopped) miss = this.#conversation ? failed("HandshakeTimeout") : CONNECT_TIMEOUT;
    if (this.connected) this.stop();
    return this.#handshake === undefined ? miss : this.#reachable();
  }

  expire(): void {
    if (this.#handshake === undefined || this.#late) this.stop();
    else this.#waitLate();
  }

  stop(): void {
    if (this.#stopped) return;
    this.#stopped = true;
    if (this.#connection === undefined) this.#dial.abort(STOPPED);
    else this.#connection[Symbol.dispose]();
  }

  async #converse(connection: Connection, startedMs: number): Promise<void> {
    const { settings, clock } = this.#host;
    const nonce = crypto.getRandomValues(new BigUint64Array(1))[0]!;
    const { protocolVersion, services, userAgent } = settings;
    const ours = { protocolVersion, services, userAgent, nonce, height: 0 };
    const magic = Uint8Array.fromHex(settings.network.magic);
    const options = {
      transport: this.plan.transport,
      harvest: this.plan.purpose === "harvest",
      isKnown: this.#host.isKnown,
    };
    const conversation = this.#conversation = new Conversation(magic, ours, options);
    this.deadlineMs = this.#host.nowMs + this.plan.path.handshakeTimeoutMs;
    this.#host.connected(this);
    await writeAll(connection, conversation.opening(clock.wallMs()));
    this.#host.completions++;
    const buffer = this.#buffer = this.#host.spareBuffers.pop() ?? new Uint8Array(READ_BYTES);
    while (conversation.stage !== "done" && !this.#stopped) {
      const length = await connection.read(buffer);
      this.#host.completions++;
      if (length === null) return;
      const { send, gossip } = conversation.receive(buffer.subarray(0, length));
      if (conversation.shookHands && this.#handshake === undefined) this.#shookHands(startedMs);
      if (gossip.length > 0) this.#host.heard(this, gossip);
      // A peer may hang up with its verack still unread: the next read tells, whatever this write does.
      await writeAll(connection, send).catch(() => {});
      if (send.length > 0) this.#host.completions++;
      if (conversation.stage === "late" && !this.#late) this.#waitLate();
    }
  }

  #shookHands(startedMs: number): void {
    const { settings, clock, nowMs } = this.#host;
    this.#handshake = { latencyMs: Math.round(clock.monotonicMs() - startedMs), seenAtMs: clock.wallMs(), atMs: nowMs };
    this.deadlineMs = nowMs + Math.min(this.plan.path.handshakeTimeoutMs, settings.getaddrTimeoutMs);
    this.#host.shookHands(this);
  }

  #waitLate(): void {
    this.#late = true;
    this.deadlineMs = this.#handshake!.atMs + this.#host.settings.getaddrTimeoutMs;
    if (this.#stopped || this.deadlineMs <= this.#host.nowMs || !this.#host.admitLate(this)) this.stop();
  }

  #reachable(): Outcome {
    const { version, disclosed } = this.#conversation!;
    const { protocolVersion, services, userAgent, height } = version!;
    const { latencyMs, seenAtMs } = this.#handshake!;
    return {
      kind: "reachable",
      protocolVersion,
      services: String(services),
      userAgent,
      height,
      transport: this.plan.transport,
      latencyMs,
      seenAtMs,
      disclosed,
    };
  }
}
