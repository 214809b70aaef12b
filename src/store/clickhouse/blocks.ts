/** A run of blocks is recorded whole as a batch, then its rows are written, and then a commit row makes them visible. */
import { hash as digestOf } from "node:crypto";
import { BitcensusError } from "../../base/errors.ts";
import { allOnceSettled } from "../../base/settled.ts";
import { printable } from "../../base/text.ts";
import {
  type BlockCommit,
  type BlockEngine,
  type BlockWriter,
  IndexMovedError,
  type IndexTip,
  isSameTip,
  tipAfter,
  UNDO_BLOCKS,
} from "../block_engine.ts";
import type { Table } from "../declaration.ts";
import { changesToImages, imagesOf, type TableImage } from "../row_images.ts";
import type { View } from "../view.ts";
import { claimNetwork, readMeta, requiredTables, writeMeta } from "../own_tables.ts";
import { takeBackChanges, writeChanges, writeDerived } from "./block_rows.ts";
import { type ClickHouse, literal } from "./client.ts";
import { AUDIT_KEY, type CommittedTip, lastSequence, readCommit, writeCommit } from "./commits.ts";
import { backingNameOf, BATCHES, COMMITS } from "./ddl.ts";
import { openLoad } from "./load.ts";
import { checkShardCount } from "./shards.ts";
import { ClickHouseWriter } from "./writer.ts";

/** Old batches are looked for once in this many blocks. */
const PRUNE_BLOCKS = 100;
const OWNER_KEY = "index.owner";

/** ClickHouse has no snapshots. Rows are as of `tip` if nothing has been committed by the time that the last have arrived. */
async function readAsOf<T>(client: ClickHouse, tip: CommittedTip, work: (view: View) => Promise<T>): Promise<T> {
  const view = new ClickHouseWriter(client);
  let isChecked = true;
  const checkUnmoved = async (): Promise<void> => {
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
        const check = (): Promise<void> => checked ??= checkShards(table).then(checkUnmoved);
        for await (const page of view.pages(table, query)) {
          await check();
          yield page;
        }
        await check();
      },
    });
  } finally {
    // Rows of two commits may also be why the work failed.
    if (!isChecked) await checkUnmoved();
  }
}

export async function readCommitted<T>(
  client: ClickHouse,
  work: (view: View, tip: IndexTip) => Promise<T>,
): Promise<T | undefined> {
  const tip = await readCommit(client);
  return tip && await readAsOf(client, tip, (view) => work(view, tip));
}

/** What a batch records, so that any writer can finish it. */
interface Step extends Omit<BlockCommit, "changes" | "undo"> {
  readonly images: readonly TableImage[];
}

/** Writes a recorded batch's rows, then the commit that shows them. Doing so again changes nothing. */
async function completeBatch(client: ClickHouse, tip: CommittedTip, commit: BlockCommit): Promise<void> {
  const sequence = tip.sequence + 1;
  const writes = commit.changes.map((changes) => writeChanges(client, changes, { build: tip.buildId, sequence }));
  await allOnceSettled(writes);
  await writeCommit(client, { ...tipAfter(tip, commit), sequence });
}

/** Finishes the batch that an interrupted or a rival writer recorded first, and throws so that the caller reads again. */
async function settleBatch(client: ClickHouse, tables: readonly Table[], tip: CommittedTip): Promise<never> {
  const sequence = tip.sequence + 1;
  const [batch] = await client.query<{ step: string }>(
    `SELECT step FROM ${BATCHES} WHERE sequence = ${sequence} ORDER BY step LIMIT 1`,
  );
  if (batch === undefined) throw new IndexMovedError();
  const { images, ...commit }: Step = JSON.parse(batch.step);
  if (images !== undefined) {
    const changes = await readAsOf(client, tip, (view) => changesToImages(view, images, { tables, time: commit.time }));
    await completeBatch(client, tip, { ...commit, changes });
    throw new IndexMovedError();
  }
  // Its rows would show with the next commit, so they cannot just be left.
  const present = await client.engines();
  for (const table of tables.filter(({ name }) => present?.has(name))) {
    await takeBackChanges(client, table, { build: tip.buildId, sequence });
  }
  await writeCommit(client, { ...tip, sequence: sequence + 1 });
  throw new IndexMovedError("An earlier release was stopped in the middle of a block. That block starts again");
}

async function commitRun(client: ClickHouse, tables: readonly Table[], commit: BlockCommit): Promise<void> {
  const { changes, undo, ...rest } = commit;
  const tip = await readCommit(client);
  if (!isSameTip(tip, commit.from)) throw new IndexMovedError();
  const sequence = tip.sequence + 1;
  const { height, hash } = commit.to;
  const step = JSON.stringify({ ...rest, images: imagesOf(changes, "after") } satisfies Step);
  // JSON has no tab or line break, so it needs no escaping here.
  await client.uploadText(
    `INSERT INTO ${BATCHES} (sequence, build, block_hash, height, before_images, step) FORMAT TabSeparatedRaw`,
    `${[sequence, tip.buildId, hash, height, undo ?? "\\N", step].join("\t")}\n`,
    { insert_deduplicate: 1, insert_deduplication_token: `batch ${sequence}` },
  );
  const [first] = await client.query<{ digest: string }>(
    `SELECT lower(hex(SHA256(step))) AS digest FROM ${BATCHES} WHERE sequence = ${sequence} ORDER BY step LIMIT 1`,
  );
  if (first?.digest !== digestOf("sha256", step)) await settleBatch(client, tables, tip);
  await completeBatch(client, tip, commit);
  if (Math.floor(height / PRUNE_BLOCKS) <= Math.floor(tip.height / PRUNE_BLOCKS)) return;
  await client.dropPartitions(BATCHES, `max(height) <= ${height - UNDO_BLOCKS} AND max(sequence) < ${sequence}`);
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

    async undoOf(blockHash) {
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
      await commitRun(client, tables, commit);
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
