/** The exports of the census that are not a table as it stands. */
import { BitcensusError, UsageError } from "../../base/errors.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { exportedPieces } from "../../queries/export/formats.ts";
import type { Piece } from "../../queries/export_pieces.ts";
import { parseMoment, refuseYearOrHeight } from "../../queries/moments.ts";
import { readSnapshot, snapshotOf } from "../../queries/nodes/bitnodes.ts";
import { readPastRoster } from "../../queries/nodes/past_roster.ts";
import { readZone } from "../../queries/nodes/zone.ts";
import type { Published } from "../../queries/published.ts";
import { NODES_SEEN } from "../../tables/census.ts";
import type { Reporter } from "../../base/reporter.ts";
import { millisecondsIn, type Values } from "../../base/options.ts";
import type { EXPORT_OPTIONS } from "../options/output_options.ts";

type CensusExport = (
  published: Published,
  network: Network,
  reporter: Reporter,
) => Promise<Piece[]>;

/** Undefined for any other export. */
export function censusExportOf(name: string, options: Values<typeof EXPORT_OPTIONS>): CensusExport | undefined {
  refuseYearOrHeight(options.at);
  const at = options.at === undefined ? undefined : parseMoment(options.at);
  if (options.format && (name === "zone" || name === "bitnodes")) throw new UsageError(`${name} has one format`);
  if (name === "bitnodes") {
    return async (published) => {
      const found = await (at === undefined
        ? readSnapshot(published, undefined)
        : readPastRoster(published, at, { complete: true }));
      return [{ data: `${JSON.stringify(snapshotOf(found))}\n`, rows: found.roster.length }];
    };
  }
  if (at !== undefined) {
    if (name !== NODES_SEEN.name) throw new UsageError("--at goes only with nodes_seen and bitnodes");
    return async (published, _network, reporter) => {
      const { run, complete, roster } = await readPastRoster(published, at);
      reporter.note(
        `The roster of the ${complete ? "complete" : "incomplete"} run that finished at ${run.finished_at}`,
      );
      if (roster.length === 0) throw new BitcensusError("No node answered in that run");
      return await Array.fromAsync(exportedPieces(NODES_SEEN, options.format ?? "csv", [roster]));
    };
  }
  if (name !== "zone") return undefined;
  const [origin, ...nameServers] = [options.origin, ...options.nameServer].map((each) =>
    each?.toLowerCase().replace(/\.$/, "")
  );
  if (origin === undefined || nameServers.length === 0) {
    throw new UsageError("zone needs --origin, such as seed.example.org, and --name-server, such as ns.example.org");
  }
  if (nameServers.some((each) => `.${each}`.endsWith(`.${origin}`))) {
    throw new UsageError("--name-server must be outside --origin, since the zone has no address for it");
  }
  const settings = { origin, nameServers: nameServers as string[], ageMsMax: millisecondsIn(options.maxAge) };
  return async (published, network) => {
    const { text, rows } = await readZone(published.reader.tables, { ...settings, network, nowMs: Date.now() });
    return [{ data: text, rows }];
  };
}
