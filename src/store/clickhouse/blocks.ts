/**
 * Commits blocks in three steps: a batch records the whole change, the rows are written, and a commit row shows them.
 */
import { Buffer } from "node:buffer";
import { hash as digestOf } from "node:crypto";
import { BitcensusError } from "../../base/errors.ts";
import { printable } from "../../base/text.ts";
import {
  type BlockCommit,
  type BlockEngine,
  type CommitOutcome,
  type CommitWriter,
  IndexMovedError,
  type IndexTip,
  type IndexWriterIdentity,
  isSameTip,
  tipAfterCommit,
  UNDO_BLOCKS,
} from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import { ImageLog, type TableImage, writeImages } from "../row_images.ts";
import type { TableChanges, View } from "../view.ts";
import { alwaysLoadedTables, claimNetwork, readMeta, writeMeta } from "../own_tables.ts";
import { BatchRows, revertBatch, writeDerived } from "./block_rows.ts";
import { type ClickHouse, compressed, literal } from "./client.ts";
import { AUDIT_KEY, type CommittedTip, lastSequence, readCommit, writeCommit } from "./commits.ts";
import { backingNameOf, BATCHES, COMMITS } from "./ddl.ts";
import { openLoad } from "./load.ts";
import { checkShardCount } from "./shards.ts";
import { ClickHouseWriter } from "./writer.ts";

/** Old batches are pruned once per this many blocks. */
const PRUNE_BLOCKS = 100;
const OWNER_KEY = "index.owner";

/**
 * ClickHouse has no snapshots. So this checks after the last read that no commit has followed `tip`, and throws if one
 * has.
 */
async function readAsOf<T>(client: ClickHouse, tip: CommittedTip, work: (view: View) => Promise<T>): Promise<T> {
  const view = new ClickHouseWriter(client);
  let isChecked = true;
  const checkTipUnchanged = async (): Promise<void> => {
    isChecked = true;
    if (await lastSequence(client) !== tip.sequence) throw new IndexMovedError();
  };
  const checkShards = async (table: Table): Promise<void> => {
    if (tip.shards !== undefined && table.publication === "by block" && !table.derived && !table.optional) {
      await checkShardCount(client, backingNameOf(table), tip.shards);
    }
  };
  try {
    return await work({
      exists: (table) => view.exists(table),
      hiddenColumns: (table) => view.hiddenColumns(table),
      async select(table, query) {
        const rows = await view.select(table, query);
        isChecked = false;
        await checkShards(table);
        return rows;
      },
      async *pages(table, query) {
        // A query picks its commit as it starts, so one check after its first rows covers them all.
        let checked: Promise<void> | undefined;
        const check = (): Promise<void> => checked ??= checkShards(table).then(checkTipUnchanged);
        for await (const page of view.pages(table, query)) {
          await check();
          yield page;
        }
        await check();
      },
    });
  } finally {
    // The check also runs after a failure, which a mix of rows from two commits may have caused.
    if (!isChecked) await checkTipUnchanged();
  }
}

export async function readCommitted<T>(
  client: ClickHouse,
  work: (view: View, tip: IndexTip) => Promise<T>,
): Promise<T | undefined> {
  const tip = await readCommit(client);
  return tip && await readAsOf(client, tip, (view) => work(view, tip));
}

/** A batch stores this record, so that any writer can finish it. */
interface BatchRecord extends CommitOutcome {
  readonly images: readonly TableImage[];
}

/** Runs `change` as of `tip`, and collects the rows that it writes as the next batch. */
async function gatherRows<T>(
  client: ClickHouse,
  tip: CommittedTip,
  change: (writer: CommitWriter) => Promise<T>,
): Promise<{ rows: BatchRows; result: T }> {
  const rows = new BatchRows({ build: tip.buildId, sequence: tip.sequence + 1 });
  const write = (changes: TableChanges): void => rows.add(changes);
  const result = await readAsOf(client, tip, (view) => change({ view, write }));
  return { rows, result };
}

/** Writes a recorded batch's rows, then the commit that shows them. Doing so again changes nothing. */
async function completeBatch(
  client: ClickHouse,
  tip: CommittedTip,
  { rows, outcome }: { rows: BatchRows; outcome: CommitOutcome },
): Promise<IndexTip> {
  const next = { ...tipAfterCommit(tip, outcome), sequence: tip.sequence + 1 };
  await rows.send(client);
  await writeCommit(client, next);
  return next;
}

