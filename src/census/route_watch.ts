import type { PeerNetwork } from "../bitcoin/endpoint.ts";

/** Distant routers say "network unreachable" of the odd address. This many dials in a row is our own route. */
const OUTAGE_STREAK = 8;

interface Route {
  dials: number;
  lastUnreachableDial: number;
  streak: number;
  answered: boolean;
}

/** Tells a missing route on this box from one near the peer: the OS reports both with the same error. */
export class RouteWatch {
  readonly #routes = new Map<PeerNetwork, Route>();

  /** Numbers a dial, in the order of starting. */
  dialling(network: PeerNetwork): number {
    return ++this.#route(network).dials;
  }

  answered(network: PeerNetwork): void {
    this.#route(network).answered = true;
  }

  /** Records that a dial found no route, and says whether this box is the likelier cause. */
  unreachableFromHere(network: PeerNetwork, dial: number): boolean {
    const route = this.#route(network);
    route.streak = dial === route.lastUnreachableDial + 1 ? route.streak + 1 : 1;
    route.lastUnreachableDial = dial;
    return !route.answered || route.streak >= OUTAGE_STREAK;
  }

  #route(network: PeerNetwork): Route {
    if (!this.#routes.has(network)) {
      this.#routes.set(network, { dials: 0, lastUnreachableDial: 0, streak: 0, answered: false });
    }
    return this.#routes.get(network)!;
  }
}
