/** A block is recorded whole as a batch, then its rows are written, and then a commit row makes them visible. */
import { BitcensusError } from "../../base/errors.ts";
import { printable } from "../../base/text.ts";
import {
  type BlockCommit,
  type BlockEngine,
  type BlockWriter,
  IndexMovedError,
  type IndexTip,
  JOURNAL_BLOCKS,
  type TableChanges,
  tableNamed,
  tipAfter,
} from "../block_engine.ts";
import { jsonWithBigInts, type Table } from "../declaration.ts";
import type { View } from "../view.ts";
import { claimNetwork, readMeta, requiredTables, writeMeta } from "../own_tables.ts";
import { writeChanges, writeDerived } from "./block_rows.ts";
import { type ClickHouse, literal } from "./client.ts";
import { AUDIT_KEY, type CommittedTip, lastSequence, readCommit, writeCommit } from "./commits.ts";
import { backingNameOf, BATCHES, COMMITS } from "./ddl.ts";
import { openLoad } from "./load.ts";
import { checkShardCount } from "./shards.ts";
import { ClickHouseWriter } from "./writer.ts";

/** Old batches are looked for once in this many. */
const PRUNE_EVERY = 100;
const OWNER_KEY = "index.owner";

/** ClickHouse has no snapshots. Rows are as of `tip` if nothing has been committed by the time that they arrive. */
function viewAt(client: ClickHouse, tip: CommittedTip): View {
  const view = new ClickHouseWriter(client);
  const checkUnmoved = async (table: Table): Promise<void> => {
    if (tip.shards !== undefined && table.publication === "by block" && !table.derived && !table.optional) {
      await checkShardCount(client, backingNameOf(table), tip.shards);
    }
    if (await lastSequence(client) !== tip.sequence) throw new IndexMovedError();
  };
  return {
    canRead: (table) => view.canRead(table),
    hiddenColumns: (table) => view.hiddenColumns(table),
    async select(table, query) {
      const rows = await view.select(table, query);
      await checkUnmoved(table);
      return rows;
    },
    async *pages(table, query) {
      // A query picks its commit as it starts, so one check after its first rows covers them all.
      let checked: Promise<void> | undefined;
      for await (const page of view.pages(table, query)) {
        await (checked ??= checkUnmoved(table));
        yield page;
      }
      await (checked ?? checkUnmoved(table));
    },
  };
}

export async function readCommitted<T>(
  client: ClickHouse,
  work: (view: View, tip: IndexTip) => Promise<T>,
): Promise<T | undefined> {
  const tip = await readCommit(client);
  return tip && await work(viewAt(client, tip), tip);
}

/** Writes a recorded batch's rows, then the commit that shows them. Doing so again changes nothing. */
async function completeBatch(
  client: ClickHouse,
  tables: readonly Table[],
  tip: CommittedTip,
  commit: BlockCommit,
): Promise<void> {
  const sequence = tip.sequence + 1;
  for (const changes of commit.changes) {
    await writeChanges(client, tableNamed(tables, changes.table), changes, {
      build: tip.buildId,
      sequence,
      time: commit.time,
    });
  }
  await writeCommit(client, { ...tipAfter(tip, commit), sequence });
}

/** Format 1 had one table, and kept its changes at the top of the batch. */
function parseBatch(json: string, firstTable: Table): BlockCommit {
  const batch: Partial<BlockCommit> & Omit<TableChanges, "table"> = JSON.parse(json);
  return { changes: [{ table: firstTable.name, rows: batch.rows, removed: batch.removed }], ...batch } as BlockCommit;
}

async function commitBlock(
  client: ClickHouse,
  tables: readonly Table[],
  { journal, ...commit }: BlockCommit,
): Promise<void> {
  const tip = await readCommit(client);
  if (tip?.hash !== commit.from) throw new IndexMovedError();
  const sequence = tip.sequence + 1;
  const batch = {
    sequence,
    build: tip.buildId,
    block_hash: commit.to.hash,
    height: commit.to.height,
    before_images: journal ?? null,
    step: jsonWithBigInts({
      ...commit,
      changes: commit.changes.map((changes) => ({ ...changes, before: undefined })),
    }),
  };
  const once = { insert_deduplicate: 1, insert_deduplication_token: `batch ${sequence}` };
  await client.insert(BATCHES, [batch], () => once);
  // An interrupted or a rival writer may have recorded another batch first. Then that is the one to finish.
  const [first] = await client.query<{ step: string }>(
    `SELECT step FROM ${BATCHES} WHERE sequence = ${sequence} ORDER BY step LIMIT 1`,
  );
  if (first === undefined) throw new IndexMovedError();
  const recorded = first.step === batch.step ? commit : parseBatch(first.step, tables[0]!);
  await completeBatch(client, tables, tip, recorded);
  if (recorded.to.hash !== commit.to.hash) throw new IndexMovedError();
  if (sequence % PRUNE_EVERY !== 0) return;
  await client.dropPartitions(
    BATCHES,
    `max(height) <= ${commit.to.height - JOURNAL_BLOCKS} AND max(sequence) < ${sequence}`,
  );
}

/** Throws unless this writer owns the tables. The first to write does. */
async function checkOwner(meta: ClickHouseWriter, description: string, { name, takeOver }: BlockWriter): Promise<void> {
  const owner = await readMeta(meta, OWNER_KEY);
  if (owner === name) return;
  if (owner === undefined || takeOver) return await writeMeta(meta, OWNER_KEY, name);
  throw new BitcensusError(
    `The index in ${description} is written by ${printable(owner)}. Stop that one, then pass --take-over`,
  );
}

export async function clickHouseBlocks(
  client: ClickHouse,
  tables: readonly Table[],
  { writer, networkId }: { writer: BlockWriter | undefined; networkId: string | undefined },
): Promise<Omit<BlockEngine, "prepareMore">> {
  const [{ description }, meta] = [client, new ClickHouseWriter(client)];
  if (writer !== undefined) await checkOwner(meta, description, writer);
  const checkStillOwner = async (): Promise<void> => {
    if (writer !== undefined) await checkOwner(meta, description, { ...writer, takeOver: false });
  };
  return {
    description,
    localFolder: undefined,
    read: (work) => readCommitted(client, work),
    checkCanRebuild: checkStillOwner,

    async journal(blockHash) {
      const [row] = await client.query<{ before_images: string }>(
        `SELECT before_images FROM ${BATCHES} WHERE before_images IS NOT NULL AND sequence IN (
           SELECT sequence FROM ${BATCHES} WHERE block_hash = ${literal(blockHash)}
           AND build = (SELECT argMax(build, sequence) FROM ${COMMITS})
         ) ORDER BY sequence DESC LIMIT 1`,
      );
      return row?.before_images;
    },

    async commit(commit) {
      await checkStillOwner();
      await commitBlock(client, tables, commit);
    },

    async replaceDerived(blockHash, derived) {
      await checkStillOwner();
      const tip = await readCommit(client);
      if (tip?.hash !== blockHash) throw new IndexMovedError();
      await writeDerived(client, derived, { build: tip.buildId, sequence: tip.sequence });
    },

    async recordAudit(buildId, update) {
      const tip = await readCommit(client);
      if (tip?.buildId === buildId) {
        await writeMeta(meta, AUDIT_KEY, JSON.stringify({ buildId, audit: update(tip.audit) }));
      }
    },

    async openLoad(buildId, threads, optional = []) {
      await checkStillOwner();
      await claimNetwork(meta, description, networkId);
      return await openLoad(client, [...requiredTables(tables), ...optional], buildId, threads);
    },
  };
}
