/**
 * Reads and writes the commit row, which says which build of the `by block` tables is visible, and up to which batch.
 */
import type { IndexTip } from "../block_engine.ts";
import { META, writeMeta } from "../own_tables.ts";
import { type ClickHouse, literal } from "./client.ts";
import { backingNameOf, COMMITS } from "./ddl.ts";
import { ClickHouseWriter } from "./writer.ts";

export const AUDIT_KEY = "index.audit";
export const FORMAT_KEY = "index.format";
export const SHARDS_KEY = "index.shards";
const SENTINEL_KEY = "index.sentinel";

export interface CommittedTip extends IndexTip {
  readonly buildId: string;
  readonly sequence: number;
  /** If the tables are sharded, the build was spread over this many shards. */
  readonly shards?: number;
}

/**
 * Reads the newest commit. Its audit, sentinel, format and shard count have no column in the commit row, so each is in
 * `bitcensus_meta`, with the build or sequence that it belongs to.
 */
export async function readCommit(client: ClickHouse): Promise<CommittedTip | undefined> {
  // One subquery reads all four, since each subquery costs more than the rest of the statement.
  const names = [AUDIT_KEY, SENTINEL_KEY, FORMAT_KEY, SHARDS_KEY].map(literal);
  const newest = names.map((name) => `argMaxIf(value, sequence, name = ${name})`);
  const [row] = await client.query(
    `SELECT *, (SELECT [${newest}] FROM ${backingNameOf(META)} WHERE name IN (${names})) AS meta
     FROM ${COMMITS} ORDER BY sequence DESC LIMIT 1`,
  );
  if (row === undefined) return undefined;
  const entries = (row.meta as unknown as string[]).map((json) => JSON.parse(json || "{}"));
  const [auditEntry, sentinelEntry, formatByBuild, shardsByBuild] = entries;
  const buildId = row.build as string;
  const sequence = Number(row.sequence);
  return {
    sequence,
    buildId,
    height: row.indexed_height as number,
    hash: row.indexed_hash as string,
    recent: JSON.parse(row.recent_hashes as string),
    heightsExact: row.heights_exact as boolean,
    updatedAt: row.updated_at as string,
    audit: auditEntry.buildId === buildId ? auditEntry.audit : null,
    sentinel: sentinelEntry.sequence === sequence ? sentinelEntry.sentinel : undefined,
    // Store format 1 did not record its number.
    format: formatByBuild[buildId] ?? 1,
    shards: shardsByBuild[buildId],
  };
}

/** Reads only the newest commit's sequence, which is far cheaper than `readCommit`. */
export async function lastSequence(client: ClickHouse): Promise<number | undefined> {
  const [row] = await client.query(`SELECT sequence FROM ${COMMITS} ORDER BY sequence DESC LIMIT 1`);
  return row && Number(row.sequence);
}

export async function writeCommit(client: ClickHouse, tip: CommittedTip): Promise<void> {
  await writeMeta(
    new ClickHouseWriter(client),
    SENTINEL_KEY,
    JSON.stringify({ sequence: tip.sequence, sentinel: tip.sentinel }),
  );
  await client.insert(COMMITS, [{
    id: 1,
    sequence: tip.sequence,
    build: tip.buildId,
    indexed_height: tip.height,
    indexed_hash: tip.hash,
    recent_hashes: JSON.stringify(tip.recent),
    heights_exact: tip.heightsExact,
    updated_at: tip.updatedAt,
  }]);
}
