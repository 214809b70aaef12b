/** Draws the frame around every page. The style and the script are inline, so a page needs no other file. */
import { hash } from "node:crypto";
import { stripTypeScriptTypes } from "node:module";
import { raw } from "hono/html";
import pageScript from "../browser/page.ts" with { type: "text" };
import style from "../browser/style.css" with { type: "text" };
import { siteWarningsOf, Warning } from "../widgets/notices.tsx";
import { Time } from "../widgets/text.tsx";
import { ROSTER_PATH, SEARCH_PATH, STATUS_PATH, VISIT, type Visit } from "../widgets/visit.ts";
import type { PageContent } from "./page.ts";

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

export function documentOf(
  visit: Visit,
  { title, heading, body }: PageContent,
  moreScripts: readonly string[] = [],
): string {
  const { network, isFile, href } = visit;
  const scripts = [PAGE_SCRIPT, ...moreScripts];
  const menu = Object.entries(MENU).filter(([path]) => href(path) !== undefined);
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="Content-Security-Policy" content={policyFor(scripts)} />
        <link rel="icon" href={ICON} />
        <title>{title === null ? visit.title : `${title} · ${visit.title}`}</title>
        <style>{raw(style)}</style>
      </head>
      <body>
        <header class="top">
          <a class="skip" href="#main">Skip to the content</a>
          <a class="brand" href={href("/")}>{visit.title}</a>
          <nav aria-label="Site">
            {menu.map(([path, words]) => (
              <a href={href(path)} aria-current={path === visit.path ? "page" : undefined}>{words}</a>
            ))}
          </nav>
          {/* The form is a POST, because a wallet's key belongs in no URL. */}
          <form id="search" role="search" method="post" action={href(SEARCH_PATH)}>
            <input
              name="q"
              type="search"
              required
              autocomplete="off"
              spellcheck={false}
              aria-label="Search"
              placeholder={isFile ? "Node or address" : "Node, address or wallet"}
            />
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
          <h1>{heading ?? title ?? visit.title}</h1>
          {body}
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
