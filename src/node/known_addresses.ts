import { BitcensusError } from "../base/errors.ts";
import { printable } from "../base/text.ts";
import { type Host, isIp, parseHost, splitHostPort } from "../bitcoin/p2p/endpoint.ts";
import { type Network, signetOf } from "../bitcoin/networks.ts";
import type { Gossip } from "../bitcoin/p2p/addr.ts";
import { MethodUnavailableError } from "./errors.ts";
import type { Rpc } from "./rpc/client.ts";

interface NodeAddressRow {
  readonly time: number;
  readonly address: string;
  readonly port: number;
  readonly network: string;
}

interface PeerInfoRow {
  readonly addr: string;
  readonly network?: string;
  readonly inbound: boolean;
  /** The service bits are written as sixteen hex digits. */
  readonly services?: string;
}

/**
 * The node's network label is used only to recognise CJDNS. Otherwise it misleads: tunnelled IPv6 is labelled `ipv4`.
 */
function hostOf(text: string, label: string | undefined): Host | undefined {
  const host = parseHost(text);
  return host?.network === "ipv6" && label === "cjdns" ? { ...host, network: "cjdns" } : host;
}

/** Throws if the node is on another network. The check is skipped if `getblockchaininfo` is forbidden. */
export async function checkNodeNetwork(rpc: Rpc, network: Network, signal: AbortSignal): Promise<void> {
  let info: { chain: string; signet_challenge?: string };
  try {
    info = await rpc.call("getblockchaininfo", [], { signal });
  } catch (error) {
    if (error instanceof MethodUnavailableError) return;
    throw error;
  }
  const signet = info.signet_challenge === undefined ? undefined : signetOf(info.signet_challenge);
  if (info.chain !== network.chain || (signet ?? network).id !== network.id) {
    throw new BitcensusError(
      `The node is on ${printable(signet?.id ?? info.chain)}, not ${network.id}. Check --network`,
    );
  }
}

/** Returns every address in the node's address book. */
export async function bookAddresses(rpc: Rpc, signal: AbortSignal): Promise<Gossip[]> {
  const rows = await rpc.call<NodeAddressRow[]>("getnodeaddresses", [0], { signal });
  return rows.flatMap(({ address, network, port, time }) => {
    const host = hostOf(address, network);
    return host === undefined ? [] : [{ ...host, port, time }];
  });
}

/**
 * Returns the node's peers. An inbound peer connects from a temporary port, so it is given the default port instead.
 */
export async function peerAddresses(
  rpc: Rpc,
  { defaultPort, time, signal }: { defaultPort: number; time: number; signal: AbortSignal },
): Promise<Gossip[]> {
  const rows = await rpc.call<PeerInfoRow[]>("getpeerinfo", [], { signal });
  return rows.flatMap(({ addr, network, inbound, services }) => {
    // An inbound peer with no service bits is a wallet or a crawler, and will not accept connections.
    if (inbound && /^0+$/.test(services ?? "")) return [];
    const parts = splitHostPort(addr);
    const host = parts && hostOf(parts.host, network);
    // Inbound Tor peers show as the local Tor daemon.
    if (host === undefined || (network === "onion" && isIp(host))) return [];
    const port = host.network === "i2p" ? 0 : inbound ? defaultPort : parts?.port ?? defaultPort;
    return [{ ...host, port, time }];
  });
}
