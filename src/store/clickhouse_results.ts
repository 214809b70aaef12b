/** The jobs whose results are replaced whole. */
import censusSql from "../../schema/clickhouse/census.sql" with { type: "text" };
import richSql from "../../schema/clickhouse/rich.sql" with { type: "text" };
import { censusHeartbeat, type CensusStore, RUN_TIMES_SQL, storedCensus } from "./census_store.ts";
import { type ClickHouse, literal } from "./clickhouse.ts";
import { tableView } from "./clickhouse_reader.ts";
import { beat, claimNetwork, dropSuperseded, prepareTables, publishRun } from "./clickhouse_tables.ts";
import { type PublishedList, refuseOvertaken, richHeartbeat, type RichStore, richTables } from "./rich_store.ts";

export async function openClickHouseCensus(database: ClickHouse, networkId: string): Promise<CensusStore> {
  await prepareTables(database, censusSql, networkId);
  return {
    description: database.description,

    async hasRun(runId) {
      // The heartbeat is written last. Without it, the run is published again.
      const rows = await database.query(
        `SELECT 1 FROM nodes_census WHERE run_id = ${literal(runId)}
         AND finished_at <= (SELECT max(last_success) FROM job_heartbeats WHERE job = 'crawl')`,
      );
      return rows.length > 0;
    },

    async lastCompleteCount(settingsId) {
      const [last] = await database.query<{ reachable: number }>(
        `SELECT reachable FROM nodes_census
         WHERE complete AND JSONExtractString(summary, 'settings_id') = ${literal(settingsId)}
         ORDER BY finished_at DESC LIMIT 1`,
      );
      return last?.reachable;
    },

    stored: async () =>
      storedCensus(tableView(database, (await database.engines())!), await database.query(RUN_TIMES_SQL)),

    async publish({ run, networks, roster, history }) {
      await claimNetwork(database, networkId);
      await publishRun(database, `${run.finished_at} ${run.run_id}`, [
        ["nodes_seen", roster],
        ["nodes_history", history],
        ["nodes_networks", networks],
        ["nodes_census", [{ ...run, summary: JSON.stringify(run.summary) }]],
      ]);
      await dropSuperseded(database, "nodes_census", ["nodes_seen", "nodes_history"]);
      await beat(database, censusHeartbeat(run));
    },
  };
}

export async function openClickHouseRich(database: ClickHouse, networkId: string): Promise<RichStore> {
  await prepareTables(database, richSql, networkId);
  const published = async (): Promise<(PublishedList & { run: string }) | undefined> =>
    (await database.query<PublishedList & { run: string }>(
      "SELECT run, snapshot_height AS height, block_hash AS hash FROM chain_stats_runs ORDER BY run DESC LIMIT 1",
    ))[0];
  return {
    description: database.description,
    published,
    async publish(result) {
      await claimNetwork(database, networkId);
      const current = await published();
      refuseOvertaken(result, current);
      // Runs are counted, since neither heights nor two boxes' clocks always rise.
      const run = `${String(parseInt(current?.run ?? "0") + 1).padStart(10, "0")} ${crypto.randomUUID()}`;
      const tables = richTables(result).map(([name, rows]): [string, object[]] => [
        name,
        name === "chain_stats" ? [{ ...rows[0], block_hash: result.block.hash }] : rows,
      ]);
      await publishRun(database, run, tables);
      await dropSuperseded(database, "chain_stats", tables.map(([name]) => name));
      await beat(database, richHeartbeat(result));
    },
  };
}
