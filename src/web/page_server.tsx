/** Draws pages for requests, and keeps them until a job publishes again. */
import type { Context } from "hono";
import { NEVER, withTimeout } from "../base/abort.ts";
import { UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import { VersionedCache } from "../base/versioned_cache.ts";
import { isWallet } from "../bitcoin/pasted.ts";
import { PartFailures } from "../queries/parts.ts";
import { type Compressed, compressed, respondCompressed } from "./compressed.ts";
import { type Failure, failureOf } from "./failures.ts";
import { PageTurns } from "./page_turns.ts";
import { documentOf } from "./pages/layout.tsx";
import type { Drawn, Page } from "./pages/page.ts";
import { drawWallet } from "./pages/wallet.tsx";
import { valuesOf } from "./parameters.ts";
import { limitedBody } from "./request_body.ts";
import { headersOf, HTML, respond } from "./responses.ts";
import { destinationOf } from "./search.ts";
import type { Services } from "./services.ts";
import { Link } from "./widgets/text.tsx";
import { dataUrlOf, type Query, queryText, type StoreNaming, type Visit } from "./widgets/visit.ts";

const TIMEOUT_MS = 20_000;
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
  /** `own` is for the operator, and may name hosts, users and folders. It is absent unless the server listens on loopback. */
  readonly store: { readonly own?: StoreNaming; readonly public: StoreNaming };
}

interface Finished {
  readonly html: string;
  readonly downloads: ReadonlyMap<string, () => string>;
}

type KeptPage = Compressed & Pick<Finished, "downloads">;

function isDirect({ req }: Context): boolean {
  const isProxied = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"].some((
    name,
  ) => req.header(name));
  return !isProxied && /^(localhost|127\.[\d.]+|\[::1\])(:\d+)?$/.test(req.header("host") ?? "");
}

export class PageServer {
  readonly turns: PageTurns = new PageTurns();
  readonly #services: Services;
  readonly #settings: PageServerSettings;
  readonly #kept = new VersionedCache<KeptPage>(KEPT);
  /** As last read. An error page must not wait for the store. */
  #isSimulated = false;

  constructor(services: Services, settings: PageServerSettings) {
    this.#services = services;
    this.#settings = settings;
  }

  show(page: Page, context: Context, subject: string): Promise<Response> {
    const { searchParams } = new URL(context.req.url), download = searchParams.get("download");
    // Forms send their empty fields, and other sites add parameters to links.
    const given = [...searchParams].map(([name, value]) => [name, value.trim()] as const).filter(([name, value]) =>
      Object.hasOwn(page.query, name) && value !== ""
    );
    return this.#guarded(context, async () => {
      const asked = { query: valuesOf(page.query, given), subject, services: this.#services };
      const place = { path: context.req.path, query: Object.fromEntries(given) };
      const finish = async (): Promise<KeptPage> => {
        const { html, downloads } = await this.#draw(context, place, (visit) => page.draw(visit, asked));
        return { ...compressed(html), downloads };
      };
      const key = JSON.stringify([place, this.#storeFor(context)]);
      const kept = await this.turns.run(async () =>
        this.#kept.get(key, await this.#services.published.version(), finish)
      );
      if (download === null) return respondCompressed(context.req.raw, kept, HTML);
      const csv = kept.downloads.get(download);
      if (csv === undefined) throw new UsageError(`This page has no chart or table named ${quoted(download)}`);
      return respond(csv(), "text/csv; charset=utf-8", 200, {
        "content-disposition": `attachment; filename="${download}.csv"`,
      });
    });
  }

  search(context: Context): Promise<Response> {
    const { req } = context, { network, published } = this.#services;
    return this.#guarded(context, async () => {
      const text =
        (req.method === "POST" ? new URLSearchParams(await limitedBody(req.raw)).get("q") : req.query("q")) ?? "";
      if (req.method !== "POST" && isWallet(text)) {
        throw new UsageError("A wallet's key or descriptor does not belong in a URL. Paste it in the search box");
      }
      const destination = await destinationOf(text, network, published);
      if ("path" in destination) return context.redirect(this.#href(destination.path, destination.query), 303);
      const { html } = await this.#draw(
        context,
        undefined,
        (visit) => drawWallet(visit, this.#services, destination.wallet),
      );
      return respond(html, HTML, 200, { "cache-control": "no-store" });
    });
  }

  failure(context: Context, failure: Failure): Response {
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
      documentOf(this.#visitOf(context), { title: HEADINGS[status] ?? "Error", body }),
      HTML,
      status,
      headersOf(failure),
    );
  }

  #guarded(context: Context, work: () => Promise<Response>): Promise<Response> {
    return withTimeout(TIMEOUT_MS, NEVER, work).catch((error) =>
      this.failure(context, failureOf(error, this.#services.reporter))
    );
  }

  #href(path: string, query?: Query): string {
    return this.#settings.pathPrefix + path + queryText(query);
  }

  #storeFor(context: Context): StoreNaming {
    const { store, pathPrefix } = this.#settings;
    return (pathPrefix === "" && isDirect(context) ? store.own : undefined) ?? store.public;
  }

  #visitOf(context: Context): Visit {
    const { published, network } = this.#services;
    return {
      published,
      network,
      title: this.#settings.title,
      store: this.#storeFor(context),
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
    context: Context,
    place: Pick<Visit, "path" | "query"> | undefined,
    draw: (visit: Visit) => Drawn | Promise<Drawn>,
  ): Promise<Finished> {
    this.#isSimulated = await this.#services.published.reader.isSimulated();
    const downloads = new Map<string, () => string>();
    const download = (id: string, csv: () => string): string => {
      downloads.set(id, csv);
      return this.#href(place!.path, { ...place!.query, download: id });
    };
    const visit = { ...this.#visitOf(context), ...place && { ...place, download } }, drawn = await draw(visit);
    visit.failures.throwIfAllFailed();
    return { html: documentOf(visit, drawn), downloads };
  }
}
