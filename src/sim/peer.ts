import { systemClock } from "../base/clock.ts";
import { ByteReader, ByteWriter, sha256d } from "../bitcoin/bytes.ts";
import { isIp } from "../bitcoin/p2p/endpoint.ts";
import type { Network } from "../bitcoin/networks.ts";
import { encodeAddrEntry, type Gossip } from "../bitcoin/p2p/addr.ts";
import { type Message, message } from "../bitcoin/p2p/frames.ts";
import { HEADERS_MAX } from "../bitcoin/p2p/headers.ts";
import { type Transport, type TransportName, v1Transport, V2Transport } from "../bitcoin/p2p/transport.ts";
import { encodeVersion } from "../bitcoin/p2p/version.ts";
import { type Connection, writeAll } from "../census/net/dialer.ts";

const READ_COMMANDS: ReadonlyMap<string, number> = new Map([["ping", 8], ["getheaders", 4096]]);

/** Says how a simulated node behaves. The defaults are those of a current Bitcoin Core. */
export interface PeerProfile {
  readonly userAgent?: string;
  readonly protocolVersion?: number;
  readonly services?: bigint;
  readonly height?: number;
  /** The node waits this long before each of its answers. */
  readonly latencyMs?: number;
  /** The node answers `getaddr` this much later, as Core did before version 23. */
  readonly getaddrDelayMs?: number;
  /** Reads the node's own clock. */
  readonly wallMs?: () => number;
  readonly transports?: readonly TransportName[];
  /** Holds the node's headers, from the genesis block on. Without them the node ignores `getheaders`. */
  readonly headers?: readonly Uint8Array[];
  readonly addresses?: () => readonly Gossip[];
}

/** Encoded entries are cached, because a benchmark sends the same ones millions of times. */
const encodedEntries = { addr: new WeakMap<Gossip, Uint8Array>(), addrv2: new WeakMap<Gossip, Uint8Array>() };

export function addrMessage(command: "addr" | "addrv2", entries: readonly Gossip[]): Message {
  const carried = command === "addr" ? entries.filter(isIp) : entries;
  const writer = new ByteWriter().compactSize(carried.length);
  const encode = (entry: Gossip): Uint8Array => encodeAddrEntry(command, entry);
  for (const entry of carried) writer.bytes(encodedEntries[command].getOrInsertComputed(entry, encode));
  return message(command, writer.finish());
}

const heightsByChain = new WeakMap<readonly Uint8Array[], Map<string, number>>();

/** Answers `getheaders` as Core does. */
function headersMessage(chain: readonly Uint8Array[], request: Uint8Array): Message {
  const heights = heightsByChain.getOrInsertComputed(
    chain,
    () => new Map(chain.map((header, height) => [sha256d(header).toHex(), height])),
  );
  const reader = new ByteReader(request.subarray(4), "a getheaders message");
  const known = Array.from({ length: reader.compactSize() + 1 }, () => heights.get(reader.take(32).toHex()));
  const stop = known.pop() ?? Infinity;
  const start = known.find((height) => height !== undefined) ?? 0;
  const headers = chain.slice(start + 1, Math.min(stop > start ? stop : Infinity, start + HEADERS_MAX) + 1);
  const writer = new ByteWriter().compactSize(headers.length);
  for (const header of headers) writer.bytes(header).uint8(0);
  return message("headers", writer.finish());
}

export function greeting(profile: PeerProfile): Message[] {
  const { userAgent = "/Satoshi:30.0.0/", protocolVersion = 70016, services = 0xc09n, height = 0 } = profile;
  const wallMs = profile.wallMs?.() ?? Date.now();
  const version = encodeVersion({ userAgent, protocolVersion, services, height, nonce: 1n }, wallMs);
  return [message("version", version), ...protocolVersion >= 70016 ? [message("sendaddrv2")] : [], message("verack")];
}

/** Plays one node's side of a connection until the caller hangs up. */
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
    if (command === "getheaders" && profile.headers) return [headersMessage(profile.headers, payload)];
    if (command !== "getaddr") return [];
    if (profile.getaddrDelayMs === undefined) return addresses();
    lateReply ??= setTimeout(() => send(addresses()).catch(() => {}), profile.getaddrDelayMs);
    return [];
  };
  try {
    const buffer = new Uint8Array(1024);
    while (true) {
      const length = await connection.read(buffer);
      if (length === null) return;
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
