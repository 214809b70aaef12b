/** Draws the site's views into one HTML file, which needs no server. */
import { stripTypeScriptTypes } from "node:module";
import { gzipSync } from "node:zlib";
import { formatEndpoint } from "../bitcoin/p2p/endpoint.ts";
import pasted from "../bitcoin/pasted.ts" with { type: "text" };
import { KNOWN_NAMES, nameOf } from "../queries/nodes/names.ts";
import { operatorOf, rosterIndexOf } from "../queries/nodes/roster_index.ts";
import search from "../queries/nodes/search.ts" with { type: "text" };
import { PartFailures } from "../queries/parts.ts";
import type { NodeRow } from "../tables/census.ts";
import type { PackedRoster } from "./browser/report.ts";
import reportScript from "./browser/report.ts" with { type: "text" };
import { Method } from "./pages/about.tsx";
import { coinsView, withHoldings } from "./pages/coins.tsx";
import { documentOf } from "./pages/layout.tsx";
import { censusOf, networkView } from "./pages/network.tsx";
import { Holders, HolderTable } from "./pages/rich_list.tsx";
import { ROSTER_HEAD } from "./pages/roster.tsx";
import { Card } from "./widgets/cards.tsx";
import { drawSection, GeoCredit, Warning } from "./widgets/notices.tsx";
import { Table } from "./widgets/tables.tsx";
import { count, DASH, Time } from "./widgets/text.tsx";
import { dataUrlOf, type Markup, type Query, queryText, ROSTER_PATH, type Visit } from "./widgets/visit.ts";

const NODES_MAX = 50_000;
const RANKS = { open: 25, max: 1000 };
const SECTIONS: Readonly<Record<string, string>> = {
  "/": "main",
  "/network": "network",
  [ROSTER_PATH]: "nodes",
  "/coins": "coins",
  "/rich-list": "rich-list",
  "/about": "method",
};

/** The file can load nothing, so the modules that the script uses come before it. */
const SCRIPT = stripTypeScriptTypes(pasted + search + reportScript);

function hrefInFile(path: string, query: Query = {}): string | undefined {
  if (query.rank !== undefined) return Number(query.rank) <= RANKS.max ? `#rank-${query.rank}` : undefined;
  const isKept = Object.hasOwn(SECTIONS, path) && (query.at ?? query.status) === undefined;
  return isKept ? `#${SECTIONS[path]}${queryText(query)}` : undefined;
}

/** Most cells repeat, so each is stored as an index into a list of texts. */
function packed(roster: readonly NodeRow[]): PackedRoster {
  const { facts, nodes } = rosterIndexOf(roster);
  const textIndexes = new Map<string, number>();
  const rows = roster.slice(0, NODES_MAX).map((row, index): PackedRoster["rows"][number] => {
    const cells = [
      row.user_agent,
      count(row.height),
      row.country === null ? DASH : nameOf("country", row.country),
      operatorOf(row) ?? DASH,
    ];
    const cellIndexes = cells.map((text) => textIndexes.getOrInsert(text, textIndexes.size));
    return [formatEndpoint(row), cellIndexes, nodes[index]!.facts];
  });
  return { facts, otherNames: KNOWN_NAMES, texts: [...textIndexes.keys()], rows };
}

function rosterView(visit: Visit): Promise<Markup> {
  return drawSection(visit, "census", async () => {
    const { run, roster } = await censusOf(visit);
    const data = gzipSync(JSON.stringify(packed(roster))).toString("base64");
    const note = (
      <>
        They answered in the run that finished at <Time value={run.finished_at} />.{" "}
        {run.located > 0 && <GeoCredit run={run} />}
      </>
    );
    return (
      <Card id="roster" title="Reachable nodes" note={note}>
        {roster.length > NODES_MAX && (
          <Warning>
            This file holds only the first {count(NODES_MAX)} of {count(roster.length)}{" "}
            nodes, so a search may miss some.
          </Warning>
        )}
        <noscript>
          <Warning>In this file, the list of nodes and the search need JavaScript.</Warning>
        </noscript>
        <ul class="filters"></ul>
        <Table name="Reachable nodes" head={ROSTER_HEAD} rows={[]} />
        <nav class="pager" aria-label="Pages of the list"></nav>
        <script id="roster-data" type="application/gzip">{data}</script>
      </Card>
    );
  });
}

function richListView(visit: Visit): Promise<Markup> {
  return withHoldings(visit, { offset: 0, limit: RANKS.max }, (holdings) => {
    const { holders } = holdings;
    const rest = holders.slice(RANKS.open);
    return (
      <Holders holdings={holdings} title={`The ${count(holders.length)} largest balances`}>
        <HolderTable holdings={{ ...holdings, holders: holders.slice(0, RANKS.open) }} />
        {rest.length > 0 && (
          <details>
            <summary>The other {count(rest.length)}</summary>
            <HolderTable holdings={{ ...holdings, holders: rest }} />
          </details>
        )}
      </Holders>
    );
  });
}

/** Throws only if the store as a whole cannot be read. */
export async function drawReport(
  settings: Pick<Visit, "published" | "network" | "title" | "store">,
): Promise<{ html: string; failures: PartFailures }> {
  const failures = new PartFailures();
  const isSimulated = await settings.published.reader.isSimulated();
  const visit: Visit = {
    ...settings,
    failures,
    isSimulated,
    isFile: true,
    path: "",
    query: {},
    href: hrefInFile,
    download: (_id, csv) => dataUrlOf(csv()),
  };
  const body = (
    <>
      <p class="note">
        This file leaves out the pages of single nodes and addresses, past rosters, nodes that are down, ranks past{" "}
        {count(RANKS.max)}, and other periods for the charts. <code>bitcensus serve</code> has them all.
      </p>
      <h2 id="network">The network</h2>
      {await networkView(visit, {})}
      <h2 id="nodes">Nodes</h2>
      {await rosterView(visit)}
      <h2 id="coins">The coins</h2>
      {await coinsView(visit, {})}
      <h2 id="rich-list">Rich list</h2>
      {await richListView(visit)}
      <h2 id="method">The method</h2>
      <Method />
    </>
  );
  failures.throwIfAllFailed();
  return { html: documentOf(visit, { title: null, body }, [SCRIPT]), failures };
}
