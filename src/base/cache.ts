import { LRUCache } from "lru-cache";

/** Keeps results that are costly to make, until what they were made from changes or they grow old. */
export class VersionedCache<Result> {
  readonly #entries: LRUCache<string, { version: string; result: Promise<Result> }>;

  /** A result's age counts from when it was ready. Without `ageMs`, results never expire. */
  constructor({ count, ageMs }: { count: number; ageMs?: number }) {
    this.#entries = new LRUCache({ max: count, ttl: ageMs, ttlResolution: 0 });
  }

  /** Calls `make` unless the key has a result of this version, or one is being made. A failure is not kept. */
  get(key: string, version: string, make: () => Promise<Result>): Promise<Result> {
    const kept = this.#entries.get(key);
    if (kept?.version === version) return kept.result;
    const entry = { version, result: make() };
    const isCurrent = (): boolean => this.#entries.peek(key) === entry;
    this.#entries.set(key, entry, { ttl: 0 });
    entry.result.then(
      () => isCurrent() && this.#entries.set(key, entry),
      () => isCurrent() && this.#entries.delete(key),
    );
    return entry.result;
  }
}
