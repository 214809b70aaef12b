import { DecodeError } from "../../base/errors.ts";
import { ByteReader } from "../../bitcoin/bytes.ts";
import { decodeNewAddr, type Gossip, type Ipv4Key } from "../../bitcoin/p2p/addr.ts";
import { FrameError, type Message, message } from "../../bitcoin/p2p/frames.ts";
import { HeadersReply } from "../../bitcoin/p2p/headers.ts";
import { type Transport, type TransportName, v1Transport, V2Transport } from "../../bitcoin/p2p/transport.ts";
import { decodeVersion, encodeVersion, type Version } from "../../bitcoin/p2p/version.ts";
import { answersGetaddrAtOnce } from "../../bitcoin/p2p/user_agent.ts";
import type { FailureReason } from "./outcome.ts";

/** These limit what is read from one peer. An honest peer sends about ten messages and 30 kB. */
const MESSAGES_MAX = 256;
const BYTES_MAX = 2_000_000;
const ADDRV2_SINCE_PROTOCOL = 70016;
/** In a version message, the time follows the protocol version and the services. */
const VERSION_TIME_OFFSET = 12;
/** Only these messages are read, each up to its limit in bytes. */
const PAYLOAD_LIMITS: ReadonlyMap<string, number> = new Map([
  ["version", 4096],
  ["verack", 4096],
  ["ping", 4096],
  ["pong", 4096],
  ["addr", 30_003],
  ["addrv2", 531_003],
  ["headers", 531_003],
]);
/**
 * A ping follows each request, so that its pong shows when no reply is coming. Its nonce repeats one of these bytes.
 */
const GETADDR_NONCE = 1;
const FIRST_GETHEADERS_NONCE = 2;

const ping = (nonce: number): Message => message("ping", new Uint8Array(8).fill(nonce));

/**
 * In `harvest`, we wait for the reply to `getaddr`. In `late`, the peer has answered the ping that followed `getaddr`
 * but has sent no addresses yet, as is usual before Core 23.
 */
export type Stage = "handshake" | "harvest" | "late" | "done";

export interface ReceiveResult {
  readonly send: Uint8Array;
  readonly gossip: readonly Gossip[];
}

export interface ConversationOptions {
  readonly transport?: TransportName;
  /** If this is false, the conversation ends after the handshake and asks for no addresses. */
  readonly harvest?: boolean;
  /** If this is set, a `getheaders` with this payload is sent after the handshake. */
  readonly getHeaders?: Uint8Array;
  readonly isKnown?: (key: Ipv4Key) => boolean;
}

/** Runs one handshake, and the requests for addresses and headers, as a state machine over bytes. */
export class Conversation {
  stage: Stage = "handshake";
  /** `version` is set once the peer's version message has arrived. */
  version: Version | undefined;
  /** This is the time in the peer's version message, in Unix seconds. */
  peerTime: number | undefined;
  /** `failure` is set if the conversation ended before the handshake was complete. */
  failure: FailureReason | undefined;
  /** The peer has sent this many addresses so far. */
  disclosed = 0;
  /** This is true from a `getheaders` until its reply is in `headers`, or until a pong shows that none is coming. */
  awaitsHeaders = false;
  headers: HeadersReply | undefined;

  readonly #harvest: boolean;
  readonly #ourVersion: Version;
  readonly #transport: Transport;
  readonly #isKnown: (key: Ipv4Key) => boolean;
  readonly #getHeaders: Uint8Array | undefined;
  #gotVerack = false;
  #ended = false;
  #headersRequests = 0;
  #messagesReceived = 0;
  #bytesReceived = 0;

  constructor(
    magic: Uint8Array,
    ours: Version,
    { transport = "v1", harvest = true, getHeaders, isKnown = () => false }: ConversationOptions = {},
  ) {
    this.#isKnown = isKnown;
    this.#harvest = harvest;
    this.#getHeaders = getHeaders;
    this.#ourVersion = ours;
    this.#transport = transport === "v1" ? v1Transport(magic, PAYLOAD_LIMITS) : new V2Transport(magic, PAYLOAD_LIMITS);
  }

  get shookHands(): boolean {
    return this.version !== undefined && this.#gotVerack;
  }

  opening(wallMs: number): Uint8Array {
    return this.#transport.encode([message("version", encodeVersion(this.#ourVersion, wallMs))]);
  }

  /** Returns the bytes of another request for headers, or undefined if the conversation has failed. */
  askForHeaders(payload: Uint8Array): Uint8Array | undefined {
    return this.#ended ? undefined : this.#transport.encode(this.#headersRequest(payload));
  }

  receive(bytes: Uint8Array): ReceiveResult {
    const replies: Message[] = [];
    const gossip: Gossip[] = [];
    try {
      for (const received of this.#transport.push(bytes)) {
        this.#messagesReceived++;
        if (this.#messagesReceived > MESSAGES_MAX) this.#end("TooManyCompletions");
        // While more headers may be asked for, nothing is skipped, or the stream would lose its place.
        if (this.#ended || this.stage === "done" && this.#getHeaders === undefined) break;
        this.#handle(received, replies, gossip);
      }
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      this.#end(error instanceof FrameError ? error.fault : "MalformedVersion");
    }
    this.#bytesReceived += bytes.length;
    if (this.#bytesReceived > BYTES_MAX) this.#end("TooManyCompletions");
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
    const nonce = FIRST_GETHEADERS_NONCE + this.#headersRequests;
    this.#headersRequests++;
    return [message("getheaders", payload), ping(nonce)];
  }

  #handle({ command, payload }: Message, replies: Message[], gossip: Gossip[]): void {
    if (this.stage === "handshake") {
      if (command === "version" && this.version === undefined) this.#answerVersion(payload, replies);
      if (command === "verack") this.#gotVerack = true;
      if (this.shookHands) this.stage = this.#harvest ? "harvest" : "done";
    } else if (command === "ping" && payload.length === 8) {
      replies.push(message("pong", Uint8Array.from(payload)));
    } else if (command === "headers" || command === "pong" && payload[0]! >= FIRST_GETHEADERS_NONCE) {
      const isLatest = command === "headers" || payload[0] === FIRST_GETHEADERS_NONCE + this.#headersRequests - 1;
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

  #answerVersion(payload: Uint8Array, replies: Message[]): void {
    const theirs = decodeVersion(payload);
    // Without this check, an echo server would complete the handshake by returning our own messages.
    if (theirs.nonce === this.#ourVersion.nonce) return this.#end("SelfConnection");
    this.version = theirs;
    const time = new ByteReader(payload.subarray(VERSION_TIME_OFFSET), "a version message").uint64();
    this.peerTime = Number(BigInt.asIntN(64, time));
    if (Math.min(theirs.protocolVersion, this.#ourVersion.protocolVersion) >= ADDRV2_SINCE_PROTOCOL) {
      replies.push(message("sendaddrv2"));
    }
    replies.push(message("verack"));
    if (this.#harvest) replies.push(message("getaddr"), ping(GETADDR_NONCE));
    if (this.#getHeaders !== undefined) replies.push(...this.#headersRequest(this.#getHeaders));
  }
}
