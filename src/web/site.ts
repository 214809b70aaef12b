/** Every route and page. It answers from the published tables, and writes nothing. */
import { Api, type Handler, patternOf } from "./api.ts";
import { PageServer, type PageServerSettings } from "./page_server.tsx";
import { PAGES } from "./pages/catalog.ts";
import { jsonError, onlyReads, respond } from "./responses.ts";
import { openApiDocument, ROUTES } from "./routes/catalog.ts";
import type { Services } from "./services.ts";
import { ROSTER_PATH } from "./widgets/visit.ts";

export function createSite(services: Services, settings: PageServerSettings): Handler {
  const [api, pages] = [new Api(services, settings), new PageServer(services, settings)], { app } = api;
  for (const route of ROUTES) api.add(route);
  const description = JSON.stringify(openApiDocument(settings.pathPrefix));
  app.get("/openapi.json", () => respond(description, "application/json"));
  for (const page of PAGES) {
    app.get(patternOf(page.path), (context) => pages.show(page, context, context.req.param("subject") ?? ""));
  }
  app.on(["GET", "POST"], "/search", (context) => pages.search(context));
  app.post(ROSTER_PATH, (context) => pages.filterNodes(context));

  app.notFound((context) => {
    const { method, path } = context.req;
    if (ROUTES.some((route) => route.body && route.path === path)) {
      return jsonError({ status: 405, message: "Send the addresses in a POST" }, { allow: "POST" });
    }
    if (method === "POST") return onlyReads();
    if (context.req.header("accept")?.includes("text/html")) {
      return pages.failure({ status: 404, message: "There is no such page" });
    }
    return jsonError({
      status: 404,
      message: `There is no such route. There are: ${ROUTES.map(({ path }) => path).join(", ")}`,
    });
  });
  return api.fetch;
}