/**
 * Finishes the batch that an interrupted or a rival writer recorded first, and throws so that the caller reads again.
 */
async function finishEarlierBatch(client: ClickHouse, tables: readonly Table[], tip: CommittedTip): Promise<never> {
  const sequence = tip.sequence + 1;
  const [batch] = await client.query<{ step: string }>(
    `SELECT step FROM ${BATCHES} WHERE sequence = ${sequence} ORDER BY step LIMIT 1`,
  );
  if (batch === undefined) throw new IndexMovedError();
  const { images, ...outcome }: BatchRecord = JSON.parse(batch.step);
  if (images !== undefined) {
    const { rows } = await gatherRows(
      client,
      tip,
      (writer) => writeImages(writer, images, { tables, time: outcome.time }),
    );
    await completeBatch(client, tip, { rows, outcome });
    throw new IndexMovedError();
  }
  // An earlier release recorded no images. Its batch's rows would show with the next commit, so they are reverted.
  const present = await client.engines();
  for (const table of tables.filter(({ name }) => present?.has(name))) {
    await revertBatch(client, table, { build: tip.buildId, sequence });
  }
  await writeCommit(client, { ...tip, sequence: sequence + 1 });
  throw new IndexMovedError("An earlier release was stopped in the middle of a block. That block starts again");
}

async function commitRun(client: ClickHouse, tables: readonly Table[], commit: BlockCommit): Promise<IndexTip> {
  const { from, to, time } = commit;
  const tip = await readCommit(client);
  if (!isSameTip(tip, from)) throw new IndexMovedError();
  const images = new ImageLog("after");
  const { rows, result: { undo, sentinel } } = await gatherRows(client, tip, ({ view, write }) =>
    commit.change({
      view,
      write(changes) {
        images.add(changes);
        write(changes);
      },
    }));
  const sequence = tip.sequence + 1;
  const outcome: CommitOutcome = { to, time, sentinel };
  const step = images.jsonWith(outcome);
  // JSON text has no tab or line break, so it needs no escaping in TabSeparatedRaw.
  const cells = [`${sequence}\t${tip.buildId}\t${to.hash}\t${to.height}\t`, undo ?? "\\N", "\t", step, "\n"];
  await client.upload(
    `INSERT INTO ${BATCHES} (sequence, build, block_hash, height, before_images, step) FORMAT TabSeparatedRaw`,
    Buffer.concat(await Promise.all(cells.map(compressed))),
    { insert_deduplicate: 1, insert_deduplication_token: `batch ${sequence}` },
  );
  const [first] = await client.query<{ digest: string }>(
    `SELECT lower(hex(SHA256(step))) AS digest FROM ${BATCHES} WHERE sequence = ${sequence} ORDER BY step LIMIT 1`,
  );
  if (first?.digest !== digestOf("sha256", step)) await finishEarlierBatch(client, tables, tip);
  const next = await completeBatch(client, tip, { rows, outcome });
  if (Math.floor(to.height / PRUNE_BLOCKS) > Math.floor(tip.height / PRUNE_BLOCKS)) {
    await client.dropPartitions(BATCHES, `max(height) <= ${to.height - UNDO_BLOCKS} AND max(sequence) < ${sequence}`);
  }
  return next;
}

/** Throws unless this writer owns the tables. The first writer becomes their owner. */
async function checkOwner(
  meta: ClickHouseWriter,
  description: string,
  { name, takeOver }: IndexWriterIdentity,
): Promise<void> {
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
  { writer, networkId }: { writer: IndexWriterIdentity | undefined; networkId: string | undefined },
): Promise<Omit<BlockEngine, "prepareExtraTables">> {
  const { description } = client;
  const meta = new ClickHouseWriter(client);
  if (writer !== undefined) await checkOwner(meta, description, writer);
  const checkStillOwner = async (): Promise<void> => {
    if (writer !== undefined) await checkOwner(meta, description, { ...writer, takeOver: false });
  };
  return {
    description,
    localFolder: undefined,
    read: (work) => readCommitted(client, work),
    checkCanRebuild: checkStillOwner,

    async readUndoData(blockHash) {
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
      return await commitRun(client, tables, commit);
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
      return await openLoad(client, [...alwaysLoadedTables(tables), ...optional], buildId, threads);
    },
  };
}
