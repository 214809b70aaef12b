/** Draws pages for requests, and keeps them until a job publishes again. */
import type { Context } from "hono";
import { NEVER, withTimeout } from "../base/abort.ts";
import { UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import { VersionedCache } from "../base/versioned_cache.ts";
import { isSecret, isWallet, SECRET_REFUSAL } from "../bitcoin/pasted.ts";
import { PartFailures } from "../queries/parts.ts";
import { type Compressed, compressed, respondCompressed } from "./compressed.ts";
import { type Failure, failureOf } from "./failures.ts";
import { documentOf } from "./pages/layout.tsx";
import type { Drawn, Page } from "./pages/page.ts";
import { ROSTER_PAGE } from "./pages/roster.tsx";
import { drawWallet } from "./pages/wallet.tsx";
import { valuesOf } from "./parameters.ts";
import { headersOf, HTML, respond } from "./responses.ts";
import { destinationOf, matchesSomeNode } from "./search.ts";
import { type Services, TIMEOUT_MS } from "./services.ts";
import { Link } from "./widgets/text.tsx";
import { dataUrlOf, type Query, queryText, ROSTER_PATH, type StoreNaming, type Visit } from "./widgets/visit.ts";

/** They also expire by age, since they say what is stale. */
const KEPT = { count: 64, ageMs: 30_000 };
const HEADINGS: Readonly<Record<number, string>> = {
  400: "That cannot be shown",
  404: "Not found",
  429: "Busy",
  500: "Something went wrong",
  503: "Not available",
};

export interface PageServerSettings {
  readonly title: string;
  /** Empty, or such as `/census`. */
  readonly pathPrefix: string;
  readonly store: StoreNaming;
}

interface Finished {
  readonly html: string;
  readonly downloads: ReadonlyMap<string, () => string>;
}

/** Forms send their empty fields, and other sites add parameters to links. */
function parametersFor(page: Page, all: URLSearchParams): (readonly [name: string, value: string])[] {
  return [...all].map(([name, value]) => [name, value.trim()] as const)
    .filter(([name, value]) => Object.hasOwn(page.query, name) && value !== "");
}

function onlyValue(all: URLSearchParams, name: string): string | undefined {
  const [value, other] = all.getAll(name);
  if (other !== undefined) throw new UsageError(`${name} is given twice`);
  return value;
}

const unkept = ({ html }: Finished): Response => respond(html, HTML, 200, { "cache-control": "no-store" });

export class PageServer {
  readonly #services: Services;
  readonly #settings: PageServerSettings;
  readonly #kept = new VersionedCache<Compressed>(KEPT);
  /** As last read. An error page must not wait for the store. */
  #isSimulated = false;

  constructor(services: Services, settings: PageServerSettings) {
    this.#services = services;
    this.#settings = settings;
  }

  show(page: Page, { req }: Context, subject: string): Promise<Response> {
    const { searchParams } = new URL(req.url), given = parametersFor(page, searchParams);
    return this.#guarded(async () => {
      const asked = { query: valuesOf(page.query, given), subject, services: this.#services };
      const [place, download] = [
        { path: req.path, query: Object.fromEntries(given) },
        onlyValue(searchParams, "download"),
      ];
      // Only the bytes are kept. A download's function would hold on to all that the page was drawn from.
      const finish = async (): Promise<Compressed> => {
        const { html, downloads } = await this.#draw(place, (visit) => page.draw(visit, asked));
        if (download === undefined) return compressed(html);
        if (downloads.has(download)) return compressed(downloads.get(download)!());
        throw new UsageError(`This page has no chart or table named ${quoted(download)}`);
      };
      const kept = await this.#kept.get(
        JSON.stringify([place, download]),
        await this.#services.published.version(),
        finish,
      );
      if (download === undefined) return respondCompressed(req.raw, kept, HTML);
      const response = respondCompressed(req.raw, kept, "text/csv; charset=utf-8");
      response.headers.set("content-disposition", `attachment; filename="${download}.csv"`);
      return response;
    });
  }

  search(context: Context): Promise<Response> {
    const { req } = context, { network, published } = this.#services;
    return this.#guarded(async () => {
      const all = req.method === "POST" ? new URLSearchParams(await req.text()) : new URL(req.url).searchParams;
      const text = onlyValue(all, "q") ?? "";
      if (req.method !== "POST" && isWallet(text)) {
        throw new UsageError("A wallet's key or descriptor does not belong in a URL. Paste it in the search box");
      }
      const destination = await destinationOf(text, network, published);
      if ("path" in destination) return context.redirect(this.#href(destination.path), 303);
      if ("search" in destination) return await this.#findNodes(context, new URLSearchParams(destination));
      return unkept(await this.#draw(undefined, (visit) => drawWallet(visit, this.#services, destination.wallet)));
    }, TIMEOUT_MS.heavy);
  }

  /** Takes the form of the list of nodes. */
  filterNodes(context: Context): Promise<Response> {
    return this.#guarded(async () => await this.#findNodes(context, new URLSearchParams(await context.req.text())));
  }

  /** Words that match no node may be a secret that was pasted by mistake, so they enter no URL, link or field. */
  async #findNodes(context: Context, all: URLSearchParams): Promise<Response> {
    const given = parametersFor(ROSTER_PAGE, all), { search, ...others } = Object.fromEntries(given);
    if (isSecret(search ?? "")) throw new UsageError(SECRET_REFUSAL);
    const asked = { query: valuesOf(ROSTER_PAGE.query, given), subject: "", services: this.#services };
    if (search === undefined || await matchesSomeNode(this.#services.published, { search, at: others.at })) {
      return context.redirect(this.#href(ROSTER_PATH, Object.fromEntries(given)), 303);
    }
    return unkept(await this.#draw({ path: ROSTER_PATH, query: others }, (visit) => ROSTER_PAGE.draw(visit, asked)));
  }

  failure(failure: Failure): Response {
    const { status, message } = failure;
    const body = (
      <>
        <p class="warning">{message}.</p>
        <p>
          Search above, or go to <Link to="/">the overview</Link>.
        </p>
      </>
    );
    return respond(
      documentOf(this.#blankVisit(), { title: HEADINGS[status] ?? "Error", body }),
      HTML,
      status,
      headersOf(failure),
    );
  }

  #guarded(work: () => Promise<Response>, timeoutMs: number = TIMEOUT_MS.store): Promise<Response> {
    return withTimeout(timeoutMs, NEVER, work).catch((error) =>
      this.failure(failureOf(error, this.#services.reporter))
    );
  }

  #href(path: string, query?: Query): string {
    return this.#settings.pathPrefix + path + queryText(query);
  }

  #blankVisit(): Visit {
    const { published, network } = this.#services;
    return {
      published,
      network,
      title: this.#settings.title,
      store: this.#settings.store,
      isSimulated: this.#isSimulated,
      isFile: false,
      failures: new PartFailures(),
      path: "",
      query: {},
      href: (path, query) => this.#href(path, query),
      download: (_id, csv) => dataUrlOf(csv()),
    };
  }

  /** A page that has no `place` carries its downloads within it. */
  async #draw(
    place: Pick<Visit, "path" | "query"> | undefined,
    draw: (visit: Visit) => Drawn | Promise<Drawn>,
  ): Promise<Finished> {
    this.#isSimulated = await this.#services.published.reader.isSimulated();
    const downloads = new Map<string, () => string>();
    const download = (id: string, csv: () => string): string => {
      downloads.set(id, csv);
      return this.#href(place!.path, { ...place!.query, download: id });
    };
    const visit = { ...this.#blankVisit(), ...place && { ...place, download } }, drawn = await draw(visit);
    visit.failures.throwIfAllFailed();
    return { html: documentOf(visit, drawn), downloads };
  }
}
