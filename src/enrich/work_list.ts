import { messageOf } from "../base/errors.ts";
import { parseHost } from "../bitcoin/endpoint.ts";
import { serverCodeOf } from "../store/clickhouse.ts";
import type { EnrichJob } from "./job.ts";

const CHECKED_AT_ONCE = 20_000;
/** Out of memory, out of time, too slow, too many queries. */
const BUSY = ["241", "159", "160", "202"];
const BUSY_PAUSE_MS = 60_000;

/** A query, or addresses already at hand. */
export type SourcePart = string | readonly string[];

/** The addresses that a source names and that have no row yet, each in its one spelling. */
export class WorkList {
  readonly ips: string[] = [];
  truncated = false;
  /** Text that is no address, and onion and I2P hosts. */
  readonly leftOut = new Set<string>();
  readonly #job: EnrichJob;
  readonly #cap: number;
  readonly #taken: Set<string>;

  /** `taken` is shared by a run's phases, so that no address is tried in two. */
  constructor(job: EnrichJob, cap: number, taken: Set<string>) {
    this.#job = job;
    this.#cap = cap;
    this.#taken = taken;
  }

  async gather(part: SourcePart, signal: AbortSignal): Promise<void> {
    try {
      await this.#read(part, signal);
    } catch (error) {
      if (!BUSY.includes(serverCodeOf(error) ?? "")) throw error;
      this.#job.reporter.note(`Will try once more in ${BUSY_PAUSE_MS / 1000} s. ${messageOf(error)}`);
      await this.#job.clock.sleep(BUSY_PAUSE_MS, signal);
      await this.#read(part, signal);
    }
  }

  async #read(part: SourcePart, signal: AbortSignal): Promise<void> {
    let texts: string[] = [];
    for await (const page of typeof part === "string" ? this.#job.store.source(part, signal) : [part]) {
      for (const text of page) {
        if (texts.push(text) < CHECKED_AT_ONCE) continue;
        await this.#add(texts);
        signal.throwIfAborted();
        if (this.truncated) return;
        texts = [];
      }
    }
    await this.#add(texts);
  }

  async #add(texts: readonly string[]): Promise<void> {
    const fresh = new Set<string>();
    for (const text of texts) {
      const { network, host } = parseHost(text.trim()) ?? {};
      if (network !== "ipv4" && network !== "ipv6") this.leftOut.add(text);
      else if (!this.#taken.has(host!)) fresh.add(host!);
    }
    if (fresh.size === 0) return;
    for (const ip of fresh.difference(await this.#job.store.known([...fresh]))) {
      if (this.ips.length === this.#cap) return void (this.truncated = true);
      this.ips.push(ip);
      this.#taken.add(ip);
    }
  }
}
