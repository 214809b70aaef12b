/** Orders nodes as people read addresses: by network, and then by number, so that 10.0.0.4 comes before 10.0.0.10. */
import { ipBytes, PEER_NETWORKS, type PeerNetwork } from "../../bitcoin/p2p/endpoint.ts";
import type { PastNodeRow } from "../published.ts";

const orders = new WeakMap<readonly PastNodeRow[], readonly number[]>();

function keyOf({ network, host }: PastNodeRow): string {
  const bytes = ipBytes(host);
  return PEER_NETWORKS.indexOf(network as PeerNetwork) + (bytes ? String.fromCharCode(...bytes) : host);
}

/** Returns the roster's indexes, in the order of their addresses. */
export function addressOrderOf(roster: readonly PastNodeRow[]): readonly number[] {
  return orders.getOrInsertComputed(roster, () => {
    const keys = roster.map(keyOf);
    return [...keys.keys()].sort((a, b) =>
      keys[a] === keys[b] ? roster[a]!.port - roster[b]!.port : keys[a]! < keys[b]! ? -1 : 1
    );
  });
}
