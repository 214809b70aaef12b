/** Reads and writes the tip: the newest block that the `by block` tables hold. */
import { BitcensusError } from "../../base/errors.ts";
import type { DerivedRows, IndexTip, Provenance } from "../block_engine.ts";
import type { RowOf } from "../declaration.ts";
import { INDEX_TIP, META, writeMeta } from "../own_tables.ts";
import type { SqlSession } from "./database.ts";
import { SqlWriter } from "./writer.ts";

const PROVENANCE_KEY = "index.provenance";

/** A reader may lack the right to read `bitcensus_meta`, and a store made by the predecessor project has none. */
export type MetaAccess = "readable" | "absent" | "forbidden";

export type TipRow = RowOf<typeof INDEX_TIP> & { readonly marker: string | null };

/** Every read starts with the tip, so this is one statement with no parameter, which takes one round trip. */
export function tipSql(session: SqlSession, meta: MetaAccess = "readable"): string {
  const marker = meta === "readable"
    ? `(SELECT value FROM ${session.table(META.name)} WHERE name = '${PROVENANCE_KEY}')`
    : "NULL";
  return `SELECT *, ${marker} AS marker FROM ${session.table(INDEX_TIP.name)} WHERE id = 1`;
}

export async function readTip(session: SqlSession, meta: MetaAccess = "readable"): Promise<IndexTip | undefined> {
  const [row] = await session.query<TipRow>(tipSql(session, meta));
  return row && tipOfRow(row, meta);
}

export function tipOfRow(row: TipRow, meta: MetaAccess = "readable"): IndexTip {
  if (row.indexed_hash === null) {
    throw new BitcensusError("The index does not say which block it is at. Delete its meta row and run index --full");
  }
  // The provenance names the block that bitcensus last wrote. Any other block means that another program has written.
  const { hash, ...provenance } = JSON.parse(row.marker ?? "{}") as Omit<Provenance, "format"> & { hash?: string };
  // If another program has written since, only a failed audit still counts, because new blocks repair no rows.
  const unknownProvenance = {
    buildId: null,
    heightsExact: false,
    audit: provenance.audit?.passed === false ? provenance.audit : null,
  };
  return {
    height: Number(row.indexed_height),
    hash: row.indexed_hash,
    recent: JSON.parse(row.recent_hashes),
    updatedAt: row.updated_at,
    // Store format 1 did not record its number.
    format: 1,
    ...hash === row.indexed_hash ? provenance : unknownProvenance,
    ...meta === "forbidden" && { hidden: true },
  };
}

export function writeProvenance(session: SqlSession, tip: IndexTip): Promise<void> {
  const { hash, buildId, heightsExact, audit, format, sentinel } = tip;
  return writeMeta(
    new SqlWriter(session),
    PROVENANCE_KEY,
    JSON.stringify({ hash, buildId, heightsExact, audit, format, sentinel }),
  );
}

export async function writeTip(session: SqlSession, tip: IndexTip): Promise<void> {
  const row: RowOf<typeof INDEX_TIP> = {
    id: 1,
    indexed_height: tip.height,
    indexed_hash: tip.hash,
    recent_hashes: JSON.stringify(tip.recent),
    updated_at: tip.updatedAt,
  };
  await new SqlWriter(session).upsert(INDEX_TIP, [row]);
  await writeProvenance(session, tip);
}

export async function writeDerived(session: SqlSession, derived: DerivedRows): Promise<void> {
  const writer = new SqlWriter(session);
  for (const table of derived.tables) await writer.delete(table, []);
  for (const [table, rows] of derived.pages()) await session.append(table.name, rows);
}

/** Makes every other writer wait until the transaction ends. */
export async function lockTip(session: SqlSession): Promise<void> {
  await session.query(`UPDATE ${session.table(INDEX_TIP.name)} SET id = id`);
}
