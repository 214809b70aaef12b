import { type Endpoint, isIp, type PeerNetwork } from "../../bitcoin/p2p/endpoint.ts";
import { addressOf, isReserved } from "../../bitcoin/p2p/ip_ranges.ts";
import type { TransportName } from "../../bitcoin/p2p/transport.ts";
import type { Candidate } from "./dial_queue.ts";

/** A control is a node that is known to be up. If a dial to it fails, the fault is probably in our own connection. */
export interface Control {
  readonly node: Candidate;
  readonly transport: TransportName;
}

/**
 * Tells whether an address is loopback or private, and so answers even when this machine has no internet connection.
 */
export function isLocal(endpoint: Endpoint): boolean {
  return isIp(endpoint) && isReserved(addressOf(endpoint));
}

/**
 * Holds the nodes that have answered in this run. Dialling one again shows whether its network can still be reached.
 */
export class Controls {
  readonly #public = new Map<PeerNetwork, Control[]>();
  readonly #local = new Map<PeerNetwork, Control[]>();

  add(control: Control): void {
    const lists = isLocal(control.node) ? this.#local : this.#public;
    lists.getOrInsert(control.node.network, []).push(control);
  }

  count(network: PeerNetwork): number {
    return this.#usable(network).length;
  }

  /**
   * Picks the node that answered last, as the likeliest to be up, and rotates the list so that none is dialled often.
   */
  next(network: PeerNetwork): Control | undefined {
    const controls = this.#usable(network);
    const control = controls.pop();
    if (control !== undefined) controls.unshift(control);
    return control;
  }

  #usable(network: PeerNetwork): Control[] {
    return this.#public.get(network) ?? this.#local.get(network) ?? [];
  }
}
