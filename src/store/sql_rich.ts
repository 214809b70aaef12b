import { beat, claimNetwork, lockJob, prepareTables, readMeta, writeMeta } from "./common_tables.ts";
import { type PublishedList, refuseOvertaken, richHeartbeat, type RichStore, richTables } from "./rich_store.ts";
import { RICH_SCHEMA } from "./schemas.ts";
import type { SqlDatabase, SqlSession } from "./sql.ts";

async function readPublished(session: SqlSession): Promise<PublishedList | undefined> {
  const [stats] = await session.query("SELECT snapshot_height FROM chain_stats WHERE id = 1");
  if (stats === undefined) return undefined;
  const height = Number(stats.snapshot_height);
  const marker = JSON.parse(await readMeta(session, "rich-list.block") ?? "{}");
  return { height, hash: marker.height === height ? marker.hash : undefined };
}

export async function openSqlRich(database: SqlDatabase, networkId: string): Promise<RichStore> {
  await prepareTables(database, RICH_SCHEMA, networkId);
  return {
    description: database.description,
    published: () => database.snapshot(readPublished),
    publish: (result) =>
      database.transaction(async (session) => {
        await lockJob(session, "rich-list");
        await claimNetwork(session, database.description, networkId);
        refuseOvertaken(result, await readPublished(session));
        for (const [table, rows] of richTables(result)) {
          await session.query(`DELETE FROM ${table}`);
          await session.insert(table, rows);
        }
        const { height, hash } = result.block;
        await writeMeta(session, "rich-list.block", JSON.stringify({ height, hash }));
        await beat(session, richHeartbeat(result));
      }),
  };
}
