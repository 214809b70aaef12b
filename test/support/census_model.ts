/** Who was up when, worked out the slow way from a plain list of runs, by the rules in docs/history.md. */
import { onionText } from "../../src/bitcoin/p2p/endpoint.ts";
import { at } from "./peers.ts";

export const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** The first is always up and in every scope, so that no run is empty. */
export const NODES = [
  ...["11.0.0.1", "11.0.0.2", "11.0.0.3", "12.0.0.1", "12.0.0.2", "12.0.0.3", "2a01:4f8::1", "2a01:4f8::2"],
  ...[1, 2].map((byte) => onionText(new Uint8Array(32).fill(byte))),
].map((host) => at(host));

/** Each holds the ones after it. */
export const SCOPES = [
  { networks: ["ipv4", "ipv6", "onion"], exclude: [], has: () => true },
  { networks: ["ipv4", "ipv6"], exclude: [], has: ({ network }) => network !== "onion" },
  { networks: ["ipv4", "ipv6"], exclude: ["12.0.0.0/8"], has: ({ host }) => /^(11\.|2a01:)/.test(host) },
];

/** What a node may say of itself, and the values by which it is then counted. */
export const KINDS = [
  {
    claims: { userAgent: "/Satoshi:30.1.0/", services: "1033", chain: "same" },
    values: { client: "Core", client_version: "Core 30", release: "Core 30.1", storage: "archival", service: "0" },
  },
  {
    claims: { userAgent: "/Satoshi:29.2.0/Knots:20251110+bip110-v0.1/", services: "1032", chain: "same" },
    values: { client: "Knots", client_version: "Knots 29", release: "Knots 29.2", storage: "pruned", tag: "BIP110" },
  },
];

export function placeOf({ network, host }) {
  if (network === "onion") return {};
  return host.startsWith("12.") ? { country: "US", asn: 2, asName: "Two" } : { country: "DE", asn: 1, asName: "One" };
}

const dayOf = ({ atMs }) => new Date(atMs).toISOString().slice(0, 10);

export class CensusModel {
  /** Each has `atMs`, `standsUntilMs`, `scope`, `complete`, `placed`, and `found`: by node a kind, "down" or "skipped". */
  runs = [];

  /** The runs up to `count` that count the node as up or down. */
  resultsOf(node, count = this.runs.length) {
    let lastUpMs = -Infinity;
    return this.runs.slice(0, count).flatMap((run) => {
      const found = run.found.get(node), up = KINDS.includes(found);
      if (up) lastUpMs = run.atMs;
      return found !== undefined && run.atMs - lastUpMs < 30 * DAY ? [{ run, up }] : [];
    });
  }

  uptimeOf(node, fromMs, toMs) {
    const results = this.resultsOf(node);
    let [upMs, testedMs] = [0, 0];
    results.forEach(({ run, up }, index) => {
      const endMs = Math.min(run.standsUntilMs, results[index + 1]?.run.atMs ?? Infinity, toMs);
      const lengthMs = Math.max(0, endMs - Math.max(run.atMs, fromMs));
      testedMs += lengthMs;
      if (up) upMs += lengthMs;
    });
    return { share: testedMs === 0 ? null : upMs / testedMs, tested_s: Math.round(testedMs / 1000) };
  }

  /** The nodes that have answered in the 30 days up to the last run. */
  get known() {
    const nowMs = this.runs.at(-1).atMs;
    return NODES.filter((node) => this.resultsOf(node).some(({ run, up }) => up && nowMs - run.atMs < 30 * DAY));
  }

  statusOf(node) {
    const { run, up } = this.resultsOf(node).at(-1);
    return run !== this.runs.at(-1) ? "not tested" : up ? "up" : "down";
  }

  leavesOutNodes(run) {
    return NODES.some((node) => {
      const last = this.resultsOf(node, this.runs.indexOf(run)).at(-1);
      return !run.scope.has(node) && last?.up && last.run.standsUntilMs > run.atMs;
    });
  }

  get days() {
    return Array.from(Map.groupBy(this.runs, dayOf), ([day, runs]) => {
      const widest = SCOPES.find((scope) => runs.some((run) => run.scope === scope));
      const best = runs.findLast((run) => run.complete && run.scope === widest);
      return { day, run: best ?? runs.at(-1), complete: best !== undefined && !this.leavesOutNodes(best) };
    });
  }

  /** `filter` has a value for each of some dimensions. */
  rosterOf(run, filter = {}) {
    return NODES.filter((node) => {
      const { country, asn } = run.placed ? placeOf(node) : {};
      const values = { ...run.found.get(node)?.values, network: node.network, country, asn: asn && `AS${asn}` };
      return KINDS.includes(run.found.get(node)) &&
        Object.entries(filter).every(([name, value]) => values[name] === value);
    });
  }
}
