/** Draws pages for requests. */
import type { Context } from "hono";
import { UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import { isSecret, isWallet, SECRET_REFUSAL } from "../bitcoin/pasted.ts";
import { type Source, sourcesIn } from "../bitcoin/wallet_files/sources.ts";
import type { Status } from "../ops/status.ts";
import { type Outlook, outlookOf } from "../ops/status_words.ts";
import { PartFailures } from "../queries/parts.ts";
import { subjectOf } from "./api.ts";
import type { Failure } from "./failures.ts";
import { documentOf } from "./pages/layout.tsx";
import type { Page, PageContent } from "./pages/page.ts";
import { ROSTER_PAGE } from "./pages/roster.tsx";
import { drawWallet, WALLET_QUERY, walletFile } from "./pages/wallet.tsx";
import { type Parameters, valuesOf, withoutUnknown } from "./parameters.ts";
import { headersOf, HTML, respond, respondWithCsv } from "./responses.ts";
import { WalletSeal } from "./sealed_wallet.ts";
import { destinationOf, matchesSomeNode, searchFormOf } from "./search.ts";
import type { Services } from "./services.ts";
import { siteWarningsOf } from "./widgets/notices.tsx";
import { Link } from "./widgets/text.tsx";
import {
  dataUrlOf,
  type Query,
  queryText,
  ROSTER_PATH,
  SEARCH_PATH,
  type StoreNaming,
  type Visit,
} from "./widgets/visit.ts";

const HEADINGS: Readonly<Record<number, string>> = {
  400: "That cannot be shown",
  404: "Not found",
  429: "Busy",
  500: "Something went wrong",
  503: "Not available",
};

export interface PageServerSettings {
  readonly title: string;
  /** The prefix is empty, or a path such as `/census`. */
  readonly pathPrefix: string;
  readonly store: StoreNaming;
}

interface RenderedPage {
  readonly html: string;
  readonly downloads: ReadonlyMap<string, () => string>;
  /** The page says how far a job has got, so it must not be cached. */
  readonly showsProgress: boolean;
}

/** Forms send their empty fields, and other sites add parameters to links. */
function parametersFor(page: Pick<Page, "query">, all: URLSearchParams): Parameters {
  const filled = [...all].map(([name, value]) => [name, value.trim()] as const).filter(([, value]) => value !== "");
  return withoutUnknown(page.query, filled);
}

function onlyValue(all: URLSearchParams, name: string): string | undefined {
  const [value, other] = all.getAll(name);
  if (other !== undefined) throw new UsageError(`${name} is given twice`);
  return value;
}

const uncachedResponse = ({ html }: RenderedPage): Response =>
  respond(html, HTML, 200, { "cache-control": "no-store" });

export class PageServer {
  readonly #services: Services;
  readonly #settings: PageServerSettings;
  readonly #seal = new WalletSeal();
  /** These are the values that were last read, because an error page must not wait for the store. */
  #isSimulated = false;
  #status: Status | undefined;

  constructor(services: Services, settings: PageServerSettings) {
    this.#services = services;
    this.#settings = settings;
  }

  /** A cached page may be sent again while this stays the same. */
  async version(): Promise<string> {
    const status = await this.#services.recentStatus();
    const states = Object.values(status.jobs).map(({ state }) => state);
    return JSON.stringify([await this.#services.published.version(), siteWarningsOf(status), states]);
  }

  async show(page: Page, context: Context): Promise<Response> {
    const { searchParams } = new URL(context.req.url);
    const given = parametersFor(page, searchParams);
    const request = { query: valuesOf(page.query, given), subject: subjectOf(context), services: this.#services };
    const download = onlyValue(searchParams, "download");
    const location = { path: context.req.path, query: Object.fromEntries(given) };
    const drawn = await this.#draw(location, (visit) => page.draw(visit, request), page);
    const { html, downloads, showsProgress } = drawn;
    if (download === undefined) return showsProgress || page.isLive ? uncachedResponse(drawn) : respond(html, HTML);
    if (downloads.has(download)) return respondWithCsv(downloads.get(download)!(), download);
    throw new UsageError(`This page has no chart or table named ${quoted(download)}`);
  }

  async search(context: Context): Promise<Response> {
    const { req } = context;
    const { network, published } = this.#services;
    const { fields, upload } = await searchFormOf(context);
    if (upload !== undefined) return await this.#showWallet(sourcesIn(upload), fields);
    const text = onlyValue(fields, "q") ?? "";
    const sealed = onlyValue(fields, "wallet");
    if (req.method !== "POST" && (isWallet(text) || sealed !== undefined)) {
      throw new UsageError("A wallet's key or descriptor does not belong in a URL. Paste it in the search box");
    }
    if (sealed !== undefined) return await this.#showWallet(await this.#seal.open(sealed), fields);
    const destination = await destinationOf(text, network, published);
    if ("path" in destination) return context.redirect(this.#href(destination.path), 303);
    if ("search" in destination) return await this.#findNodes(context, new URLSearchParams(destination));
    return await this.#showWallet(destination.wallet, fields);
  }

  async #showWallet(sources: readonly Source[], fields: URLSearchParams): Promise<Response> {
    // A button sends only one value, so that holds all of the page's parameters.
    const all = new URLSearchParams([...fields, ...new URLSearchParams(onlyValue(fields, "query"))]);
    const given = parametersFor({ query: WALLET_QUERY }, all);
    const query = valuesOf(WALLET_QUERY, given);
    const download = onlyValue(all, "download");
    if (download !== undefined) return await walletFile(this.#services, sources, query, download);
    const location = {
      path: SEARCH_PATH,
      query: Object.fromEntries(given),
      sealedWallet: await this.#seal.seal(sources),
    };
    const { html } = await this.#draw(location, (visit) => drawWallet(visit, this.#services, sources, query));
    // With `no-store`, a browser could not go back to the page without posting the wallet again.
    return respond(html, HTML, 200, { "cache-control": "private, max-age=0" });
  }

  /** Handles the filter form above the list of nodes. */
  async filterNodes(context: Context): Promise<Response> {
    return await this.#findNodes(context, new URLSearchParams(await context.req.text()));
  }

  /** Words that match no node may be a secret that was pasted by mistake, so they enter no URL, link or field. */
  async #findNodes(context: Context, all: URLSearchParams): Promise<Response> {
    const given = parametersFor(ROSTER_PAGE, all);
    const { search, ...others } = Object.fromEntries(given);
    if (isSecret(search ?? "")) throw new UsageError(SECRET_REFUSAL);
    const request = { query: valuesOf(ROSTER_PAGE.query, given), subject: "", services: this.#services };
    if (search === undefined || await matchesSomeNode(this.#services.published, { search, at: others.at })) {
      return context.redirect(this.#href(ROSTER_PATH, Object.fromEntries(given)), 303);
    }
    return uncachedResponse(
      await this.#draw({ path: ROSTER_PATH, query: others }, (visit) => ROSTER_PAGE.draw(visit, request)),
    );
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
      status: this.#status,
      failures: new PartFailures(),
      path: "",
      query: {},
      href: (path, query) => this.#href(path, query),
      download: (_id, csv) => dataUrlOf(csv()),
    };
  }

  /** A wallet's page has no URL, so it embeds the downloads of its cards as data URLs. */
  async #draw(
    location: Pick<Visit, "path" | "query" | "sealedWallet">,
    draw: (visit: Visit) => PageContent | Promise<PageContent>,
    { isLive }: Pick<Page, "isLive"> = {},
  ): Promise<RenderedPage> {
    const status = await this.#services.recentStatus();
    this.#status = status;
    if (!isLive || status.store_problem === null) {
      this.#isSimulated = await this.#services.published.reader.isSimulated();
    }
    let showsProgress = false;
    const outlook = (command: string): Outlook | undefined => {
      const found = outlookOf({ command }, status);
      if (found?.isComing) showsProgress = true;
      return found;
    };
    const downloads = new Map<string, () => string>();
    const download = (id: string, csv: () => string): string => {
      downloads.set(id, csv);
      return this.#href(location.path, { ...location.query, download: id });
    };
    const visit = {
      ...this.#blankVisit(),
      outlook,
      ...location,
      ...location.sealedWallet === undefined && { download },
    };
    const drawn = await draw(visit);
    visit.failures.throwIfAllFailed();
    const html = documentOf(visit, drawn);
    return { html, downloads, showsProgress };
  }
}
