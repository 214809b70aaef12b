import { systemClock } from "../base/clock.ts";
import { ByteWriter } from "../bitcoin/bytes.ts";
import { isIp } from "../bitcoin/endpoint.ts";
import type { Network } from "../bitcoin/networks.ts";
import { encodeAddrEntry, type Gossip } from "../bitcoin/p2p_addr.ts";
import { type Message, message } from "../bitcoin/p2p_frames.ts";
import { type Transport, type TransportName, v1Transport, V2Transport } from "../bitcoin/p2p_transport.ts";
import { encodeVersion } from "../bitcoin/p2p_version.ts";
import { type Connection, writeAll } from "../census/dialer.ts";

const READ_COMMANDS: ReadonlyMap<string, number> = new Map([["ping", 8]]);

/** A simulated node. What is left out is as in a current Bitcoin Core. */
export interface PeerProfile {
  readonly userAgent?: string;
  readonly protocolVersion?: number;
  readonly services?: bigint;
  readonly height?: number;
  /** Added to each of its answers. */
  readonly latencyMs?: number;
  /** Answers `getaddr` this much later, as Core did before 23. */
  readonly getaddrDelayMs?: number;
  readonly transports?: readonly TransportName[];
  readonly addresses?: () => readonly Gossip[];
}

/** A benchmark repeats the same entries millions of times. */
const encodedEntries = { addr: new WeakMap<Gossip, Uint8Array>(), addrv2: new WeakMap<Gossip, Uint8Array>() };

export function addrMessage(command: "addr" | "addrv2", entries: readonly Gossip[]): Message {
  const carried = command === "addr" ? entries.filter(isIp) : entries;
  const writer = new ByteWriter().compactSize(carried.length);
  for (const entry of carried) {
    let bytes = encodedEntries[command].get(entry);
    if (bytes === undefined) encodedEntries[command].set(entry, bytes = encodeAddrEntry(command, entry));
    writer.bytes(bytes);
  }
  return message(command, writer.finish());
}

export function greeting(profile: PeerProfile): Message[] {
  const { userAgent = "/Satoshi:30.0.0/", protocolVersion = 70016, services = 0xc09n, height = 0 } = profile;
  const version = encodeVersion({ userAgent, protocolVersion, services, height, nonce: 1n }, Date.now());
  return [message("version", version), ...protocolVersion >= 70016 ? [message("sendaddrv2")] : [], message("verack")];
}

/** Speaks for one node until the caller hangs up. */
export async function servePeer(connection: Connection, network: Network, profile: PeerProfile): Promise<void> {
  const magic = Uint8Array.fromHex(network.magic);
  let transport: Transport | undefined;
  const send = (messages: Message[]): Promise<void> => writeAll(connection, transport!.encode(messages));
  let format: "addr" | "addrv2" = "addr";
  let acknowledged = false;
  let lateReply: ReturnType<typeof setTimeout> | undefined;
  const addresses = (): Message[] => {
    const entries = profile.addresses?.() ?? [];
    return entries.length === 0 ? [] : [addrMessage(format, entries)];
  };
  const answer = ({ command, payload }: Message): Message[] => {
    if (command === "version") return greeting(profile);
    if (command === "sendaddrv2" && !acknowledged) format = "addrv2";
    if (command === "verack") acknowledged = true;
    if (!acknowledged) return [];
    if (command === "ping") return [message("pong", Uint8Array.from(payload))];
    if (command !== "getaddr") return [];
    if (profile.getaddrDelayMs === undefined) return addresses();
    lateReply ??= setTimeout(() => send(addresses()).catch(() => {}), profile.getaddrDelayMs);
    return [];
  };
  try {
    const buffer = new Uint8Array(1024);
    for (let length; (length = await connection.read(buffer)) !== null;) {
      if (transport === undefined) {
        const name = magic.every((byte, index) => buffer[index] === byte) ? "v1" : "v2";
        if (profile.transports?.includes(name) === false) return;
        transport = name === "v1"
          ? v1Transport(magic, READ_COMMANDS)
          : new V2Transport(magic, READ_COMMANDS, { initiating: false });
      }
      const replies = [...transport.push(buffer.subarray(0, length))].flatMap(answer);
      if (replies.length > 0 && profile.latencyMs) await systemClock.sleep(profile.latencyMs);
      await send(replies);
    }
  } finally {
    clearTimeout(lateReply);
  }
}
