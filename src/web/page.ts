import { hash } from "node:crypto";
import { stripTypeScriptTypes } from "node:module";
import chartLibrary from "uplot/dist/uPlot.iife.min.js" with { type: "text" };
import chartStyle from "uplot/dist/uPlot.min.css" with { type: "text" };
import type { Network } from "../bitcoin/networks.ts";
import charts from "./browser/charts.ts" with { type: "text" };
import lookup from "./browser/lookup.ts" with { type: "text" };
import style from "./browser/style.css" with { type: "text" };
import tables from "./browser/tables.ts" with { type: "text" };
import { coinsSection } from "./coins_section.ts";
import { Html, html, utc } from "./html.ts";
import { nodesSection } from "./nodes_section.ts";
import { pageDataOf, RICH_ROWS_MAX } from "./page_data.ts";
import type { Published } from "./published.ts";
import { warning } from "./widgets.ts";

const SCRIPTS = [chartLibrary, ...[tables, lookup, charts].map((source) => stripTypeScriptTypes(source))];
/** Even if a peer's text did become markup, it could run nothing and reach no other host. */
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; base-uri 'none'; " +
  `form-action 'none'; script-src ${SCRIPTS.map((script) => `'sha256-${hash("sha256", script, "base64")}'`).join(" ")}`;

export interface PageParts {
  readonly published: Published;
  readonly network: Network;
  readonly title: string;
  readonly live: boolean;
}

/** The whole report, as one file that needs no other. */
export async function renderPage({ published, network, title, live }: PageParts): Promise<string> {
  const [census, coins] = [await published.census(), await published.coins()];
  const { tip, rows: richest } = await published.withLifetimes(coins?.list.slice(0, RICH_ROWS_MAX) ?? []);
  const data = JSON.stringify(pageDataOf({ census, coins, live }, richest)).replaceAll("<", "\\u003c");
  const raw = (open: string, text: string): Html => new Html(`<${open}>${text}</${open.split(" ")[0]}>`);
  return html`
    <!DOCTYPE html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <meta http-equiv="Content-Security-Policy" content="${POLICY}">
        <link rel="icon" href="data:,">
        <title>${title}</title>
        ${raw("style", chartStyle + style)}
      </head>
      <body>
        <header>
          <h1>${title}</h1>
          <nav aria-label="Sections"><a href="#nodes">Nodes</a> <a href="#coins">Coins</a></nav>
        </header>
        <main>
          ${network.name !== "mainnet" && warning(`These figures are of ${network.id}, a test network.`)}
          <noscript>${warning("The charts, the roster, the rich list and the lookup need JavaScript.")}</noscript>
          <section id="nodes"><h2>Nodes</h2>${nodesSection(census)}</section>
          <section id="coins"><h2>Coins</h2>${coinsSection(coins, tip, live)}</section>
        </main>
        <footer>Counted first-hand by bitcensus. This page was made at ${utc(new Date().toISOString())}.</footer>
        ${raw(`script id="data" type="application/json"`, data)}
        ${SCRIPTS.map((script, index) => raw(index === 0 ? "script" : `script type="module"`, script))}
      </body>
    </html>
  `.markup.trim();
}
