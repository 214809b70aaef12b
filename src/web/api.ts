/** What the server's two threads share: how a request finds its route, and how a route answers. */
import type { Context } from "hono";
import { compress } from "hono/compress";
import { cors } from "hono/cors";
import { etag } from "hono/etag";
import { Hono } from "hono/tiny";
import { NEVER, withTimeout } from "../base/abort.ts";
import { toJson } from "../base/json.ts";
import { VersionedCache } from "../base/versioned_cache.ts";
import { type Compressed, compressed, respondCompressed } from "./compressed.ts";
import { failureOf } from "./failures.ts";
import { valuesOf } from "./parameters.ts";
import { jsonError, respond } from "./responses.ts";
import type { Route } from "./routes/route.ts";
import { type Services, TIMEOUT_MS } from "./services.ts";

const PREFLIGHT_SECONDS = 86_400;
/** They also expire by age, so that an edit by hand shows. */
const KEPT = { count: 16, ageMs: 60_000 };
/** On a long series zlib's default takes over three times as long, to save a third of the bytes. */
const GZIP_LEVEL = 2;

export interface ApiSettings {
  /** Empty, or such as `/census`. */
  readonly pathPrefix: string;
  /** The sites whose scripts may read this one. `*` is any. */
  readonly corsOrigins?: readonly string[];
}

export type Site = { Bindings: { url: URL } };
export type Handler = (request: Request) => Response | Promise<Response>;

/** Without the prefix, which a proxy may or may not have taken off. Bitnodes' paths and the pages' may end in a slash. */
function routedPath(path: string, prefix: string): string {
  const own = path === prefix ? "/" : path.startsWith(`${prefix}/`) ? path.slice(prefix.length) : path;
  return own.startsWith("/v1/") ? own : own.replace(/(.)\/$/, "$1");
}

export const patternOf = (path: string): string => routedPath(path, "").replace(/\{\w+\}/, ":subject{.*}");

async function answer(
  route: Route,
  { req, env: { url } }: Context<Site>,
  services: Services,
  { prefix, kept }: { prefix: string; kept: VersionedCache<Compressed> },
): Promise<Response> {
  const given = [...url.searchParams].filter(([name]) => Object.hasOwn(route.query, name) || !route.ignores?.(name));
  const asked = {
    query: valuesOf(route.query, given),
    subject: req.param("subject") ?? "",
    request: req.raw,
    // A proxy in front may speak TLS, and have another name.
    base: () =>
      `${req.header("x-forwarded-proto") === "https" ? "https" : "http"}://${
        req.header("x-forwarded-host") ?? url.host
      }${prefix}`,
  };
  const type = typeof route.reply === "string" ? route.reply : "application/json";
  const text = async (): Promise<string> => {
    const reply = await route.answer(asked, services);
    return typeof reply === "string" ? reply : route.hasBigInts ? toJson(reply, 0) : JSON.stringify(reply);
  };
  return await withTimeout(route.isHeavy ? TIMEOUT_MS.heavy : TIMEOUT_MS.store, NEVER, async () => {
    const version = await route.version?.(asked, services);
    if (version === undefined) return respond(await text(), type);
    const key = JSON.stringify([route.id, asked.subject, asked.query]);
    return respondCompressed(
      req.raw,
      await kept.get(key, version, async () => compressed(await text(), GZIP_LEVEL)),
      type,
    );
  });
}

export class Api {
  readonly app: Hono<Site>;
  readonly #services: Services;
  readonly #prefix: string;
  readonly #kept = new VersionedCache<Compressed>(KEPT);

  constructor(services: Services, { pathPrefix, corsOrigins = [] }: ApiSettings) {
    this.#services = services;
    this.#prefix = pathPrefix;
    this.app = new Hono<Site>({ getPath: (_request, options) => routedPath(options!.env!.url.pathname, pathPrefix) });
    if (corsOrigins.length > 0) {
      this.app.use(cors({
        origin: corsOrigins.includes("*") ? "*" : [...corsOrigins],
        allowMethods: ["GET", "HEAD", "POST"],
        exposeHeaders: ["etag", "retry-after"],
        maxAge: PREFLIGHT_SECONDS,
      }));
    }
    this.app.use(compress(), etag());
    this.app.onError((error) => jsonError(failureOf(error, services.reporter)));
  }

  /** By default, the route is answered on this thread. */
  add(route: Route, handle?: (context: Context<Site>) => Promise<Response>): void {
    this.app.on(
      route.body ? "POST" : "GET",
      patternOf(route.path),
      handle ?? ((context) => answer(route, context, this.#services, { prefix: this.#prefix, kept: this.#kept })),
    );
  }

  readonly fetch: Handler = (request) => {
    const url = URL.parse(request.url);
    if (url === null) return jsonError({ status: 400, message: "The request's path or Host header is malformed" });
    return this.app.fetch(request, { url });
  };
}
