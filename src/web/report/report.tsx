/** Draws the site's views into one HTML file, which needs no server. */
import { gzipSync } from "node:zlib";
import { formatEndpoint } from "../../bitcoin/p2p/endpoint.ts";
import { csvText } from "../../queries/export/csv.ts";
import { knownNames, nameOf } from "../../queries/nodes/names.ts";
import { addressOrderOf } from "../../queries/nodes/address_order.ts";
import { operatorOf, rosterIndexOf } from "../../queries/nodes/roster_index.ts";
import { PartFailures } from "../../queries/parts.ts";
import { dayOfRun } from "../../queries/record/day_runs.ts";
import type { Value } from "../../store/declaration.ts";
import type { NodeRow } from "../../tables/census.ts";
import type { PackedRoster } from "../browser/roster.ts";
import { Method } from "../pages/about.tsx";
import { latestCensus } from "../pages/network/census.tsx";
import { coinsInFull } from "../pages/coins/coins.tsx";
import { withHoldings } from "../pages/coins/holdings.tsx";
import { documentOf } from "../pages/layout.tsx";
import { drawNetwork } from "../pages/network/network.tsx";
import { Holders, HolderTable } from "../pages/coins/rich_list.tsx";
import { ROSTER_HEAD } from "../pages/network/roster.tsx";
import { REPORT_SCRIPTS } from "./scripts.ts";
import { Card } from "../widgets/cards.tsx";
import { Command } from "../widgets/commands.tsx";
import { drawSection, GeoCredit, Warning } from "../widgets/notices.tsx";
import { Between } from "../widgets/pagers.tsx";
import { Table } from "../widgets/tables.tsx";
import { count, DASH, Time } from "../widgets/text.tsx";
import { type Download, type Markup, type Query, queryText, ROSTER_PATH, type Visit } from "../widgets/visit.ts";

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

/** Commas stay as they are, since a report holds many files, and escaping triples each comma. */
const dataUrlOf = ({ csv }: Download): string =>
  `data:text/csv;charset=utf-8,${encodeURIComponent(csv()).replaceAll("%2C", ",")}`;

function hrefInFile(path: string, query: Query = {}): string | undefined {
  if (query.rank !== undefined) return Number(query.rank) <= RANKS.max ? `#rank-${query.rank}` : undefined;
  const isKept = Object.hasOwn(SECTIONS, path) && (query.at ?? query.status) === undefined;
  return isKept ? `#${SECTIONS[path]}${queryText(query)}` : undefined;
}

/** Most cells repeat, so each is stored once, with the text that the table shows and the text that a CSV file has. */
function packed(roster: readonly NodeRow[]): PackedRoster {
  const { facts, nodes } = rosterIndexOf(roster);
  const cells: PackedRoster["cells"][number][] = [];
  const cellIndexes = new Map<string, number>();
  const indexOf = (shown: string, ...values: Value[]): number =>
    cellIndexes.getOrInsertComputed(
      JSON.stringify([shown, values]),
      () => cells.push([shown, csvText([values]).slice(0, -1)]) - 1,
    );
  const rows = addressOrderOf(roster).slice(0, NODES_MAX).map((index): PackedRoster["rows"][number] => {
    const row = roster[index]!;
    const own = [
      indexOf(row.user_agent, row.user_agent),
      indexOf(count(row.height), row.height),
      indexOf(row.country === null ? DASH : nameOf("country", row.country), row.country),
      indexOf(operatorOf(row) ?? DASH, row.asn, row.as_name),
    ];
    return [formatEndpoint(row), own, nodes[index]!.facts];
  });
  return { facts, known: knownNames(), csvHead: "address,user_agent,height,country,asn,as_name", cells, rows };
}

function rosterView(visit: Visit): Promise<Markup> {
  return drawSection(visit, "census", async () => {
    const { run, roster } = await latestCensus(visit.published);
    const data = gzipSync(JSON.stringify(packed(roster))).toString("base64");
    const note = (
      <>
        They answered in the run that finished at <Time value={run.finished_at} />.{" "}
        {run.located > 0 && <GeoCredit run={run} />}
      </>
    );
    const file = <button type="button" class="link" data-day={dayOfRun(run)}>CSV</button>;
    return (
      <Card id="roster" title="Reachable nodes" note={note} files={file}>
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
        <Between controls={null}>
          <Table name="Reachable nodes" head={ROSTER_HEAD} rows={[]} />
        </Between>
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
    typed: {},
    href: hrefInFile,
    download: (_id, file) => dataUrlOf(file),
  };
  const body = (
    <>
      <p class="note">
        This file leaves out the pages of single nodes and addresses, past rosters, nodes that are down, ranks past{" "}
        {count(RANKS.max)}, and other dates, periods and scales. For those, run: <Command words="serve" />
      </p>
      <div id="store" data-naming={JSON.stringify(settings.store)} hidden></div>
      <h2 id="network">The network</h2>
      {(await drawNetwork(visit, {})).body}
      <h2 id="nodes">Nodes</h2>
      {await rosterView(visit)}
      <h2 id="coins">The coins</h2>
      {await coinsInFull(visit)}
      <h2 id="rich-list">Rich list</h2>
      {await richListView(visit)}
      <h2 id="method">The method</h2>
      <Method />
    </>
  );
  failures.throwIfAllFailed();
  return { html: documentOf(visit, { title: null, body }, REPORT_SCRIPTS), failures };
}
