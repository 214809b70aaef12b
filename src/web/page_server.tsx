/** Draws pages for requests. */
import type { Context } from "hono";
import { UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import { isWallet } from "../bitcoin/pasted.ts";
import { type Source, sourcesIn } from "../bitcoin/wallet_files/sources.ts";
import type { Status } from "../ops/status.ts";
import { type Outlook, outlookOf } from "../ops/status_words.ts";
import { PartFailures } from "../queries/parts.ts";
import { baseOf, type HonoEnv, subjectOf } from "./api.ts";
import type { StoreNaming } from "./command_line.ts";
import { type Failure, failureOf } from "./failures.ts";
import { FieldError, inField } from "./mistakes.ts";
import { documentOf } from "./pages/layout.tsx";
import type { Page, PageContent } from "./pages/page.ts";
import { ROSTER_PAGE } from "./pages/network/roster.tsx";
import { drawSearchHelp } from "./search/help.tsx";
import { drawWallet, drawWalletForms, WALLET_QUERY, walletFile } from "./pages/coins/wallet.tsx";
import { checkedFields, type Parameters, valuesOf, withoutUnknown } from "./parameters.ts";
import { headersOf, HTML, respond, respondWithCsv } from "./responses.ts";
import { WalletSeal } from "./search/sealed_wallet.ts";
import { destinationOf, searchFormOf, wordsThatMatch } from "./search/destination.ts";
import { mayBeShown } from "./search/text.ts";
import type { Services } from "./services.ts";
import { Message } from "./widgets/commands.tsx";
import { siteWarningsOf } from "./widgets/notices.tsx";
import { Link } from "./widgets/text.tsx";
import { type Download, type Query, queryText, ROSTER_PATH, SEARCH_PATH, type Visit } from "./widgets/visit.ts";

const HEADINGS: Readonly<Record<number, string>> = {
  400: "That cannot be shown",
  404: "Not found",
  429: "Busy",
  500: "Something went wrong",
  503: "Not available",
};
const UNCACHED = { "cache-control": "no-store" };

type Location = Pick<Visit, "path" | "query" | "typed" | "mistake" | "sealedWallet">;

export interface PageServerSettings {
  readonly title: string;
  /** The prefix is empty, or a path such as `/census`. */
  readonly pathPrefix: string;
  readonly store: StoreNaming;
}

interface RenderedPage {
  readonly html: string;
  readonly downloads: ReadonlyMap<string, Download>;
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

  async show(page: Page, context: Context<HonoEnv>): Promise<Response> {
    const { searchParams } = new URL(context.req.url);
    const subject = subjectOf(context);
    const given = parametersFor(page, searchParams);
    const download = onlyValue(searchParams, "download");
    const place = { path: context.req.path, typed: Object.fromEntries(given) };
    const drawForms = (visit: Visit): PageContent => page.drawForms!(subject, visit);
    return await this.#keepingForms({ ...place, searched: subject }, drawForms, async () => {
      const kept = await checkedFields(page.query, given);
      const base = baseOf(context, this.#settings.pathPrefix);
      const request = { query: valuesOf(page.query, kept), subject, services: this.#services, base };
      const location = { ...place, query: Object.fromEntries(kept) };
      const { html, downloads, showsProgress } = await this.#draw(location, (visit) => page.draw(visit, request), page);
      if (download === undefined) return respond(html, HTML, 200, showsProgress || page.isLive ? UNCACHED : {});
      const file = downloads.get(download);
      if (file === undefined) throw new UsageError(`This page has no chart or table named ${quoted(download)}`);
      return respondWithCsv(file.csv(), file.name);
    });
  }

  async search(context: Context): Promise<Response> {
    const { network, published } = this.#services;
    const { fields, upload } = await searchFormOf(context);
    const text = onlyValue(fields, "q") ?? "";
    const sealed = onlyValue(fields, "wallet");
    const find = async (): Promise<Response> => {
      if (upload !== undefined) return await this.#showWallet(sourcesIn(upload), fields);
      if (context.req.method !== "POST" && (isWallet(text) || sealed !== undefined)) {
        throw new UsageError("A wallet's key or descriptor does not belong in a URL. Paste it in the search box");
      }
      if (sealed !== undefined) return await this.#showWallet(await this.#seal.open(sealed), fields);
      if (text.trim() === "") throw new UsageError("Type something to search for");
      const destination = await destinationOf(text, network, published);
      if ("wallet" in destination) return await this.#showWallet(destination.wallet, fields);
      return context.redirect(this.#href(destination.path, destination.query), 303);
    };
    const place = { path: SEARCH_PATH, typed: {}, searched: text };
    return await this.#keepingForms(place, drawSearchHelp, () => inField("q", find));
  }

  async #showWallet(sources: readonly Source[], fields: URLSearchParams): Promise<Response> {
    // A button sends only one value, so that holds all of the page's parameters.
    const all = new URLSearchParams([...fields, ...new URLSearchParams(onlyValue(fields, "query"))]);
    const given = parametersFor({ query: WALLET_QUERY }, all);
    const download = onlyValue(all, "download");
    const place = { path: SEARCH_PATH, typed: Object.fromEntries(given), sealedWallet: await this.#seal.seal(sources) };
    return await this.#keepingForms(place, drawWalletForms, async () => {
      const kept = await checkedFields(WALLET_QUERY, given);
      const query = valuesOf(WALLET_QUERY, kept);
      if (download !== undefined) return await walletFile(this.#services, sources, query, download);
      const location = { ...place, query: Object.fromEntries(kept) };
      const { html } = await this.#draw(location, (visit) => drawWallet(visit, this.#services, sources, query));
      // With `no-store`, a browser could not go back to the page without posting the wallet again.
      return respond(html, HTML, 200, { "cache-control": "private, max-age=0" });
    });
  }

  /**
   * Handles the form above the list of nodes. Words that match no node may be a secret that was pasted by mistake, so
   * they enter no URL or link.
   */
  async filterNodes(context: Context): Promise<Response> {
    const given = parametersFor(ROSTER_PAGE, new URLSearchParams(await context.req.text()));
    const { search, ...others } = Object.fromEntries(given);
    const place = { path: ROSTER_PATH, typed: Object.fromEntries(given), query: others };
    return await this.#keepingForms(place, (visit) => ROSTER_PAGE.drawForms!("", visit), async () => {
      const { at } = Object.fromEntries(await checkedFields(ROSTER_PAGE.query, given));
      if (search !== undefined) await inField("search", () => wordsThatMatch(this.#services.published, search, at));
      return context.redirect(this.#href(ROSTER_PATH, place.typed), 303);
    });
  }

  /**
   * If `answer` finds a mistake in a field, this draws the page's forms with the message. A mistake in the text that was
   * `searched` is shown by the search box. The page's links keep `query`, or else all that was typed.
   */
  async #keepingForms(
    { searched = "", ...place }: Omit<Location, "query"> & { query?: Query; searched?: string },
    drawForms: (visit: Visit) => PageContent,
    answer: () => Promise<Response>,
  ): Promise<Response> {
    try {
      return await answer();
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      const { field, nearest } = error;
      const { status, message } = await failureOf(error.cause ?? error, this.#services);
      const isSearch = field === "q";
      const shown = (query: Query): Query =>
        Object.fromEntries(Object.entries(query).filter(([, text]) => mayBeShown(String(text))));
      const location = isSearch
        ? { path: SEARCH_PATH, query: {}, typed: shown({ q: searched }) }
        : { ...place, query: shown(place.query ?? place.typed), typed: shown(place.typed) };
      const query = { ...location.query, [field]: undefined };
      const mistake = { field, message, nearest };
      const { html } = await this.#draw({ ...location, query, mistake }, isSearch ? drawSearchHelp : drawForms);
      return respond(html, HTML, status, UNCACHED);
    }
  }

  failure(failure: Failure): Response {
    const { status, message } = failure;
    const body = (
      <>
        <p class="warning">
          <Message>{message}</Message>
        </p>
        <p>
          Search above, or go to <Link to="/">the overview</Link>.
        </p>
      </>
    );
    return respond(
      documentOf(this.#visitAt({ path: "", query: {}, typed: {} }), { title: HEADINGS[status] ?? "Error", body }),
      HTML,
      status,
      headersOf(failure),
    );
  }

  #href(path: string, query?: Query, target?: string): string {
    return this.#settings.pathPrefix + path + queryText(query) + (target === undefined ? "" : `#${target}`);
  }

  #visitAt(location: Location, downloads = new Map<string, Download>()): Visit {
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
      ...location,
      href: (path, query, target) => this.#href(path, query, target),
      download: (id, file) => {
        downloads.set(id, file);
        return this.#href(location.path, { ...location.query, download: id });
      },
    };
  }

  async #draw(
    location: Location,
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
    const downloads = new Map<string, Download>();
    const visit = { ...this.#visitAt(location, downloads), outlook };
    const drawn = await draw(visit);
    visit.failures.throwIfAllFailed();
    const html = documentOf(visit, drawn);
    return { html, downloads, showsProgress };
  }
}
