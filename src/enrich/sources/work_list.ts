import { setImmediate } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import { retry } from "../../base/retry.ts";
import { parseIp } from "../../bitcoin/p2p/endpoint.ts";
import { serverCodeOf } from "../../store/clickhouse/client.ts";
import { SHORT_STORE_WAIT_MS, waitForStore } from "../../store/outage.ts";
import { readIpsFile } from "./ips_file.ts";
import { type EnrichJob, withReason } from "../job.ts";
import { SeenTexts } from "./seen_texts.ts";

const ADDRESSES_PER_STORE_QUERY = 20_000;
/** ClickHouse gives these codes for out of memory, timeout, too slow and too many queries. */
const BUSY_ERROR_CODES = ["241", "159", "160", "202"];
const BUSY_PAUSE_MS = 60_000;

export type SourcePart = { readonly query: string } | { readonly file: string };

async function* filePages(path: string, signal: AbortSignal): AsyncGenerator<string[]> {
  try {
    yield* readIpsFile(path, signal);
  } catch (error) {
    throw withReason("source", error);
  }
}

/** Collects the addresses from a source that have no row in the store yet, in canonical form. */
export class WorkList {
  size = 0;
  truncated = false;
  /** This counts the entries that were skipped: invalid text, and onion and I2P hosts. */
  leftOut = 0;
  firstLeftOut: string | undefined;
  readonly #job: EnrichJob;
  readonly #sizeMax: number;
  readonly #onFound: (ips: readonly string[]) => void | Promise<void>;
  readonly #queued: ReadonlySet<string>;
  /** Remembering the entries lets a repeat be dropped without asking the store. */
  readonly #seen = new SeenTexts();

  /** `onFound` gets the addresses as they are found, and must either save them or add them to `queued`. */
  constructor(
    job: EnrichJob,
    sizeMax: number,
    queued: ReadonlySet<string>,
    onFound: (ips: readonly string[]) => void | Promise<void>,
  ) {
    this.#job = job;
    this.#sizeMax = sizeMax;
    this.#queued = queued;
    this.#onFound = onFound;
  }

  gather(part: SourcePart): Promise<void> {
    const { store, clock, reporter, signal } = this.#job;
    if ("file" in part) return this.#read(filePages(part.file, signal));
    const read = (): Promise<void> => this.#read(store.source(part.query, signal));
    return retry(() => waitForStore(this.#job, SHORT_STORE_WAIT_MS, read), {
      clock,
      signal,
      delayMs({ error, attempt }) {
        if (attempt > 1 || !BUSY_ERROR_CODES.includes(serverCodeOf(error) ?? "")) return undefined;
        reporter.note(`Will try once more in ${BUSY_PAUSE_MS / 1000} s. ${messageOf(error)}`);
        return BUSY_PAUSE_MS;
      },
    });
  }

  async #read(pages: AsyncIterable<readonly string[]>): Promise<void> {
    const texts = new Set<string>();
    for await (const page of pages) {
      for (const text of page) {
        if (!this.#seen.has(text)) texts.add(text);
        if (texts.size < ADDRESSES_PER_STORE_QUERY) continue;
        await this.#add(texts);
        if (this.truncated) return;
        texts.clear();
      }
    }
    await this.#add(texts);
  }

  async #add(found: ReadonlySet<string>): Promise<void> {
    // SQLite is synchronous, so yield to let signal handlers run.
    await setImmediate();
    this.#job.signal.throwIfAborted();
    // The strings are copied, because a substring keeps alive the whole chunk of the file that it was cut from.
    const texts: string[] = JSON.parse(JSON.stringify([...found]));
    const ips = new Set<string>();
    const leftOut: string[] = [];
    for (const text of texts) {
      const ip = parseIp(text.trim())?.host;
      if (ip === undefined) leftOut.push(text);
      else if (!this.#queued.has(ip)) ips.add(ip);
    }
    const known = ips.size === 0
      ? ips
      : await waitForStore(this.#job, SHORT_STORE_WAIT_MS, () => this.#job.store.known([...ips]));
    const newIps = [...ips.difference(known)];
    this.truncated = newIps.splice(this.#sizeMax - this.size).length > 0;
    this.size += newIps.length;
    this.leftOut += leftOut.length;
    this.firstLeftOut ??= leftOut[0];
    for (const text of texts) this.#seen.add(text);
    if (newIps.length > 0) await this.#onFound(newIps);
  }
}
