/** Keeps results that are costly to make, until what they were made from changes or they grow old. */
export class VersionedCache<Result> {
  readonly #entries = new Map<string, { version: string; atMs: number; result: Promise<Result> }>();
  readonly #limits: { readonly count: number; readonly ageMs: number };

  /** Past `count`, the result that was used longest ago is dropped. */
  constructor({ count = Infinity, ageMs }: { count?: number; ageMs: number }) {
    this.#limits = { count, ageMs };
  }

  /** Calls `make` unless it has the key's result of this version. A failure is not kept. */
  get(key: string, version: string, make: () => Promise<Result>): Promise<Result> {
    const atMs = performance.now();
    let entry = this.#entries.get(key);
    this.#entries.delete(key);
    if (entry?.version !== version || atMs - entry.atMs > this.#limits.ageMs) {
      entry = { version, atMs, result: make() };
      entry.result.catch(() => this.#entries.delete(key));
    }
    this.#entries.set(key, entry);
    if (this.#entries.size > this.#limits.count) this.#entries.delete(this.#entries.keys().next().value!);
    return entry.result;
  }
}
