/** Draws the frame around every page. The style and the script are inline, so a page needs no other file. */
import { hash } from "node:crypto";
import { stripTypeScriptTypes } from "node:module";
import { raw } from "hono/html";
import pageScript from "../browser/page.ts" with { type: "text" };
import style from "../browser/style.css" with { type: "text" };
import { MistakeMessage, OtherMistake, typedIn } from "../widgets/forms.tsx";
import { siteWarningsOf, Warning } from "../widgets/notices.tsx";
import { Time } from "../widgets/text.tsx";
import {
  datedHref,
  type Markup,
  ROSTER_PATH,
  SEARCH_PATH,
  STATUS_PATH,
  useVisit,
  VISIT,
  type Visit,
} from "../widgets/visit.ts";
import type { PageContent } from "./page.ts";
import { SearchHelp } from "../search/help.tsx";

const PAGE_SCRIPT = stripTypeScriptTypes(pageScript);
const ICON = `data:image/svg+xml,${
  encodeURIComponent(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><path fill="#f7931a" d="M0 5h2v3H0zM3 3h2v5H3zM6 0h2v8H6z"/></svg>',
  )
}`;
const MENU = {
  "/network": "Network",
  [ROSTER_PATH]: "Nodes",
  "/coins": "Coins",
  "/rich-list": "Rich list",
  [STATUS_PATH]: "Status",
  "/about": "Method",
  "/api": "API",
};

/** Even if a peer's text did become markup, it could run nothing and reach no other host. */
function policyFor(scripts: readonly string[]): string {
  const hashes = scripts.map((script) => `'sha256-${hash("sha256", script, "base64")}'`).join(" ");
  return `default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'self'; script-src ${hashes}`;
}

/** A link's preview has none of the page's warnings, so its title says whose figures these are. */
function Head({ title, summary, scripts }: Pick<PageContent, "title" | "summary"> & { scripts: string[] }): Markup {
  const { network, isSimulated, title: siteTitle } = useVisit();
  const chain = isSimulated ? "Simulated" : network.name === "mainnet" ? "Bitcoin" : `Bitcoin ${network.name}`;
  const shared = `${chain}: ${title ?? siteTitle}`;
  return (
    <head>
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <meta http-equiv="Content-Security-Policy" content={policyFor(scripts)} />
      <meta property="og:title" content={shared} />
      <meta property="og:site_name" content={siteTitle} />
      {summary && [<meta property="og:description" content={summary} />, <meta name="description" content={summary} />]}
      <link rel="icon" href={ICON} />
      <title>{title === null ? siteTitle : `${summary ? shared : title} · ${siteTitle}`}</title>
      <style>{raw(style)}</style>
    </head>
  );
}

/** The forms are POSTs, because a wallet's key belongs in no URL. */
function SearchForms(): Markup {
  const { isFile, href, mistake } = useVisit();
  const placeholder = isFile ? "Node or address" : "Node, address, block, wallet";
  return (
    <>
      <form id="search" role="search" method="post" action={href(SEARCH_PATH)} autocomplete="off">
        <input type="search" required aria-label="Search" placeholder={placeholder} {...typedIn("q")} />
        <button type="submit">Search</button>
      </form>
      {!isFile && (
        <details id="upload">
          <summary>Wallet file</summary>
          <form method="post" action={href(SEARCH_PATH)} enctype="multipart/form-data" aria-label="Wallet file">
            <label>
              A wallet's export with no private key, or a list of addresses
              <input name="file" type="file" required />
            </label>
            <button type="submit">Upload</button>
          </form>
        </details>
      )}
      {mistake?.field === "q" && <MistakeMessage />}
      {isFile && (
        <div id="not-found" hidden>
          <p class="warning" id="mistake" role="alert"></p>
          <SearchHelp />
        </div>
      )}
    </>
  );
}

export function documentOf(given: Visit, content: PageContent, moreScripts: readonly string[] = []): string {
  const { title, heading, body, date } = content;
  const visit = { ...given, date };
  const { network, isFile, href } = visit;
  const section = Object.keys(MENU).findLast((path) => `${visit.path}/`.startsWith(`${path}/`));
  const scripts = [PAGE_SCRIPT, ...moreScripts];
  const menu = Object.entries(MENU).filter(([path]) => href(path) !== undefined);
  const page = (
    <html lang="en">
      <Head {...content} scripts={scripts} />
      <body>
        <header class="top">
          <a class="skip" href="#main">Skip to the content</a>
          <a class="brand" href={href("/")}>{visit.title}</a>
          <nav aria-label="Site">
            {menu.map(([path, words]) => (
              <a href={datedHref(visit, path)} aria-current={path === section ? "true" : undefined}>{words}</a>
            ))}
          </nav>
          <SearchForms />
          <p id="status" role="status"></p>
        </header>
        <main id="main">
          {visit.isSimulated && (
            <Warning>
              <b>Simulated.</b> These figures come from the demo, and none describes the Bitcoin network.
            </Warning>
          )}
          {!visit.isSimulated && network.name !== "mainnet" && (
            <Warning>These figures are of {network.id}, a test network.</Warning>
          )}
          {!visit.isSimulated && visit.status && siteWarningsOf(visit.status).map((text) => <Warning>{text}</Warning>)}
          <h1>{heading ?? title ?? visit.title}{date && [" ", <small>as of {date}</small>]}</h1>
          {body}
          <OtherMistake />
        </main>
        <footer>
          Counted first-hand by bitcensus.
          {isFile && [" This file was made at ", <Time value={new Date().toISOString()} />, "."]}
        </footer>
        {scripts.map((script) => <script type="module">{raw(script)}</script>)}
      </body>
    </html>
  );
  return `<!DOCTYPE html>${<VISIT.Provider value={visit}>{page}</VISIT.Provider>}`;
}
