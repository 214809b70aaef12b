/** A run's undo data: where the index stood before it, and the earlier rows of every table that it changed. */
import type { BlockId } from "../../node/chain_node.ts";
import type { BlockCommit, IndexPosition, IndexTip } from "../../store/block_engine.ts";
import { changesToImages, imagesOf, type TableImage } from "../../store/row_images.ts";
import type { TableChanges } from "../../store/view.ts";
import { HISTORY_TABLES, INDEX_TABLES } from "../../tables/chain_figures.ts";
import { readAt } from "../index_store.ts";
import { nowText } from "../job.ts";
import type { Followed } from "./run.ts";
import type { StoredState } from "./stored_figures.ts";

export interface Undo extends Pick<IndexTip, "sentinel"> {
  readonly to: IndexPosition;
  readonly images: readonly TableImage[];
}

export function undoTextOf({ height, hash, recent, sentinel }: IndexTip, changes: readonly TableChanges[]): string {
  return JSON.stringify({ to: { height, hash, recent }, sentinel, images: imagesOf(changes, "before") } satisfies Undo);
}

/** Undefined if no run that ended at this block has left any. The block is the indexed one, or one before it. */
export async function readUndo(
  { job }: Followed,
  state: StoredState | undefined,
  block: BlockId,
): Promise<Undo | undefined> {
  if (block.height <= (state?.notes.undoSince ?? Infinity)) return undefined;
  const text = await job.store.undoOf(block.hash);
  return text === undefined ? undefined : JSON.parse(text);
}

/** The commit that takes the whole of the last run back. */
export async function restoring({ job, tip }: Followed, { to, sentinel, images }: Undo): Promise<BlockCommit> {
  const time = nowText(job);
  const tables = [...INDEX_TABLES, ...HISTORY_TABLES];
  const changes = await readAt(job.store, tip, (view) => changesToImages(view.tables, images, { tables, time }));
  return { from: tip, to, changes, sentinel, time };
}
