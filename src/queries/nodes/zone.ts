/** Writes a DNS seed's zone. Bitcoin Core's doc/dnsseed-policy.md asks for working nodes, fairly chosen. */
import { randomInt } from "node:crypto";
import { sum } from "../../base/counts.ts";
import { DAY_MS, isoTime } from "../../base/days.ts";
import { BitcensusError } from "../../base/errors.ts";
import { duration, grouped } from "../../base/text.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { formatEndpoint, type Host } from "../../bitcoin/p2p/endpoint.ts";
import { addressOf, isReserved, networkGroupOf } from "../../bitcoin/p2p/ip_ranges.ts";
import type { View } from "../../store/view.ts";
import { type NodeRow, NODES_CENSUS, NODES_HISTORY, NODES_NETWORKS, NODES_SEEN } from "../../tables/census.ts";
import { readLastRun, type Run } from "../census_tables.ts";
import { NotPublishedError } from "../parts.ts";
import type { TableReader } from "../store_reader.ts";

const CLOCK_TOLERANCE_MS = 600_000;
const TTL_SECONDS = 300;
/** A good node was up for at least this share of the last day. */
const UPTIME_MIN = 0.8;
/** A reply over plain UDP holds 512 bytes, with the question and the name server. */
const RECORDS = { ipv4: { type: "A", count: 22 }, ipv6: { type: "AAAA", count: 13 } };
/** The zone's own name gives nodes with these service bits: the whole chain, with witnesses. */
const USUAL_SERVICES = 0x9;
/**
 * Each set gets a subdomain, `x` and its hex. They combine bloom filters, witnesses, block filters, pruning and BIP324.
 */
const SERVICE_SETS = [
  0x1,
  0x5,
  0x9,
  0xd,
  0x49,
  0x400,
  0x404,
  0x408,
  0x40c,
  0x448,
  0x809,
  0x849,
  0xc08,
  0xc09,
  0xc48,
  0xc49,
];

export interface ZoneSettings {
  readonly network: Network;
  /** The origin and the name servers are host names with no final dot. */
  readonly origin: string;
  readonly nameServers: readonly string[];
  readonly ageMsMax: number;
  readonly nowMs: number;
}

function refuse(cause: string): never {
  throw new BitcensusError(`No zone was written: ${cause}`);
}

async function checkCensusIsUsable(
  view: View,
  run: Run,
  clearnet: readonly NodeRow[],
  { ageMsMax, nowMs }: ZoneSettings,
): Promise<void> {
  const ageMs = nowMs - Date.parse(run.finished_at);
  if (ageMs > ageMsMax) {
    refuse(`the last census is ${duration(ageMs / 1000)} old. Run bitcensus crawl, or raise --max-age`);
  }
  if (ageMs < -CLOCK_TOLERANCE_MS) {
    refuse(`the last census is dated ${run.finished_at}, in the future. Check the clock`);
  }
  const since = isoTime(nowMs - 7 * DAY_MS);
  const rows = await view.select(NODES_NETWORKS, {
    columns: ["run_id", "reachable"],
    where: [["finished_at", ">=", since], ["network", "in", Object.keys(RECORDS)]],
    unordered: true,
  });
  const most = Map.groupBy(rows, (row) => row.run_id).values()
    .reduce((best, ofRun) => Math.max(best, sum(ofRun.map((row) => row.reachable ?? 0))), 0);
  if (2 * clearnet.length < most) {
    refuse(`the last census reached ${grouped(clearnet.length)} IP nodes, under half of this week's ${grouped(most)}`);
  }
  if (clearnet.length > 0 && clearnet.every(({ chain }) => chain === null)) {
    refuse("the last census does not know which chain any node follows. Crawl with your own node at hand");
  }
}

/** Finds the nodes with enough uptime. A new node must also have been known for that share of the day's runs. */
async function steadyNodes(view: View, run: Run): Promise<Set<string>> {
  const since = isoTime(Date.parse(run.finished_at) - DAY_MS);
  const runs = await view.select(NODES_CENSUS, { columns: ["finished_at"], where: [["finished_at", ">", since]] });
  const knownBy = runs[runs.length - Math.ceil(UPTIME_MIN * runs.length)]!.finished_at;
  const where = [["uptime_1d", ">=", UPTIME_MIN], ["first_seen", "<=", knownBy]] as const;
  return new Set((await view.select(NODES_HISTORY, { columns: ["host", "port"], where })).map(formatEndpoint));
}

function shuffled<Item>(items: readonly Item[]): Item[] {
  const keyed = items.map((item) => ({ item, sortKey: randomInt(2 ** 47) }));
  return keyed.sort((a, b) => a.sortKey - b.sortKey).map(({ item }) => item);
}

/** Operators take turns in a random order, however many nodes each has, and no network group is drawn twice. */
function pickFairly(byGroup: readonly (readonly [group: string, node: NodeRow])[], count: number): NodeRow[] {
  const oneEach = [...new Map(shuffled(byGroup))];
  const operators = shuffled([...Map.groupBy(oneEach, ([group, { asn }]) => asn ?? group).values()]);
  const turns = operators.flatMap((own) => shuffled(own).map(([, node], turn) => ({ node, turn })));
  return turns.sort((a, b) => a.turn - b.turn).slice(0, count).map(({ node }) => node);
}

/** Throws, rather than give a zone that would send new nodes to few or stale addresses. */
export function readZone(reader: TableReader, settings: ZoneSettings): Promise<{ text: string; rows: number }> {
  const { network, origin, nameServers, nowMs } = settings;
  return reader.read([NODES_CENSUS, NODES_SEEN, NODES_HISTORY, NODES_NETWORKS], async (view) => {
    const run = await readLastRun(view);
    if (run === undefined) throw new NotPublishedError("census", "crawl");
    const clearnet = await view.select(NODES_SEEN, { where: [["network", "in", Object.keys(RECORDS)]] });
    await checkCensusIsUsable(view, run, clearnet, settings);
    const steady = await steadyNodes(view, run);
    const good = clearnet.filter((node) =>
      node.chain === "same" && node.port === network.port && steady.has(formatEndpoint(node)) &&
      (network.name === "regtest" || !isReserved(addressOf(node as Host)))
    ).map((node) => [networkGroupOf(node as Host), node] as const);
    const recordsOf = (name: string, services: number): string[] =>
      Object.entries(RECORDS).flatMap(([family, { type, count }]) => {
        const bits = BigInt(services);
        const able = good.filter(([, node]) => node.network === family && (node.services & bits) === bits);
        return pickFairly(able, count).map(({ host }) => `${name} IN ${type} ${host}`);
      });
    const usual = recordsOf("@", USUAL_SERVICES);
    if (usual.length === 0) refuse(`no steady node on our chain serves the whole of it at port ${network.port}`);
    const records = [...usual, ...SERVICE_SETS.flatMap((services) => recordsOf(`x${services.toString(16)}`, services))];
    const mailbox = `hostmaster.${origin.slice(origin.indexOf(".") + 1)}`;
    const serial = Math.floor(nowMs / 1000);
    const lines = [
      `; From the census of ${run.finished_at}, which has ${good.length} good nodes.`,
      `$ORIGIN ${origin}.`,
      `$TTL ${TTL_SECONDS}`,
      `@ IN SOA ${nameServers[0]}. ${mailbox}. ${serial} 3600 600 604800 ${TTL_SECONDS}`,
      ...nameServers.map((name) => `@ IN NS ${name}.`),
      ...records,
    ];
    return { text: `${lines.join("\n")}\n`, rows: records.length };
  });
}
