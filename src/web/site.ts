/** Assembles every route and page. The site reads the published tables, and writes nothing. */
import { compress } from "hono/compress";
import { Hono } from "hono/tiny";
import { Api, type HonoEnv, patternOf } from "./api.ts";
import { type Failure, failureOf } from "./failures.ts";
import { deadline } from "./middleware.ts";
import { PageServer, type PageServerSettings } from "./page_server.tsx";
import { PAGES } from "./pages/catalog.ts";
import { jsonError, methodNotAllowed, respond, wantsPage } from "./responses.ts";
import { ROUTES } from "./routes/catalog.ts";
import { openApiDocument } from "./routes/openapi.ts";
import { type Services, TIMEOUT_MS } from "./services.ts";
import { ROSTER_PATH, SEARCH_PATH } from "./widgets/visit.ts";

export type Site = (request: Request, failure?: Failure) => Response | Promise<Response>;

export function createSite(services: Services, settings: PageServerSettings): Site {
  const api = new Api(services, settings);
  const { app } = api;
  for (const route of ROUTES) api.add(route);
  const description = JSON.stringify(openApiDocument(settings.pathPrefix));
  app.get("/openapi.json", compress(), () => respond(description, "application/json"));

  const pages = new PageServer(services, settings);
  const pageApp = new Hono<HonoEnv>().onError(async (error) => pages.failure(await failureOf(error, services)));
  const storeDeadline = deadline(TIMEOUT_MS.store);
  const pageCache = api.cache.middleware(() => pages.version());
  for (const page of PAGES) {
    pageApp.get(patternOf(page.path), storeDeadline, ...page.isLive ? [] : [pageCache], compress());
    pageApp.get(patternOf(page.path), (context) => pages.show(page, context));
  }
  pageApp.on(["GET", "POST"], SEARCH_PATH, deadline(TIMEOUT_MS.slow), compress(), (context) => pages.search(context));
  pageApp.post(ROSTER_PATH, storeDeadline, compress(), (context) => pages.filterNodes(context));
  app.route("/", pageApp);

  app.notFound((context) => {
    const { method, path } = context.req;
    if (ROUTES.some((route) => route.body && route.path === path)) {
      return jsonError({ status: 405, message: "Send the addresses in a POST" }, { allow: "POST" });
    }
    if (method === "POST") return methodNotAllowed();
    if (wantsPage(context)) return pages.failure({ status: 404, message: "There is no such page" });
    return jsonError({
      status: 404,
      message: `There is no such route. There are: ${ROUTES.map(({ path }) => path).join(", ")}`,
    });
  });
  return (request, failure) => failure === undefined ? api.fetch(request) : pages.failure(failure);
}
