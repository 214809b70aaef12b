/** Loads a build into a partition that no view shows yet. A row that is sent twice has one key, and so counts once. */
import { Buffer } from "node:buffer";
import { BitcensusError } from "../../base/errors.ts";
import { grouped } from "../../base/text.ts";
import { type AddressTableLoad, BuildReplacedError, type LoadMarker, tableNamed } from "../block_engine.ts";
import { type Table, visibleColumns } from "../declaration.ts";
import { readLoadMarker, writeLoadMarker, writeMeta } from "../own_tables.ts";
import { sendInPieces } from "../row_batch.ts";
import { writeDerived } from "./block_rows.ts";
import { type ClickHouse, literal } from "./client.ts";
import { FORMAT_KEY, readCommit, SHARDS_KEY, writeCommit } from "./commits.ts";
import { backingNameOf, BATCHES } from "./ddl.ts";
import { checkShardCount, countShards, isSharded, shardNameOf } from "./shards.ts";
import { ClickHouseWriter } from "./writer.ts";

/** Each build's sequences start at a multiple of this, above any that a follower of the previous build could reach. */
const SEQUENCES_PER_BUILD = 1e10;
/** An insert carries about this many compressed bytes. Each insert makes a part, which the server has to merge. */
const PIECE_BYTES = 8e6;

function insertSql(table: Table): string {
  const columns = visibleColumns(table).map(([name]) => table.key.includes(name) ? name : `is_${name}`);
  return `INSERT INTO ${backingNameOf(table)} (${columns.join(", ")}, build) FORMAT Native`;
}

async function dropOtherBuilds(client: ClickHouse, tables: readonly Table[], buildId: string): Promise<void> {
  const kept = [buildId, (await readCommit(client))?.buildId ?? buildId].map(literal).join(", ");
  for (const name of [...tables.map(backingNameOf), BATCHES]) {
    await client.dropPartitions(name, `any(build) NOT IN (${kept})`);
  }
}

async function checkRowCount(client: ClickHouse, tables: readonly Table[], marker: LoadMarker): Promise<void> {
  const counts = tables.map((table) =>
    `(SELECT count() FROM ${backingNameOf(table)} FINAL WHERE build = ${literal(marker.buildId)})`
  );
  const [total] = await client.query(`SELECT ${counts.join(" + ")} AS rows`);
  const found = Number(total!.rows);
  const loaded = marker.rowCount + (marker.otherRowCount ?? 0);
  if (found === loaded) return;
  throw new BitcensusError(
    `${client.description} holds ${grouped(found)} of the ${grouped(loaded)} rows that this build loaded. ` +
      "Start over with index --full --restart",
  );
}

export async function openLoad(
  client: ClickHouse,
  tables: readonly Table[],
  buildId: string,
  threads: number,
): Promise<AddressTableLoad> {
  const meta = new ClickHouseWriter(client);
  const saved = await readLoadMarker(meta);
  let marker: LoadMarker & { readonly shards?: number } = saved?.buildId === buildId
    ? saved
    : { buildId, nextBucket: 0, rowCount: 0 };
  const checkNotReplaced = async (): Promise<void> => {
    if ((await readLoadMarker(meta))?.buildId !== buildId) throw new BuildReplacedError();
  };
  if (marker !== saved) await writeLoadMarker(meta, marker);
  await dropOtherBuilds(client, tables, buildId);
  const engines = await client.engines();
  const backings = tables.map(backingNameOf);
  const firstBacking = backings[0]!;
  const sharded = isSharded(engines, firstBacking);
  // Replicas stay consistent for readers only if inserts reach their quorum one at a time.
  const replicated = [...backings, ...backings.map(shardNameOf)].some((name) =>
    engines?.get(name)?.startsWith("Replicated")
  );
  return {
    marker,
    format: "clickhouse native",
    concurrency: replicated ? 1 : threads,
    async loadRange(_range, rows) {
      await sendInPieces(
        rows,
        PIECE_BYTES,
        (table, frames) => client.upload(insertSql(tableNamed(tables, table)), Buffer.concat(frames)),
      );
      return async (reached) => {
        await checkNotReplaced();
        if (marker.shards !== undefined) await checkShardCount(client, firstBacking, marker.shards);
        const shards = marker.shards ?? (sharded ? await countShards(client, firstBacking) : undefined);
        const next = { ...reached, shards };
        await writeLoadMarker(meta, next);
        marker = next;
      };
    },
    async publish(tip, _signal, derived) {
      await checkNotReplaced();
      await checkRowCount(client, tables, marker);
      await writeDerived(client, derived, { build: buildId, sequence: 0 });
      const live = await readCommit(client);
      // The live build's values are kept too, in case this build is never committed.
      const recordByBuild = (key: string, before: number | undefined, after: number | undefined): Promise<void> =>
        writeMeta(meta, key, JSON.stringify({ ...live && { [live.buildId]: before }, [buildId]: after }));
      await recordByBuild(FORMAT_KEY, live?.format, tip.format);
      if (sharded) await recordByBuild(SHARDS_KEY, live?.shards, marker.shards);
      const generation = Math.floor((live?.sequence ?? 0) / SEQUENCES_PER_BUILD) + 1;
      await writeCommit(client, { ...tip, sequence: generation * SEQUENCES_PER_BUILD });
      await dropOtherBuilds(client, [...tables, ...derived.tables], buildId);
      return [];
    },
    async [Symbol.asyncDispose](): Promise<void> {},
  };
}
