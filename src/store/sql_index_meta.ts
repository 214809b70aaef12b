import { BitcensusError } from "../base/errors.ts";
import { readMeta, writeMeta } from "./common_tables.ts";
import { BuildReplacedError, type IndexPosition, type IndexTip, type Provenance } from "./index_store.ts";
import type { SqlSession } from "./sql.ts";

const INHERITED: Provenance = { buildId: null, heightsExact: false, audit: null };

interface MetaRow {
  readonly indexed_height: number | bigint;
  readonly indexed_hash: string | null;
  readonly recent_hashes: string;
  readonly updated_at: string;
  readonly marker: string | null;
}

/** `marked` is false for a store that has no `bitcensus_meta`: the predecessor's, seen by a reader. */
export async function readTip(session: SqlSession, marked = true): Promise<IndexTip | undefined> {
  // One statement with no parameter is one round trip, and every lookup pays for it.
  const marker = marked ? "(SELECT value FROM bitcensus_meta WHERE name = 'index.provenance')" : "NULL";
  const [row] = await session.query<MetaRow>(`SELECT *, ${marker} AS marker FROM address_index_meta WHERE id = 1`);
  if (row === undefined) return undefined;
  if (row.indexed_hash === null) {
    throw new BitcensusError("The index does not say which block it is at. Delete its meta row and run index --full");
  }
  // The marker names the block that bitcensus last wrote, which shows when another program has moved the index.
  const { hash, ...provenance } = JSON.parse(row.marker ?? "{}");
  return {
    height: Number(row.indexed_height),
    hash: row.indexed_hash,
    recent: JSON.parse(row.recent_hashes),
    updatedAt: row.updated_at,
    ...hash === row.indexed_hash ? provenance as Provenance : INHERITED,
  };
}

export function writeProvenance(session: SqlSession, tip: Provenance & { readonly hash: string }): Promise<void> {
  const { hash, buildId, heightsExact, audit } = tip;
  return writeMeta(session, "index.provenance", JSON.stringify({ hash, buildId, heightsExact, audit }));
}

export async function writeTip(session: SqlSession, tip: IndexTip): Promise<void> {
  await session.query(
    `INSERT INTO address_index_meta (id, indexed_height, indexed_hash, recent_hashes, updated_at)
     VALUES (1, $1, $2, $3, $4) ON CONFLICT (id) DO UPDATE
     SET indexed_height = $1, indexed_hash = $2, recent_hashes = $3, updated_at = $4`,
    [tip.height, tip.hash, JSON.stringify(tip.recent), tip.updatedAt],
  );
  await writeProvenance(session, tip);
}

/** Holds every other writer off until the transaction ends. */
export async function lockTip(session: SqlSession): Promise<void> {
  await session.query("UPDATE address_index_meta SET id = id");
}

export function freshTip(position: IndexPosition, buildId: string, updatedAt: string): IndexTip {
  return { ...position, updatedAt, buildId, heightsExact: true, audit: null };
}

/** How far a build's load has got. It commits with the rows that it counts. */
export interface LoadMarker {
  readonly buildId: string;
  readonly nextBucket: number;
  readonly rowCount: number;
}

export async function readLoadMarker(session: SqlSession): Promise<LoadMarker | undefined> {
  return JSON.parse(await readMeta(session, "index.load") ?? "null") ?? undefined;
}

export function writeLoadMarker(session: SqlSession, marker: LoadMarker | null): Promise<void> {
  return writeMeta(session, "index.load", JSON.stringify(marker));
}

export async function expectLoadMarker(session: SqlSession, { buildId, nextBucket }: LoadMarker): Promise<void> {
  const found = await readLoadMarker(session);
  if (found?.buildId !== buildId || found.nextBucket !== nextBucket) throw new BuildReplacedError();
}
