import { PEER_NETWORKS, type PeerNetwork } from "../../bitcoin/p2p/endpoint.ts";
import type { Backlog } from "./backlog.ts";
import type { Candidate } from "./dial_queue.ts";
import { type DialPath, groupOf } from "../net/dialer.ts";
import { OutageWatch } from "./outage_watch.ts";
import type { Visit } from "../net/visit.ts";

/** After this many consecutive dials get no socket although none is open, candidates are recorded as untested. */
const STARVED_DIALS_MAX = 20;

/** Tracks and limits the dials in progress over one path, which is direct or goes through one proxy. */
export class DialPool {
  readonly path: DialPath;
  readonly backlog: Backlog;
  readonly dialling = new Set<Visit<Candidate>>();
  /**
   * These dials have no connection yet. Control dials are left out, and the set is empty unless the path has
   * `connectsMax`.
   */
  readonly connecting = new Set<Visit<Candidate>>();
  /** This many of `dialling` are control dials. */
  controls = 0;
  /** Each network has its own outage detector: IPv4 and IPv6 share a pool, but either can fail alone. */
  readonly watches: ReadonlyMap<PeerNetwork, OutageWatch>;
  #socketsMax: number;
  #starvedDials = 0;

  constructor(path: DialPath, backlog: Backlog, pauseMs: number) {
    this.path = path;
    this.backlog = backlog;
    const networks = PEER_NETWORKS.filter((network) => groupOf(network) === path.group);
    this.watches = new Map(networks.map((network) => [network, new OutageWatch(path, pauseMs)]));
    this.#socketsMax = path.concurrency;
  }

  /** Tells whether a dial other than a control dial is in progress. */
  get busy(): boolean {
    return this.dialling.size > this.controls;
  }

  get givenUp(): boolean {
    return this.watches.values().every((watch) => watch.givenUp);
  }

  watch(network: PeerNetwork): OutageWatch {
    return this.watches.get(network)!;
  }

  hasRoom(nowMs: number): boolean {
    return this.dialling.size - this.controls < this.#socketsMax &&
      this.connecting.size < (this.path.connectsMax ?? Infinity) &&
      this.watches.values().some((watch) => watch.allowsDials(nowMs));
  }

  /** Lowers the limit to the number of sockets now open. Returns false if retrying is pointless. */
  ranOutOfSockets(noneOpen: boolean): boolean {
    if (this.#starvedDials >= STARVED_DIALS_MAX) return false;
    if (noneOpen) this.#starvedDials++;
    this.#socketsMax = Math.min(this.#socketsMax, this.dialling.size);
    return true;
  }

  gotSocket(): void {
    this.#starvedDials = 0;
  }

  /** Raises the limit by one, to recover gradually after running out of sockets. */
  raiseLimit(): void {
    this.#socketsMax = Math.min(this.path.concurrency, this.#socketsMax + 1);
  }
}
