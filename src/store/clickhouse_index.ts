import indexSql from "../../schema/clickhouse/index.sql" with { type: "text" };
import { BitcensusError } from "../base/errors.ts";
import { printable } from "../base/text.ts";
import { type ClickHouse, literal } from "./clickhouse.ts";
import { openBuild, writeCommit } from "./clickhouse_build.ts";
import { clickHouseIndexReader, type CommittedTip, listed, readCommit } from "./clickhouse_reader.ts";
import { beat, claimNetwork, prepareTables, readMeta, writeMeta } from "./clickhouse_tables.ts";
import { IndexMovedError, type IndexStep, type IndexStore, type IndexWriter, JOURNAL_BLOCKS } from "./index_store.ts";
import type { SqlRow } from "./sql.ts";

/** Old batches are looked for once in this many. */
const PRUNE_EVERY = 100;

function prefixed(prefix: string, row: object | undefined): object {
  const columns = Object.entries(row ?? {}).filter(([name]) => name !== "address");
  return Object.fromEntries(
    [["deleted", row === undefined], ...columns].map(([name, value]) => [prefix + name, value]),
  );
}

/** Writes a recorded batch's rows, then the commit that shows them. Doing so again changes nothing. */
async function completeBatch(database: ClickHouse, tip: CommittedTip, step: IndexStep): Promise<void> {
  const sequence = tip.sequence + 1;
  const after = new Map(step.rows.map((row) => [row.address, { ...row, updated_at: step.time }]));
  const addresses = [...after.keys(), ...step.removed];
  const found = await database.query<SqlRow>(`SELECT * FROM address_stats WHERE ${listed(addresses)}`);
  const before = new Map(found.map((row) => [row.address, row]));
  await database.insert(
    "address_stats_rows",
    addresses.map((address) => ({
      ...{ build: tip.buildId, address, sequence },
      ...prefixed("is_", after.get(address)),
      ...prefixed("was_", before.get(address)),
    })),
  );
  const heightsExact = tip.heightsExact && step.heightsExact;
  await writeCommit(database, { ...tip, ...step.to, sequence, heightsExact, updatedAt: step.time });
}

async function commit(database: ClickHouse, { journal, ...step }: IndexStep): Promise<void> {
  const tip = await readCommit(database);
  if (tip?.hash !== step.from) throw new IndexMovedError();
  const sequence = tip.sequence + 1;
  const text = JSON.stringify(step, (_key, value) => typeof value === "bigint" ? String(value) : value);
  const batch = {
    build: tip.buildId,
    block_hash: step.to.hash,
    height: step.to.height,
    before_images: journal ?? null,
  };
  await database.insert("address_index_batches", [{ sequence, ...batch, step: text }], {
    insert_deduplicate: 1,
    insert_deduplication_token: `batch ${sequence}`,
  });
  // An interrupted or a rival writer may have recorded another batch first. Then that one is finished.
  const [first] = await database.query<{ step: string }>(
    `SELECT step FROM address_index_batches WHERE sequence = ${sequence} ORDER BY step LIMIT 1`,
  );
  if (first === undefined) throw new IndexMovedError();
  const recorded: IndexStep = JSON.parse(first.step);
  await completeBatch(database, tip, recorded);
  if (recorded.to.hash !== step.to.hash) throw new IndexMovedError();
  if (sequence % PRUNE_EVERY !== 0) return;
  const kept = `max(height) > ${step.to.height - JOURNAL_BLOCKS} OR max(sequence) >= ${sequence}`;
  await database.dropPartitions("address_index_batches", `NOT (${kept})`);
}

/** Throws unless this writer owns the index. The first to write does. */
async function checkOwner(database: ClickHouse, { name, takeOver }: IndexWriter): Promise<void> {
  const owner = await readMeta(database, "index.owner");
  if (owner === name) return;
  if (owner === undefined || takeOver) return await writeMeta(database, "index.owner", name);
  throw new BitcensusError(
    `The index in ${database.description} is written by ${printable(owner)}. Stop that one, then pass --take-over`,
  );
}

export async function openClickHouseIndex(
  database: ClickHouse,
  networkId: string,
  writer: IndexWriter | undefined,
): Promise<IndexStore> {
  await prepareTables(database, indexSql, networkId);
  if (writer !== undefined) await checkOwner(database, writer);
  const mayWrite = async (): Promise<void> => {
    if (writer !== undefined) await checkOwner(database, { ...writer, takeOver: false });
  };
  return {
    ...clickHouseIndexReader(database, networkId, true),
    localFolder: undefined,
    checkCanRebuild: mayWrite,

    async journal(blockHash) {
      const [row] = await database.query<{ before_images: string }>(
        `SELECT before_images FROM address_index_batches WHERE before_images IS NOT NULL AND sequence IN (
           SELECT sequence FROM address_index_batches WHERE block_hash = ${literal(blockHash)}
           AND build = (SELECT argMax(build, sequence) FROM address_index_commits)
         ) ORDER BY sequence DESC LIMIT 1`,
      );
      return row?.before_images;
    },

    async commit(step) {
      await mayWrite();
      await commit(database, step);
    },

    async recordAudit(buildId, audit) {
      if ((await readCommit(database))?.buildId !== buildId) return;
      await writeMeta(database, "index.audit", JSON.stringify({ buildId, audit }));
    },

    beat: (time, detail) => beat(database, { job: "address-index", last_success: time, detail }),

    async openBuild(buildId) {
      await mayWrite();
      await claimNetwork(database, networkId);
      return await openBuild(database, buildId);
    },
  };
}
