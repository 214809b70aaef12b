import { grouped } from "../base/text.ts";
import { type IndexTip, trustOf } from "../store/index_store.ts";
import { bitcoins, type Content, type Html, html, percent, utc } from "./html.ts";
import { bandName, RICH_ROWS_MAX } from "./page_data.ts";
import type { CoinTables } from "./published.ts";
import { card, figure, notRun, pagedTable, table, warning } from "./widgets.ts";

function indexWarnings(tip: IndexTip): Content {
  return [
    trustOf(tip) === "failed audit" && warning("The index failed its last audit, so lifetime totals may be wrong."),
    trustOf(tip) === "unverified" && warning("Another program built the index, and no audit has passed since."),
  ];
}

function lookup(tip: IndexTip | undefined, live: boolean): Html {
  if (tip === undefined) return card("Address lookup", null, notRun("index", "index --full"), { wide: true });
  const note = [
    html`
      Confirmed transactions through block ${grouped(tip.height)}, indexed at ${utc(tip.updatedAt)}.
    `,
    !tip.heightsExact && "Last heights may be too high. ",
    !live && html`This file holds the rich list's addresses alone; <code>bitcensus serve</code> looks up any.`,
  ];
  const form = html`
    <form id="lookup">
      <label>Address <input name="address" required autocomplete="off" spellcheck="false"></label><button>Look up</button>
    </form>
    <div id="found" aria-live="polite"></div>
  `;
  return card("Address lookup", note, [indexWarnings(tip), form], { wide: true });
}

function distribution({ distribution: bands, stats }: CoinTables): Html {
  const held = bands.reduce((sum, band) => sum + Number(band.balance_sat), 0);
  const rows = bands.map((band) => [
    bandName(band.bucket),
    grouped(Number(band.addresses)),
    bitcoins(band.balance_sat),
    percent(Number(band.balance_sat), held),
  ]);
  const numbers = table("Distribution", ["Balance from (BTC)", "Addresses", "BTC held", "Share"], rows);
  return card(
    "Distribution",
    `Shares of the funded addresses and of their coins, by balance, at block ${grouped(stats.snapshot_height)}.`,
    html`
      <div id="distribution" class="chart"></div>
      <details><summary>As a table</summary>${numbers}</details>
    `,
    { wide: true },
  );
}

function richList({ stats, list }: CoinTables, tip: IndexTip | undefined): Html {
  const note = [
    `The top ${grouped(Math.min(list.length, RICH_ROWS_MAX))}. Addresses are not owners. Balances are as of block ${
      grouped(stats.snapshot_height)
    }; `,
    tip === undefined
      ? html`lifetime totals need <code>bitcensus index --full</code>.`
      : `received, sent and transactions as of block ${grouped(tip.height)}.`,
  ];
  const head = ["Rank", "Address", "Balance (BTC)", "Received", "Sent", "Transactions", "Oldest coin"];
  return card("Rich list", note, pagedTable("rich", "Search by address", head), { wide: true });
}

export function coinsSection(coins: CoinTables | undefined, tip: IndexTip | undefined, live: boolean): Content {
  if (coins === undefined) {
    return html`${notRun("rich list", "rich-list")}<div class="cards">${lookup(tip, live)}</div>`;
  }
  const { snapshot_height, snapshot_time, supply_sat, funded_addresses } = coins.stats;
  return html`
    <p class="note">
      As of block ${grouped(snapshot_height)}, mined at ${utc(
        snapshot_time,
      )}. Addresses are not owners: one owner may have
      thousands, and one address may hold for millions.
    </p>
    <div class="figures broad">
      ${supply_sat !== null && figure(bitcoins(supply_sat), "BTC in unspent outputs, lost coins included")}
      ${figure(grouped(Number(funded_addresses)), "funded addresses")}
    </div>
    <div class="cards">${lookup(tip, live)}${distribution(coins)}${richList(coins, tip)}</div>
  `;
}
