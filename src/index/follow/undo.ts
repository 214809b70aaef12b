/**
 * Writes and restores a run's undo data: the index's position before the run, and the earlier rows of every table that
 * it changed.
 */
import type { BlockId } from "../../node/chain_node.ts";
import type { BlockCommit, CommitEnd, CommitWriter, IndexPosition, IndexTip } from "../../store/block_engine.ts";
import { type ImageLog, type TableImage, writeImages } from "../../store/row_images.ts";
import { HISTORY_TABLES, INDEX_TABLES } from "../../tables/chain_figures.ts";
import { nowIso } from "../job.ts";
import type { FollowContext } from "./run.ts";
import type { StoredFiguresState } from "./stored_figures.ts";

export interface Undo extends Pick<IndexTip, "sentinel"> {
  readonly to: IndexPosition;
  readonly images: readonly TableImage[];
}

/** Serialises the undo data of a run that starts at this tip. `images` holds the rows from before the run. */
export function undoTextOf({ height, hash, recent, sentinel }: IndexTip, images: ImageLog): string {
  return images.jsonWith({ to: { height, hash, recent }, sentinel } satisfies Omit<Undo, "images">);
}

/**
 * Returns the undo data of the run that ended at `block`, if there is any. `block` is the indexed one, or an ancestor.
 */
export async function readUndo(
  { job }: FollowContext,
  state: StoredFiguresState | undefined,
  block: BlockId,
): Promise<Undo | undefined> {
  if (block.height <= (state?.notes.undoSince ?? Infinity)) return undefined;
  const text = await job.store.readUndoData(block.hash);
  return text === undefined ? undefined : JSON.parse(text);
}

/** Returns the commit that undoes the whole of the last run. */
export function undoCommit({ job, tip }: FollowContext, { to, sentinel, images }: Undo): BlockCommit {
  const time = nowIso(job);
  const tables = [...INDEX_TABLES, ...HISTORY_TABLES];
  const change = (writer: CommitWriter): Promise<CommitEnd> =>
    writeImages(writer, images, { tables, time }).then(() => ({ sentinel }));
  return { from: tip, to, time, change };
}
