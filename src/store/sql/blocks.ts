import {
  type BlockEngine,
  type BlockReader,
  IndexMovedError,
  type IndexTip,
  isSameTip,
  tipAfterCommit,
  UNDO_BLOCKS,
} from "../block_engine.ts";
import { BLOCK_UNDO, claimNetwork } from "../own_tables.ts";
import { lockTip, readTip, writeDerived, writeProvenance, writeTip } from "./block_head.ts";
import { applyCommitChanges } from "./commit_writer.ts";
import type { SqlSession } from "./database.ts";
import { SqlWriter } from "./writer.ts";

/** Hides where one SQL engine keeps the `by block` tables, and how it replaces them. */
export interface BlockDatabase
  extends Pick<BlockEngine, "description" | "localFolder" | "checkCanRebuild" | "openLoad" | "prepareExtraTables"> {
  read<T>(work: (session: SqlSession, tip: IndexTip) => Promise<T>): Promise<T | undefined>;
  /** Runs `work` in a transaction. The tables must already be published. */
  write<T>(work: (session: SqlSession) => Promise<T>): Promise<T>;
}

export function sqlBlockReader(database: Pick<BlockDatabase, "description" | "read">): BlockReader {
  return {
    description: database.description,
    read: (work) => database.read((session, tip) => work(new SqlWriter(session), tip)),
  };
}

export function sqlBlockEngine(
  database: BlockDatabase,
  networkId: string | undefined,
): BlockEngine {
  const reader = sqlBlockReader(database);
  return {
    ...reader,
    localFolder: database.localFolder,
    checkCanRebuild: (optional) => database.checkCanRebuild(optional),
    openLoad: (buildId, threads, optional) => database.openLoad(buildId, threads, optional),
    prepareExtraTables: (more) => database.prepareExtraTables(more),

    replaceDerived: (blockHash, derived) =>
      database.write(async (session) => {
        await lockTip(session);
        if ((await readTip(session))?.hash !== blockHash) throw new IndexMovedError();
        await writeDerived(session, derived);
      }),

    readUndoData: (blockHash) =>
      reader.read(async (view) => {
        const [row] = await view.select(BLOCK_UNDO, { where: [["block_hash", "=", blockHash]] });
        return row?.before_images;
      }),

    commit: (commit) =>
      database.write(async (session) => {
        const { from, to, time } = commit;
        const writer = new SqlWriter(session);
        await lockTip(session);
        const tip = await readTip(session);
        if (!isSameTip(tip, from)) throw new IndexMovedError();
        await claimNetwork(writer, database.description, networkId);
        const { undo, sentinel } = await applyCommitChanges(session, commit);
        const firstStale = undo === undefined ? to.height + 1 : tip.height + 1;
        await writer.delete(BLOCK_UNDO, [() => `height >= ${firstStale} OR height <= ${to.height - UNDO_BLOCKS}`]);
        if (undo !== undefined) {
          await session.append(BLOCK_UNDO.name, [{ block_hash: to.hash, height: to.height, before_images: undo }]);
        }
        const next = tipAfterCommit(tip, { to, time, sentinel });
        await writeTip(session, next);
        return next;
      }),

    recordAudit: (buildId, update) =>
      database.write(async (session) => {
        await lockTip(session);
        const tip = await readTip(session);
        if (tip?.buildId === buildId) await writeProvenance(session, { ...tip, audit: update(tip.audit) });
      }),
  };
}
