import { DecodeError } from "../base/errors.ts";
import { decodeNewAddr, type Gossip, type Ipv4Key } from "../bitcoin/p2p_addr.ts";
import { FrameError, type Message, message } from "../bitcoin/p2p_frames.ts";
import { type Transport, type TransportName, v1Transport, V2Transport } from "../bitcoin/p2p_transport.ts";
import { decodeVersion, encodeVersion, type Version } from "../bitcoin/p2p_version.ts";
import { answersGetaddrAtOnce } from "../bitcoin/user_agent.ts";
import type { FailureReason } from "./outcome.ts";

/** What one peer may cost. An honest one sends about ten messages and 30 kB. */
const MESSAGES_MAX = 256;
const BYTES_MAX = 2_000_000;
const ADDRV2_SINCE_PROTOCOL = 70016;
/** The largest payload of each message that is read. */
const PAYLOAD_LIMITS: ReadonlyMap<string, number> = new Map([
  ["version", 4096],
  ["verack", 4096],
  ["ping", 4096],
  ["pong", 4096],
  ["addr", 30_003],
  ["addrv2", 531_003],
]);

/** `late`: the peer has answered the ping behind our `getaddr` but not the `getaddr`, as old nodes do. */
export type Stage = "handshake" | "harvest" | "late" | "done";

export interface Step {
  readonly send: Uint8Array;
  readonly gossip: readonly Gossip[];
}

export interface ConversationOptions {
  readonly transport?: TransportName;
  /** False to hang up after the handshake. */
  readonly harvest?: boolean;
  readonly isKnown?: (key: Ipv4Key) => boolean;
}

/** One handshake and address request, as a state machine over bytes. */
export class Conversation {
  stage: Stage = "handshake";
  /** Set once the peer's version has arrived. */
  version: Version | undefined;
  /** Set if it ended before the handshake did. */
  failure: FailureReason | undefined;
  disclosed = 0;

  readonly #harvest: boolean;
  readonly #ours: Version;
  readonly #transport: Transport;
  readonly #isKnown: (key: Ipv4Key) => boolean;
  #acknowledged = false;
  #messages = 0;
  #bytes = 0;

  constructor(
    magic: Uint8Array,
    ours: Version,
    { transport = "v1", harvest = true, isKnown = () => false }: ConversationOptions = {},
  ) {
    this.#isKnown = isKnown;
    this.#harvest = harvest;
    this.#ours = ours;
    this.#transport = transport === "v1" ? v1Transport(magic, PAYLOAD_LIMITS) : new V2Transport(magic, PAYLOAD_LIMITS);
  }

  get shookHands(): boolean {
    return this.version !== undefined && this.#acknowledged;
  }

  opening(wallMs: number): Uint8Array {
    return this.#transport.encode([message("version", encodeVersion(this.#ours, wallMs))]);
  }

  receive(bytes: Uint8Array): Step {
    const replies: Message[] = [];
    const gossip: Gossip[] = [];
    try {
      for (const received of this.#transport.push(bytes)) {
        if (++this.#messages > MESSAGES_MAX) this.#end("TooManyCompletions");
        if (this.stage === "done") break;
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
  }

  #handle({ command, payload }: Message, replies: Message[], gossip: Gossip[]): void {
    if (this.stage === "handshake") {
      if (command === "version" && this.version === undefined) this.#greet(decodeVersion(payload), replies);
      if (command === "verack") this.#acknowledged = true;
      if (this.shookHands) this.stage = this.#harvest ? "harvest" : "done";
    } else if (command === "ping" && payload.length === 8) {
      replies.push(message("pong", Uint8Array.from(payload)));
    } else if (command === "pong") {
      this.stage = answersGetaddrAtOnce(this.version!.userAgent) ? "done" : "late";
    } else if (command === "addr" || command === "addrv2") {
      const { count, entries } = decodeNewAddr(command, payload, this.#isKnown);
      this.disclosed += count;
      gossip.push(...entries);
      // Nothing marks the reply, but a message of one entry is a node announcing itself.
      if (count > 1) this.stage = "done";
    }
  }

  #greet(theirs: Version, replies: Message[]): void {
    // An echo service would otherwise complete the handshake with our own words.
    if (theirs.nonce === this.#ours.nonce) return this.#end("SelfConnection");
    this.version = theirs;
    if (Math.min(theirs.protocolVersion, this.#ours.protocolVersion) >= ADDRV2_SINCE_PROTOCOL) {
      replies.push(message("sendaddrv2"));
    }
    replies.push(message("verack"));
    if (this.#harvest) replies.push(message("getaddr"), message("ping", new Uint8Array(8).fill(1)));
  }
}
