import { DecodeError } from "../../base/errors.ts";
import { ByteReader } from "../../bitcoin/bytes.ts";
import { decodeNewAddr, type Gossip, type Ipv4Key } from "../../bitcoin/p2p/addr.ts";
import { FrameError, type Message, message } from "../../bitcoin/p2p/frames.ts";
import { HeadersReply } from "../../bitcoin/p2p/headers.ts";
import { type Transport, type TransportName, v1Transport, V2Transport } from "../../bitcoin/p2p/transport.ts";
import { decodeVersion, encodeVersion, type Version } from "../../bitcoin/p2p/version.ts";
import { answersGetaddrAtOnce } from "../../bitcoin/p2p/user_agent.ts";
import type { FailureReason } from "./outcome.ts";

/** Limits on what is read from one peer. An honest one sends about ten messages and 30 kB. */
const MESSAGES_MAX = 256;
const BYTES_MAX = 2_000_000;
const ADDRV2_SINCE_PROTOCOL = 70016;
/** In a version message, the time follows the protocol version and the services. */
const VERSION_TIME_OFFSET = 12;
/** The largest payload of each message that is read. */
const PAYLOAD_LIMITS: ReadonlyMap<string, number> = new Map([
  ["version", 4096],
  ["verack", 4096],
  ["ping", 4096],
  ["pong", 4096],
  ["addr", 30_003],
  ["addrv2", 531_003],
  ["headers", 531_003],
]);
/** A ping follows each request, so that its pong shows when no reply is coming. These fill their nonces. */
const [AFTER_GETADDR, AFTER_GETHEADERS] = [1, 2];

const ping = (nonce: number): Message => message("ping", new Uint8Array(8).fill(nonce));

/**
 * `harvest`: waiting for the reply to `getaddr`. `late`: the peer has answered the ping sent after `getaddr`, but has
 * sent no addresses yet, as is usual before Core 23.
 */
export type Stage = "handshake" | "harvest" | "late" | "done";

export interface Step {
  readonly send: Uint8Array;
  readonly gossip: readonly Gossip[];
}

export interface ConversationOptions {
  readonly transport?: TransportName;
  /** False to hang up after the handshake. */
  readonly harvest?: boolean;
  /** The payload of a `getheaders` to send after the handshake. */
  readonly getHeaders?: Uint8Array;
  readonly isKnown?: (key: Ipv4Key) => boolean;
}

/** One handshake, and requests for addresses and headers, as a state machine over bytes. */
export class Conversation {
  stage: Stage = "handshake";
  /** Set once the peer's version has arrived. */
  version: Version | undefined;
  /** The time in that version, in seconds since 1970. */
  peerTime: number | undefined;
  /** Set if the conversation ended before the handshake was complete. */
  failure: FailureReason | undefined;
  /** How many addresses the peer has sent. */
  disclosed = 0;
  /** From a `getheaders` until its reply, which is then in `headers`, or until it is plain that there is none. */
  awaitsHeaders = false;
  headers: HeadersReply | undefined;

  readonly #harvest: boolean;
  readonly #ours: Version;
  readonly #transport: Transport;
  readonly #isKnown: (key: Ipv4Key) => boolean;
  readonly #getHeaders: Uint8Array | undefined;
  #acknowledged = false;
  #ended = false;
  #headersRequests = 0;
  #messages = 0;
  #bytes = 0;

  constructor(
    magic: Uint8Array,
    ours: Version,
    { transport = "v1", harvest = true, getHeaders, isKnown = () => false }: ConversationOptions = {},
  ) {
    this.#isKnown = isKnown;
    this.#harvest = harvest;
    this.#getHeaders = getHeaders;
    this.#ours = ours;
    this.#transport = transport === "v1" ? v1Transport(magic, PAYLOAD_LIMITS) : new V2Transport(magic, PAYLOAD_LIMITS);
  }

