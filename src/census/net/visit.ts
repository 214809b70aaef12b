import type { Clock } from "../../base/clock.ts";
import type { Endpoint } from "../../bitcoin/p2p/endpoint.ts";
import type { Gossip, Ipv4Key } from "../../bitcoin/p2p/addr.ts";
import type { TransportName } from "../../bitcoin/p2p/transport.ts";
import type { HeadersReply } from "../../bitcoin/p2p/headers.ts";
import type { ChainVerdict, OwnChain } from "./chain_check.ts";
import { Conversation } from "./conversation.ts";
import { type Connection, DialError, dialFailureOf, type DialPath, writeAll } from "./dialer.ts";
import { type DialFailure, failed, type Outcome } from "./outcome.ts";
import type { VisitSettings } from "../settings.ts";

/** One read is large enough for a typical `addr` message. */
const READ_BYTES = 32_768;
/**
 * All visits share this error: aborting without a reason would build an exception and a stack trace for every timeout.
 */
const STOPPED = new Error("The visit was stopped");
const CONNECT_TIMEOUT = failed("ConnectTimeout");

export interface VisitPlan {
  readonly path: DialPath;
  readonly transport: TransportName;
  readonly connectTimeoutMs: number;
  /** A `harvest` asks for addresses, and a `test` does not. A `control` redials a known node to check connectivity. */
  readonly purpose: "harvest" | "test" | "control";
}

/** The loop that owns a visit gives it these settings and callbacks. */
export interface VisitHost<Target extends Endpoint> {
  readonly settings: VisitSettings;
  readonly clock: Clock;
  /** Deadlines use this clock, which stops while the process is stalled, so that a stall times out no peer. */
  readonly nowMs: number;
  /** `ownChain` is undefined if the crawl has no access to the operator's node. */
  readonly ownChain?: OwnChain;
  readonly isKnown: (key: Ipv4Key) => boolean;
  /** Read buffers are reused, because garbage collection lets hundreds of megabytes of them pile up. */
  readonly spareBuffers: Uint8Array[];
  /** Visits add one for each connect, read or write that completes, which tells the loop how busy it is. */
  completions: number;
  onConnect(visit: Visit<Target>): void;
  onHandshake(visit: Visit<Target>): void;
  onAddresses(visit: Visit<Target>, gossip: readonly Gossip[]): void;
  /** Asks to keep waiting for a peer that is slow to send addresses. Returns false if too many are being waited for. */
  mayWaitForAddresses(visit: Visit<Target>): boolean;
}

/** Runs one connection to one peer. A visit has no timer: its host calls `expire` once `deadlineMs` has passed. */
export class Visit<Target extends Endpoint = Endpoint> {
  readonly target: Target;
  readonly plan: VisitPlan;
  /** `startedMs` and `deadlineMs` are measured on `VisitHost.nowMs`. */
  readonly startedMs: number;
  deadlineMs: number;

  readonly #host: VisitHost<Target>;
  readonly #dialAbort = new AbortController();
  #connection: Connection | undefined;
  #conversation: Conversation | undefined;
  #handshake: { readonly latencyMs: number; readonly seenAtMs: number; readonly atMs: number } | undefined;
  #buffer: Uint8Array | undefined;
  #chainVerdict: ChainVerdict | undefined;
  #awaitsLateAddresses = false;
  #stopped = false;

  constructor(target: Target, plan: VisitPlan, host: VisitHost<Target>) {
    this.target = target;
    this.#host = host;
    this.plan = plan;
    this.startedMs = host.nowMs;
    this.deadlineMs = host.nowMs + plan.connectTimeoutMs;
  }

  get connected(): boolean {
    return this.#connection !== undefined;
  }

