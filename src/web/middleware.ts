/** Gives routes and pages their deadline, their cache and, for a long series, quick compression. */
import { gzipSync } from "node:zlib";
import type { Context, MiddlewareHandler } from "hono";
import { accepts } from "hono/accepts";
import { LRUCache } from "lru-cache";
import { NEVER, withTimeout } from "../base/abort.ts";

/** Replies also expire by age, since a page says what is stale, and an edit by hand must show. */
const CACHE_LIMITS = { count: 80, bytes: 32e6, ageMs: 30_000 };
/** A reply depends on these, since a page may print the address at which its visitor reached the site. */
const VARYING_HEADERS = ["accept-encoding", "x-forwarded-host", "x-forwarded-proto"];

interface CachedReply {
  readonly version: string;
  readonly body: Uint8Array<ArrayBuffer>;
  readonly headers: Headers;
}

export function deadline(timeoutMs: number): MiddlewareHandler {
  return (_context, next) => withTimeout(timeoutMs, NEVER, next);
}

/** Hono's compression takes no level. On a long series it takes over twice as long as this. */
export const quickGzip: MiddlewareHandler = async (context, next) => {
  await next();
  if (accepts(context, { header: "Accept-Encoding", supports: ["gzip"], default: "" }) === "") return;
  context.res = new Response(new Uint8Array(gzipSync(await context.res.bytes(), { level: 2 })), context.res);
  context.header("content-length", undefined);
  context.header("content-encoding", "gzip");
  context.header("vary", "accept-encoding");
};

export class ReplyCache {
  readonly #replies = new LRUCache<string, CachedReply>({
    max: CACHE_LIMITS.count,
    maxSize: CACHE_LIMITS.bytes,
    sizeCalculation: ({ body }) => body.length + 1,
    ttl: CACHE_LIMITS.ageMs,
    ttlResolution: 0,
  });

  /** Sends a reply again while its version stays the same. Put it before compression, which is then done only once. */
  middleware(versionOf: (context: Context) => Promise<string | undefined>): MiddlewareHandler {
    return async (context, next) => {
      const version = await versionOf(context);
      if (version === undefined) return await next();
      const { req } = context;
      const key = JSON.stringify([req.method, req.url, ...VARYING_HEADERS.map((name) => req.header(name))]);
      const cached = this.#replies.get(key);
      if (cached?.version === version) return new Response(cached.body, { headers: cached.headers });
      await next();
      if (!context.res.ok || context.res.headers.get("cache-control") === "no-store") return;
      const { headers } = context.res;
      const body = await context.res.bytes();
      this.#replies.set(key, { version, body, headers: new Headers(headers) });
      context.res = new Response(body, { headers });
    };
  }
}
