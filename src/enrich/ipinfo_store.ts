/** How enrichment reads its sources and saves its answers. */
import { codeOf, messageOf } from "../base/errors.ts";
import { ACCESS_DENIED, serverCodeOf } from "../store/clickhouse/client.ts";
import { type Engine, RefusedQueryError } from "../store/engine.ts";
import type { View } from "../store/view.ts";
import { JOB_HEARTBEATS } from "../tables/common.ts";
import { IPINFO, type IpRow } from "../tables/ipinfo.ts";

export interface IpStore {
  readonly engine: Engine["name"];
  /** Names the table too. */
  readonly description: string;
  /** Those of `ips` that have a row. */
  known(ips: readonly string[]): Promise<Set<string>>;
  /** Leaves out any address that already has a row. */
  save(rows: readonly IpRow[]): Promise<void>;
  /** The distinct values in a query's `ip` column. The engine itself keeps the query from writing. */
  source(sql: string, signal: AbortSignal): AsyncIterable<string[]>;
  /** Does nothing for a ClickHouse user who has rights on the one table alone. */
  beat(time: string, detail: string): Promise<void>;
}

/** Whether an engine turned a source query down as malformed, or as one that would write. */
export function isRefusedQuery(error: unknown): boolean {
  const codes = { clickhouse: ["62", "164"], postgres: ["42601", "25006", "0A000"] };
  // SQLite gives every such error the same code.
  return error instanceof RefusedQueryError || messageOf(error).includes("syntax error") ||
    Object.values(codes).flat().includes(codeOf((error as Error).cause) ?? "");
}

/** `name` is a plain name. */
export async function openIpStore(engine: Engine, name: string): Promise<IpStore> {
  const table = { ...IPINFO, name };
  // ip-crawler's ClickHouse user has rights on its one table alone, so there the heartbeat is optional.
  const heartbeatOptional = engine.name === "clickhouse";
  await engine.prepare(heartbeatOptional ? [table] : [JOB_HEARTBEATS, table]);
  const known = async (view: View, ips: readonly string[]): Promise<Set<string>> => {
    const rows = await view.select(table, { columns: ["ip"], where: [["ip", "in", ips]], unordered: true });
    return new Set(rows.map(({ ip }) => ip));
  };
  return {
    engine: engine.name,
    description: `${engine.description}, table ${name}`,
    known: (ips) => known(engine.latest, ips),
    save: (rows) =>
      engine.write(undefined, async (writer) => {
        const present = await known(writer, rows.map(({ ip }) => ip));
        await writer.insert(table, rows.filter(({ ip }) => !present.has(ip)));
      }),
    source: (sql, signal) => engine.distinctValues(sql, "ip", signal),
    async beat(time, detail) {
      try {
        if (heartbeatOptional) await engine.prepare([JOB_HEARTBEATS]);
        await engine.write(
          undefined,
          (writer) => writer.upsert(JOB_HEARTBEATS, [{ job: "enrich", last_success: time, detail }]),
        );
      } catch (error) {
        if (serverCodeOf(error) !== ACCESS_DENIED) throw error;
      }
    },
  };
}
