import { countBy } from "../base/counts.ts";
import { grouped } from "../base/text.ts";
import { serviceBits, serviceName } from "../bitcoin/services.ts";
import { classifyClient } from "../bitcoin/user_agent.ts";
import type { NodeRow } from "../store/census_store.ts";
import { GEO_CREDIT } from "./api.ts";
import { type Content, type Html, html, utc } from "./html.ts";
import { ROSTER_ROWS_MAX } from "./page_data.ts";
import type { CensusTables, Run } from "./published.ts";
import { card, figure, notRun, pagedTable, ranking, table, warning } from "./widgets.ts";
import { countryName, worldMap } from "./world_map.ts";

const NETWORK_NAMES: Readonly<Record<string, string>> = {
  ipv4: "IPv4",
  ipv6: "IPv6",
  onion: "Tor",
  i2p: "I2P",
  cjdns: "CJDNS",
};
const CREDIT = html`<a href="https://db-ip.com" rel="noreferrer">${GEO_CREDIT}</a>`;

function ranked(names: Iterable<string>): [string, number][] {
  return Object.entries(countBy(names, Infinity));
}

function headline({ reachable, complete, tested, candidates, recheck, finished_at, summary }: Run): Html {
  const { diversity, incomplete_because: reasons = [] } = summary;
  const gaps = `${grouped(tested)} of ${grouped(candidates)} addresses were tested${
    reasons.length > 0 ? ` (${reasons.join(", ")})` : ""
  }`;
  return html`
    <p class="note">
      As of ${utc(finished_at)}${recheck && ", by a recheck of known nodes"}. A lower bound: a node that accepts no
      connections is invisible to any crawler.
    </p>
    ${!complete && warning(`This was a partial sweep, so its counts are too low: ${gaps}.`)}
    <div class="figures">
      ${figure(grouped(reachable), complete ? "reachable nodes" : "reachable nodes, in a partial sweep")}
      ${figure(grouped(tested), "addresses tested")}
      ${diversity && figure(grouped(diversity.distinct_ips), "distinct IP addresses")}
      ${diversity && figure(grouped(diversity.network_groups), "network groups")}
    </div>
  `;
}

function history({ days, run }: CensusTables): Html {
  const others = days.filter(({ summary }) => summary.settings_id !== run.summary.settings_id).length;
  const note = [
    "The last complete run of each day, in UTC. ",
    others > 0 &&
    `${grouped(others)} of these ${grouped(days.length)} ran with other settings, so a step may not be growth.`,
  ];
  const rows = days.toReversed().map((day) => [day.finished_at.slice(0, 10), grouped(day.reachable)]);
  const body = days.length === 0 ? html`<p class="empty">No run has been complete yet.</p>` : html`
    <div id="history" class="chart"></div>
    <details><summary>As a table</summary>${table("History", ["Day", "Reachable"], rows)}</details>
  `;
  return card("History", note, body, { wide: true });
}

function geography(roster: readonly NodeRow[], asOf: Html): Content {
  const located = roster.flatMap(({ country }) => country ?? []);
  const countries = countBy(located, Infinity);
  const named = Object.entries(countries).map(([code, count]) => [countryName(code), count] as const);
  const operators = roster.flatMap(({ asn, as_name }) => asn === null ? [] : `AS${asn} ${as_name ?? ""}`);
  const known = (count: number): Html =>
    html`Known for ${grouped(count)} of ${grouped(roster.length)} nodes, ${asOf}. ${CREDIT}.`;
  const absent = notRun("geo data in this census", "geo update");
  return [
    card(
      "Countries",
      located.length > 0 &&
        html`Where the address is registered, which may be a VPN or a data centre. ${
          known(located.length)
        } Map by Natural Earth.`,
      located.length === 0
        ? absent
        : html`<div class="atlas">${worldMap(countries)}<div>${ranking(named, located.length)}</div></div>`,
      { wide: true },
    ),
    card(
      "Top ASNs",
      operators.length > 0 && known(operators.length),
      operators.length === 0 ? absent : ranking(ranked(operators), operators.length),
    ),
  ];
}

function claims(roster: readonly NodeRow[], asOf: Html): Content {
  const note = html`What the nodes say of themselves, ${asOf}.`;
  const agents = new Map(
    [...new Set(roster.map((row) => row.user_agent))].map((agent) => [agent, classifyClient(agent)]),
  );
  const bits = roster.flatMap(({ services }) => serviceBits(services).map((bit) => serviceName(bit) ?? `bit ${bit}`));
  return [
    card("Clients", note, ranking(ranked(roster.map((row) => row.client)), roster.length)),
    card("Versions", note, ranking(ranked(roster.map((row) => agents.get(row.user_agent)!.series)), roster.length)),
    card("Service bits", note, ranking(ranked(bits), roster.length)),
  ];
}

function coverage({ summary: { by_network = {}, failures = {}, not_tested = {} } }: Run, asOf: Html): Content {
  const rows = Object.entries(by_network).map(([name, { dialed, candidates, tested, reachable, complete }]) => [
    NETWORK_NAMES[name] ?? name,
    ...[candidates, tested].map(grouped),
    dialed ? `${grouped(reachable!)}${complete ? "" : " (partial)"}` : "not dialled",
  ]);
  const sum = (counts: Readonly<Record<string, number>>): number => Object.values(counts).reduce((a, b) => a + b, 0);
  const untested = sum(not_tested) > 0 &&
    ` ${grouped(sum(not_tested))} of them say nothing about the peer: this box could not test it.`;
  return [
    card(
      "Networks",
      html`One node may have an address on several, ${asOf}.`,
      table("Networks", ["Network", "Heard of", "Tested", "Reachable"], rows),
    ),
    card(
      "Failure reasons",
      html`Shares of the ${grouped(sum(failures))} dials that failed, ${asOf}.${untested}`,
      ranking(Object.entries(failures).sort(([, a], [, b]) => b - a), sum(failures)),
    ),
  ];
}

function flags({ summary: { diversity } }: Run, asOf: Html): Content {
  if (diversity === undefined) return null;
  const { look_alikes, far_behind, storage } = diversity;
  const figures = [
    figure(grouped(storage.archival), "keep every block"),
    figure(grouped(storage.pruned), "are pruned"),
    figure(grouped(far_behind), "are over two weeks behind"),
    figure(grouped(look_alikes.nodes), "look like their neighbours in a subnet"),
  ];
  return card(
    "What the count hides",
    html`None of these is taken out of the count, ${asOf}.`,
    html`<div class="figures">${figures}</div>`,
    { wide: true },
  );
}

export function nodesSection(census: CensusTables | undefined): Content {
  if (census === undefined) return notRun("census", "crawl");
  const { run, roster } = census;
  const asOf = html`${run.complete ? "at" : "in the partial sweep of"} ${utc(run.finished_at)}`;
  const note = [
    html`
      The nodes that answered ${asOf}.
    `,
    roster.length > ROSTER_ROWS_MAX && `Only the first ${grouped(ROSTER_ROWS_MAX)} are on this page. `,
    run.located > 0 && CREDIT,
  ];
  const search = pagedTable("roster", "Search by address, agent, country or operator", [
    "Address",
    "User agent",
    "Height",
    "Country",
    "Operator",
  ]);
  return html`
    ${headline(run)}
    <div class="cards">
      ${history(census)}${geography(roster, asOf)}${claims(roster, asOf)}${coverage(run, asOf)}${flags(run, asOf)}
      ${card("Roster", note, search, { wide: true })}
    </div>
  `;
}
