/** Answers requests from the published tables, and writes nothing. */
import type { Context } from "hono";
import { compress } from "hono/compress";
import { cors } from "hono/cors";
import { etag } from "hono/etag";
import { Hono } from "hono/tiny";
import { NEVER, withTimeout } from "../base/abort.ts";
import { toJson } from "../base/json.ts";
import { silentReporter } from "../base/reporter.ts";
import { VersionedCache } from "../base/versioned_cache.ts";
import type { AddressContext } from "../queries/addresses/context.ts";
import { SERVER_LIMITS } from "../queries/addresses/limits.ts";
import { AddressLookups } from "../queries/addresses/lookups.ts";
import { type Compressed, compressed, respondCompressed } from "./compressed.ts";
import { BusyError, failureOf } from "./failures.ts";
import { PageServer, type PageServerSettings } from "./page_server.tsx";
import { PAGES } from "./pages/catalog.ts";
import { valuesOf } from "./parameters.ts";
import { jsonError, respond } from "./responses.ts";
import { openApiDocument, ROUTES } from "./routes/catalog.ts";
import type { Route } from "./routes/route.ts";
import type { Services } from "./services.ts";

const STORE_TIMEOUT_MS = 20_000;
/** For the requests that derive addresses, read blocks or look up many addresses. */
const HEAVY = { timeoutMs: 120_000, atOnce: 16 };
const PREFLIGHT_SECONDS = 86_400;
/** They also expire by age, so that a rebuild at the same block shows. */
const KEPT = { count: 16, ageMs: 60_000 };
/** On a long series zlib's default takes over three times as long, to save a third of the bytes. */
const GZIP_LEVEL = 2;

export interface SiteSettings
  extends Pick<Services, "published" | "network" | "askNode" | "reporter">, PageServerSettings {
  /** For the heavy requests. The reader has connections of its own, so that the others do not wait for them. */
  readonly heavy: Pick<AddressContext, "reader" | "worker" | "locateNode">;
  /** The sites whose scripts may read this one. `*` is any. */
  readonly corsOrigins: readonly string[];
}

type Site = { Bindings: { url: URL } };

function servicesOf({ published, network, askNode, reporter, heavy }: SiteSettings): Services {
  let [lastNote, running] = ["", 0];
  return {
    published,
    network,
    askNode,
    lookups: new AddressLookups(published.reader.index, STORE_TIMEOUT_MS),
    reporter: { note: (text) => text === lastNote ? undefined : reporter.note(lastNote = text) },
    heavy: (work) =>
      withTimeout(HEAVY.timeoutMs, NEVER, (signal) => {
        if (running >= HEAVY.atOnce) throw new BusyError();
        running++;
        return work({ ...heavy, network, limits: SERVER_LIMITS, reporter: silentReporter, signal }).finally(() =>
          running--
        );
      }),
  };
}

/** Without the prefix, which a proxy may or may not have taken off. Bitnodes' paths and the pages' may end in a slash. */
function routedPath(path: string, prefix: string): string {
  const own = path === prefix ? "/" : path.startsWith(`${prefix}/`) ? path.slice(prefix.length) : path;
  return own.startsWith("/v1/") ? own : own.replace(/(.)\/$/, "$1");
}

const patternOf = (path: string): string => routedPath(path, "").replace(/\{\w+\}/, ":subject{.*}");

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
  return await withTimeout(route.isHeavy ? HEAVY.timeoutMs : STORE_TIMEOUT_MS, NEVER, async () => {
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

export function createSite(settings: SiteSettings): (request: Request) => Response | Promise<Response> {
  const { pathPrefix, corsOrigins } = settings,
    services = servicesOf(settings),
    pages = new PageServer(services, settings),
    kept = new VersionedCache<Compressed>(KEPT);
  const app = new Hono<Site>({ getPath: (_request, options) => routedPath(options!.env!.url.pathname, pathPrefix) });
  if (corsOrigins.length > 0) {
    const origin = corsOrigins.includes("*") ? "*" : [...corsOrigins];
    app.use(
      cors({
        origin,
        allowMethods: ["GET", "HEAD", "POST"],
        exposeHeaders: ["etag", "retry-after"],
        maxAge: PREFLIGHT_SECONDS,
      }),
    );
  }
  app.use(compress(), etag());
  for (const route of ROUTES) {
    app.on(route.body ? "POST" : "GET", patternOf(route.path), (context) => {
      pages.turns.noteApiRequest();
      return answer(route, context, services, { prefix: pathPrefix, kept });
    });
  }
  const description = JSON.stringify(openApiDocument(pathPrefix));
  app.get("/openapi.json", () => respond(description, "application/json"));
  for (const page of PAGES) {
    app.get(patternOf(page.path), (context) => pages.show(page, context, context.req.param("subject") ?? ""));
  }
  app.on(["GET", "POST"], "/search", (context) => pages.search(context));

  app.onError((error) => jsonError(failureOf(error, services.reporter)));
  app.notFound((context) => {
    const { method, path } = context.req;
    if (ROUTES.some((route) => route.body && route.path === path)) {
      return jsonError({ status: 405, message: "Send the addresses in a POST" }, { allow: "POST" });
    }
    if (method !== "GET" && method !== "HEAD") {
      return jsonError({ status: 405, message: "This server only reads: use GET" }, { allow: "GET, HEAD" });
    }
    if (context.req.header("accept")?.includes("text/html")) {
      return pages.failure(context, { status: 404, message: "There is no such page" });
    }
    return jsonError({
      status: 404,
      message: `There is no such route. There are: ${ROUTES.map(({ path }) => path).join(", ")}`,
    });
  });

  return (request) => {
    const url = URL.parse(request.url);
    if (url === null) return jsonError({ status: 400, message: "The request's path or Host header is malformed" });
    return app.fetch(request, { url });
  };
}