  get shookHands(): boolean {
    return this.version !== undefined && this.#acknowledged;
  }

  opening(wallMs: number): Uint8Array {
    return this.#transport.encode([message("version", encodeVersion(this.#ours, wallMs))]);
  }

  /** The bytes of another request for headers. Undefined if the conversation has failed. */
  askForHeaders(payload: Uint8Array): Uint8Array | undefined {
    return this.#ended ? undefined : this.#transport.encode(this.#headersRequest(payload));
  }

  receive(bytes: Uint8Array): Step {
    const replies: Message[] = [];
    const gossip: Gossip[] = [];
    try {
      for (const received of this.#transport.push(bytes)) {
        if (++this.#messages > MESSAGES_MAX) this.#end("TooManyCompletions");
        // While more headers may be asked for, nothing is skipped, or the stream would lose its place.
        if (this.#ended || this.stage === "done" && this.#getHeaders === undefined) break;
        this.#handle(received, replies, gossip);
      }
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      this.#end(error instanceof FrameError ? error.fault : "MalformedVersion");
    }
    if ((this.#bytes += bytes.length) > BYTES_MAX) this.#end("TooManyCompletions");
    return { send: this.#transport.encode(replies), gossip };
  }

  #end(failure: FailureReason): void {
    if (!this.shookHands) this.failure ??= failure;
    this.stage = "done";
    this.awaitsHeaders = false;
    this.#ended = true;
  }

  #headersRequest(payload: Uint8Array): Message[] {
    this.awaitsHeaders = true;
    this.headers = undefined;
    return [message("getheaders", payload), ping(AFTER_GETHEADERS + this.#headersRequests++)];
  }

  #handle({ command, payload }: Message, replies: Message[], gossip: Gossip[]): void {
    if (this.stage === "handshake") {
      if (command === "version" && this.version === undefined) this.#greet(payload, replies);
      if (command === "verack") this.#acknowledged = true;
      if (this.shookHands) this.stage = this.#harvest ? "harvest" : "done";
    } else if (command === "ping" && payload.length === 8) {
      replies.push(message("pong", Uint8Array.from(payload)));
    } else if (command === "headers" || command === "pong" && payload[0]! >= AFTER_GETHEADERS) {
      const isLatest = command === "headers" || payload[0] === AFTER_GETHEADERS + this.#headersRequests - 1;
      if (!this.awaitsHeaders || !isLatest) return;
      this.awaitsHeaders = false;
      if (command === "headers") this.headers = new HeadersReply(payload);
    } else if (this.stage === "done") {
      return;
    } else if (command === "pong") {
      this.stage = answersGetaddrAtOnce(this.version!.userAgent) ? "done" : "late";
    } else if (command === "addr" || command === "addrv2") {
      const { count, entries } = decodeNewAddr(command, payload, this.#isKnown);
      this.disclosed += count;
      gossip.push(...entries);
      // The reply to `getaddr` has no marker. A message with one entry is only the node announcing itself.
      if (count > 1) this.stage = "done";
    }
  }

  #greet(payload: Uint8Array, replies: Message[]): void {
    const theirs = decodeVersion(payload);
    // Without this check, an echo server would complete the handshake by returning our own messages.
    if (theirs.nonce === this.#ours.nonce) return this.#end("SelfConnection");
    this.version = theirs;
    const time = new ByteReader(payload.subarray(VERSION_TIME_OFFSET), "a version message").uint64();
    this.peerTime = Number(BigInt.asIntN(64, time));
    if (Math.min(theirs.protocolVersion, this.#ours.protocolVersion) >= ADDRV2_SINCE_PROTOCOL) {
      replies.push(message("sendaddrv2"));
    }
    replies.push(message("verack"));
    if (this.#harvest) replies.push(message("getaddr"), ping(AFTER_GETADDR));
    if (this.#getHeaders !== undefined) replies.push(...this.#headersRequest(this.#getHeaders));
  }
}
