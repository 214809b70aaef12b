/** Exports the census in forms that are not a stored table: a past roster, Bitnodes' snapshot and a DNS zone. */
import { BitcensusError, UsageError } from "../../base/errors.ts";
import { exportedPieces } from "../../queries/export/formats.ts";
import type { Piece } from "../../queries/export/pieces.ts";
import { parseMoment, refuseYearOrHeight } from "../../queries/moments.ts";
import { readSnapshot, snapshotOf } from "../../queries/nodes/bitnodes.ts";
import { readPastRoster } from "../../queries/nodes/past_roster.ts";
import { readZone } from "../../queries/nodes/zone.ts";
import type { QuestionContext } from "../../queries/context.ts";
import { NODES_SEEN } from "../../tables/census.ts";
import { millisecondsIn, type Values } from "../../base/options.ts";
import type { EXPORT_OPTIONS } from "../options/output_options.ts";

type CensusExport = (results: QuestionContext) => Promise<Piece[]>;

/** Returns undefined if the name and options ask for any other export. */
export function censusExportOf(name: string, options: Values<typeof EXPORT_OPTIONS>): CensusExport | undefined {
  refuseYearOrHeight(options.at);
  const at = options.at === undefined ? undefined : parseMoment(options.at);
  if (options.format && (name === "zone" || name === "bitnodes")) throw new UsageError(`${name} has one format`);
  if (name === "bitnodes") {
    return async ({ published }) => {
      const found = await (at === undefined
        ? readSnapshot(published, undefined)
        : readPastRoster(published, at, { complete: true }));
      return [{ data: `${JSON.stringify(snapshotOf(found))}\n`, rows: found.roster.length }];
    };
  }
  if (at !== undefined) {
    return async ({ published, reporter }) => {
      const { run, complete, roster } = await readPastRoster(published, at);
      reporter.note(
        `The roster of the ${complete ? "complete" : "incomplete"} run that finished at ${run.finished_at}`,
      );
      if (roster.length === 0) throw new BitcensusError("No node answered in that run");
      return await Array.fromAsync(exportedPieces(NODES_SEEN, options.format ?? "csv", [roster]));
    };
  }
  if (name !== "zone") return undefined;
  const normalized = (domain: string): string => domain.toLowerCase().replace(/\.$/, "");
  const origin = options.origin && normalized(options.origin);
  const nameServers = options.nameServer.map(normalized);
  if (origin === undefined || nameServers.length === 0) {
    throw new UsageError("zone needs --origin, such as seed.example.org, and --name-server, such as ns.example.org");
  }
  if (nameServers.some((each) => `.${each}`.endsWith(`.${origin}`))) {
    throw new UsageError("--name-server must be outside --origin, since the zone has no address for it");
  }
  const settings = { origin, nameServers, ageMsMax: millisecondsIn(options.maxAge) };
  return async ({ published, network }) => {
    const { text, rows } = await readZone(published.reader.tables, { ...settings, network, nowMs: Date.now() });
    return [{ data: text, rows }];
  };
}
