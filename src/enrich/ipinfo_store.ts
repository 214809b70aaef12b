import { codeOf, messageOf } from "../base/errors.ts";
import { ACCESS_DENIED, serverCodeOf } from "../store/clickhouse/client.ts";
import { type Engine, RefusedQueryError } from "../store/engine.ts";
import type { View } from "../store/view.ts";
import { JOB_HEARTBEATS } from "../tables/common.ts";
import { IPINFO, type IpRow } from "../tables/ipinfo.ts";

export interface IpStore {
  readonly engine: Engine["name"];
  /** The description names the store and the table. */
  readonly description: string;
  /** Returns those of `ips` that already have a row. */
  known(ips: readonly string[]): Promise<Set<string>>;
  /** Inserts the rows, except those whose address already has one. */
  save(rows: readonly IpRow[]): Promise<void>;
  /** Streams the distinct values of a query's `ip` column. The database itself keeps the query from writing. */
  source(sql: string, signal: AbortSignal): AsyncIterable<string[]>;
  /** Writes the job's heartbeat, unless the user is a ClickHouse user with rights on the ipinfo table only. */
  writeHeartbeat(time: string, detail: string): Promise<void>;
}

/** Tells whether the database rejected a source query because it is malformed or would write. */
export function isRefusedQuery(error: unknown): boolean {
  const codes = { clickhouse: ["62", "164"], postgres: ["42601", "25006", "0A000"] };
  // SQLite gives every such error the same code.
  return error instanceof RefusedQueryError || messageOf(error).includes("syntax error") ||
    Object.values(codes).flat().includes(codeOf((error as Error).cause) ?? "");
}

/** The caller must have checked that the table's `name` is a plain identifier. */
export async function openIpStore(engine: Engine, name: string): Promise<IpStore> {
  const table = { ...IPINFO, name };
  // A ClickHouse user that was set up for ip-crawler has rights on one table only, so the heartbeat is optional there.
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
    async writeHeartbeat(time, detail) {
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
