/** Routes requests and runs their handlers, on both of the server's threads. */
import type { Context, MiddlewareHandler } from "hono";
import { compress } from "hono/compress";
import { cors } from "hono/cors";
import { etag } from "hono/etag";
import { Hono } from "hono/tiny";
import { failureOf } from "./failures.ts";
import { deadline, quickGzip, ReplyCache } from "./middleware.ts";
import { valuesOf, withoutUnknown } from "./parameters.ts";
import { jsonError, respond } from "./responses.ts";
import type { Route } from "./routes/route.ts";
import { type Services, TIMEOUT_MS } from "./services.ts";

const PREFLIGHT_SECONDS = 86_400;

export interface ApiSettings {
  /** The prefix is empty, or a path such as `/census`. */
  readonly pathPrefix: string;
  /** Scripts on these origins may read the API, and `*` allows any origin. */
  readonly corsOrigins?: readonly string[];
}

export type HonoEnv = { Bindings: { url: URL } };
export type Handler = (request: Request) => Response | Promise<Response>;

/** Strips the prefix, unless a proxy already has. Bitnodes' paths and the pages' paths may also end in a slash. */
function routedPath(path: string, prefix: string): string {
  const own = path === prefix ? "/" : path.startsWith(`${prefix}/`) ? path.slice(prefix.length) : path;
  return own.startsWith("/v1/") ? own : own.replace(/(.)\/$/, "$1");
}

export const patternOf = (path: string): string => routedPath(path, "").replace(/\{\w+\}/, ":subject{.*}");

export const subjectOf = ({ req }: Context): string => req.param("subject") ?? "";

/** Gives the address at which the client reaches the site. A proxy in front may speak TLS, and have another name. */
export function baseOf({ req, env: { url } }: Context<HonoEnv>, prefix: string): string {
  const scheme = req.header("x-forwarded-proto") === "https" ? "https" : "http";
  return `${scheme}://${req.header("x-forwarded-host") ?? url.host}${prefix}`;
}

async function answer(route: Route, context: Context<HonoEnv>, services: Services, prefix: string): Promise<Response> {
  const { req, env: { url } } = context;
  const body = route.body?.parse(await req.text());
  const given = [...url.searchParams, ...body?.parameters ?? []];
  const result = await route.answer({
    query: valuesOf(route.query, route.ignoresUnknown ? withoutUnknown(route.query, given) : given),
    subject: body === undefined ? subjectOf(context) : body.subject as string,
    url,
    base: () => baseOf(context, prefix),
  }, services);
  if (result instanceof Response) return result;
  if (typeof route.reply === "string") return respond(result as string, route.reply);
  return respond(JSON.stringify(route.reply.encode(result)), "application/json");
}

export class Api {
  readonly app: Hono<HonoEnv>;
  readonly cache = new ReplyCache();
  readonly #services: Services;
  readonly #prefix: string;

  constructor(services: Services, { pathPrefix, corsOrigins = [] }: ApiSettings) {
    this.#services = services;
    this.#prefix = pathPrefix;
    this.app = new Hono<HonoEnv>({
      getPath: (_request, options) => routedPath(options!.env!.url.pathname, pathPrefix),
    });
    if (corsOrigins.length > 0) {
      this.app.use(cors({
        origin: corsOrigins.includes("*") ? "*" : [...corsOrigins],
        allowMethods: ["GET", "HEAD", "POST"],
        exposeHeaders: ["etag", "link", "retry-after", "x-note"],
        maxAge: PREFLIGHT_SECONDS,
      }));
    }
    this.app.use(etag());
    this.app.onError(async (error) => jsonError(await failureOf(error, services)));
  }

  on({ path, body }: Route, ...handlers: MiddlewareHandler<HonoEnv>[]): void {
    for (const handler of handlers) this.app.on(body ? "POST" : "GET", patternOf(path), handler);
  }

  /** Answers the route on this thread. */
  add(route: Route): void {
    const { isSlow, version } = route;
    this.on(
      route,
      deadline(isSlow ? TIMEOUT_MS.slow : TIMEOUT_MS.store),
      ...version ? [this.cache.middleware((context) => version(this.#services, subjectOf(context)))] : [],
      compress(),
      ...version ? [quickGzip] : [],
      (context) => answer(route, context, this.#services, this.#prefix),
    );
  }

  readonly fetch: Handler = (request) => {
    const url = URL.parse(request.url);
    if (url === null) return jsonError({ status: 400, message: "The request's path or Host header is malformed" });
    return this.app.fetch(request, { url });
  };
}
