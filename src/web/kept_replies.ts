/** Keeps replies that are costly to make, compressed, until what they were made from changes. */
import { gunzipSync, gzipSync } from "node:zlib";
import { etagOf, respond } from "./responses.ts";

export interface Compressed {
  readonly gzipped: Uint8Array<ArrayBuffer>;
  readonly etag: string;
}

export function compressed(text: string, level?: number): Compressed {
  const gzipped = new Uint8Array(gzipSync(text, { level }));
  return { gzipped, etag: etagOf(gzipped) };
}

export function respondCompressed(request: Request, { gzipped, etag }: Compressed, type: string): Response {
  const headers = { etag, vary: "accept-encoding" };
  return /\bgzip\b/.test(request.headers.get("accept-encoding") ?? "")
    ? respond(gzipped, type, 200, { ...headers, "content-encoding": "gzip" })
    : respond(gunzipSync(gzipped) as Uint8Array<ArrayBuffer>, type, 200, headers);
}

export class KeptReplies<Reply extends Compressed = Compressed> {
  readonly #kept = new Map<string, { version: string; atMs: number; reply: Promise<Reply> }>();
  readonly #limits: { readonly count: number; readonly ageMs: number };

  constructor(limits: { count: number; ageMs: number }) {
    this.#limits = limits;
  }

  /** Calls `make` unless it has the key's reply of this version. A failure is not kept. */
  get(key: string, version: string, make: () => Promise<Reply>): Promise<Reply> {
    const atMs = performance.now();
    let entry = this.#kept.get(key);
    this.#kept.delete(key);
    if (entry?.version !== version || atMs - entry.atMs > this.#limits.ageMs) {
      entry = { version, atMs, reply: make() };
      entry.reply.catch(() => this.#kept.delete(key));
    }
    this.#kept.set(key, entry);
    if (this.#kept.size > this.#limits.count) this.#kept.delete(this.#kept.keys().next().value!);
    return entry.reply;
  }
}
