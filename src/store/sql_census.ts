import { censusHeartbeat, type CensusStore, RUN_TIMES_SQL, storedCensus } from "./census_store.ts";
import { beat, claimNetwork, lockJob, prepareTables } from "./common_tables.ts";
import { CENSUS_SCHEMA } from "./schemas.ts";
import type { SqlDatabase } from "./sql.ts";
import { sqlTableView } from "./sql_tables.ts";

export async function openSqlCensus(database: SqlDatabase, networkId: string): Promise<CensusStore> {
  await prepareTables(database, CENSUS_SCHEMA, networkId);
  return {
    description: database.description,

    async hasRun(runId) {
      return (await database.query("SELECT 1 FROM nodes_census WHERE run_id = $1", [runId])).length > 0;
    },

    async lastCompleteCount(settingsId) {
      const [last] = await database.query(
        `SELECT reachable FROM nodes_census WHERE complete AND summary ->> 'settings_id' = $1
         ORDER BY finished_at DESC LIMIT 1`,
        [settingsId],
      );
      return last === undefined ? undefined : Number(last.reachable);
    },

    stored: () =>
      database.snapshot(async (session) =>
        storedCensus(
          sqlTableView(session, new Set(["nodes_seen", "nodes_history"])),
          await session.query(RUN_TIMES_SQL),
        )
      ),

    publish: ({ run, networks, roster, history }) =>
      database.transaction(async (session) => {
        await lockJob(session, "crawl");
        await claimNetwork(session, database.description, networkId);
        await session.query(
          `INSERT INTO nodes_census (${Object.keys(run).join(", ")})
           VALUES (${Object.keys(run).map((_, index) => `$${index + 1}`).join(", ")})`,
          Object.values({ ...run, summary: JSON.stringify(run.summary) }),
        );
        await session.insert("nodes_networks", networks);
        const later = await session.query("SELECT 1 FROM nodes_census WHERE finished_at > $1", [run.finished_at]);
        if (later.length > 0) return;
        await session.query("DELETE FROM nodes_seen");
        await session.insert("nodes_seen", roster);
        await session.query("DELETE FROM nodes_history");
        await session.insert("nodes_history", history);
        await beat(session, censusHeartbeat(run));
      }),
  };
}
