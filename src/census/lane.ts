import type { Backlog } from "./backlog.ts";
import type { Candidate } from "./dial_queue.ts";
import type { DialPath } from "./dialer.ts";
import type { Miss } from "./outcome.ts";
import { ProxyWatch } from "./proxy_watch.ts";
import type { Visit } from "./visit.ts";

/** Dials in a row that get no socket while none is open, before candidates are given up as not tested. */
const STARVED_DIALS_MAX = 20;

export interface HeldMiss {
  readonly candidate: Candidate;
  readonly miss: Miss;
  readonly startedMs: number;
}

/** One way out of this box, with sockets of its own: the direct one, or one proxy. */
export class Lane {
  readonly path: DialPath;
  readonly backlog: Backlog;
  readonly dialling = new Set<Visit<Candidate>>();
  readonly proxy: ProxyWatch<HeldMiss> | undefined;
  #socketsMax: number;
  #starvedDials = 0;

  constructor(path: DialPath, backlog: Backlog, pauseMs: number) {
    this.path = path;
    this.backlog = backlog;
    this.proxy = path.proxied ? new ProxyWatch({ deadlineMs: path.connectTimeoutMs, pauseMs }) : undefined;
    this.#socketsMax = path.concurrency;
  }

  get busy(): boolean {
    return this.dialling.size > 0 || this.proxy?.holding === true;
  }

  hasRoom(nowMs: number): boolean {
    return this.dialling.size < this.#socketsMax && this.proxy?.isOpen(nowMs) !== false;
  }

  /** Makes do with the sockets that there are. False once there is no hope of one. */
  ranOutOfSockets(noneOpen: boolean): boolean {
    if (this.#starvedDials >= STARVED_DIALS_MAX) return false;
    if (noneOpen) this.#starvedDials++;
    this.#socketsMax = Math.min(this.#socketsMax, this.dialling.size);
    return true;
  }

  gotSocket(): void {
    this.#starvedDials = 0;
  }

  /** Feels the way back up after a shortage. */
  widen(): void {
    this.#socketsMax = Math.min(this.path.concurrency, this.#socketsMax + 1);
  }
}