  /**
   * Tells whether another dial, perhaps with the other transport, may succeed: the peer hung up before sending its
   * version, or did not complete a v2 handshake, which a v1 node may simply ignore.
   */
  mayHaveRefusedTransport(outcome: Outcome): boolean {
    if (outcome.kind !== "failed" || this.#conversation?.version !== undefined) return false;
    const hungUp = outcome.reason === "EndOfStream" || outcome.reason === "ConnectionResetByPeer";
    return hungUp || (this.connected && this.plan.transport === "v2");
  }

  async run(): Promise<Outcome> {
    const startedMs = this.#host.clock.monotonicMs();
    let failure: DialFailure;
    try {
      this.#connection = await this.plan.path.dialer(this.target, this.#dialAbort.signal);
      this.#host.completions++;
      if (this.#stopped) this.#connection[Symbol.dispose]();
      else await this.#converse(this.#connection, startedMs);
      failure = failed(this.#conversation?.failure ?? "EndOfStream");
    } catch (error) {
      if (!this.#stopped) this.#host.completions++;
      failure = this.#stopped && !(error instanceof DialError) ? CONNECT_TIMEOUT : dialFailureOf(error, this.target);
    }
    if (this.#buffer !== undefined) this.#host.spareBuffers.push(this.#buffer);
    if (this.connected && this.#stopped) failure = this.#conversation ? failed("HandshakeTimeout") : CONNECT_TIMEOUT;
    if (this.connected) this.stop();
    return this.#handshake === undefined ? failure : this.#reachableOutcome();
  }

  expire(): void {
    if (this.#handshake === undefined || this.#awaitsLateAddresses || this.#conversation!.stage === "done") this.stop();
    else this.#waitForLateAddresses();
  }

  stop(): void {
    if (this.#stopped) return;
    this.#stopped = true;
    if (this.#connection === undefined) this.#dialAbort.abort(STOPPED);
    else this.#connection[Symbol.dispose]();
  }

  async #converse(connection: Connection, startedMs: number): Promise<void> {
    const { settings, clock } = this.#host;
    const nonce = crypto.getRandomValues(new BigUint64Array(1))[0]!;
    const { protocolVersion, services, userAgent } = settings;
    const ours = { protocolVersion, services, userAgent, nonce, height: 0 };
    const magic = Uint8Array.fromHex(settings.network.magic);
    const ownChain = this.plan.purpose === "control" ? undefined : this.#host.ownChain;
    const options = {
      transport: this.plan.transport,
      harvest: this.plan.purpose === "harvest",
      getHeaders: ownChain?.firstRequest.payload,
      isKnown: this.#host.isKnown,
    };
    const conversation = new Conversation(magic, ours, options);
    this.#conversation = conversation;
    this.deadlineMs = this.#host.nowMs + this.plan.path.handshakeTimeoutMs;
    this.#host.onConnect(this);
    await writeAll(connection, conversation.opening(clock.wallMs()));
    this.#host.completions++;
    this.#buffer = this.#host.spareBuffers.pop() ?? new Uint8Array(READ_BYTES);
    const readUntil = (reached: () => boolean): Promise<boolean> => this.#readUntil(reached, startedMs);
    if (ownChain !== undefined) {
      const nextHeaders = async (): Promise<HeadersReply | undefined> => {
        await readUntil(() => !conversation.awaitsHeaders && conversation.stage !== "handshake");
        return conversation.headers;
      };
      const askForHeaders = async (payload: Uint8Array): Promise<HeadersReply | undefined> => {
        const request = this.#stopped ? undefined : conversation.askForHeaders(payload);
        if (request === undefined) return undefined;
        this.deadlineMs = Math.max(this.deadlineMs, this.#host.nowMs + this.plan.path.handshakeTimeoutMs);
        await writeAll(connection, request);
        return await nextHeaders();
      };
      // If our own node fails meanwhile, the peer's chain is unknown, and its addresses are still wanted.
      this.#chainVerdict = await ownChain.verdictOf(await nextHeaders(), askForHeaders).catch(() => undefined);
    }
    if (!await readUntil(() => conversation.stage === "late" || conversation.stage === "done")) return;
    if (conversation.stage === "late" && !this.#awaitsLateAddresses) this.#waitForLateAddresses();
    await readUntil(() => conversation.stage === "done");
  }

  /** Reads from the peer until `reached` returns true. Returns false if the connection ends first. */
  async #readUntil(reached: () => boolean, startedMs: number): Promise<boolean> {
    const connection = this.#connection!;
    const conversation = this.#conversation!;
    const buffer = this.#buffer!;
    while (!reached()) {
      const length = this.#stopped ? null : await connection.read(buffer);
      this.#host.completions++;
      if (length === null) return false;
      const { send, gossip } = conversation.receive(buffer.subarray(0, length));
      if (conversation.shookHands && this.#handshake === undefined) this.#recordHandshake(startedMs);
      if (gossip.length > 0) this.#host.onAddresses(this, gossip);
      if (send.length === 0) continue;
      // Ignore a failed write: the peer may have sent its verack before hanging up, and the next read will get it.
      await writeAll(connection, send).catch(() => {});
      this.#host.completions++;
    }
    return true;
  }

  #recordHandshake(startedMs: number): void {
    const { settings, clock, nowMs } = this.#host;
    this.#handshake = { latencyMs: Math.round(clock.monotonicMs() - startedMs), seenAtMs: clock.wallMs(), atMs: nowMs };
    const wantedMs = this.#conversation!.awaitsHeaders ? Infinity : settings.getaddrTimeoutMs;
    this.deadlineMs = nowMs + Math.min(this.plan.path.handshakeTimeoutMs, wantedMs);
    this.#host.onHandshake(this);
  }

  #waitForLateAddresses(): void {
    this.#awaitsLateAddresses = true;
    this.deadlineMs = this.#handshake!.atMs + this.#host.settings.getaddrTimeoutMs;
    if (this.#stopped || this.deadlineMs <= this.#host.nowMs || !this.#host.mayWaitForAddresses(this)) this.stop();
  }

  #reachableOutcome(): Outcome {
    const { version, peerTime, disclosed } = this.#conversation!;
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
      clockOffsetS: peerTime! - Math.floor(seenAtMs / 1000),
      disclosed,
      ...this.#chainVerdict,
    };
  }
}
