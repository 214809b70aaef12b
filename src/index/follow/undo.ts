/** A run's undo data: where the index stood before it, and the earlier rows of every table that it changed. */
import type { BlockId } from "../../node/chain_node.ts";
import type { BlockCommit, CommitEnd, CommitWriter, IndexPosition, IndexTip } from "../../store/block_engine.ts";
import { type ImageLog, type TableImage, writeImages } from "../../store/row_images.ts";
import { HISTORY_TABLES, INDEX_TABLES } from "../../tables/chain_figures.ts";
import { nowText } from "../job.ts";
import type { Followed } from "./run.ts";
import type { StoredState } from "./stored_figures.ts";

export interface Undo extends Pick<IndexTip, "sentinel"> {
  readonly to: IndexPosition;
  readonly images: readonly TableImage[];
}

/** `images` are the rows from before the run that went on from this tip. */
export function undoTextOf({ height, hash, recent, sentinel }: IndexTip, images: ImageLog): string {
  return images.jsonWith({ to: { height, hash, recent }, sentinel } satisfies Omit<Undo, "images">);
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
export function restoring({ job, tip }: Followed, { to, sentinel, images }: Undo): BlockCommit {
  const time = nowText(job);
  const tables = [...INDEX_TABLES, ...HISTORY_TABLES];
  const change = (writer: CommitWriter): Promise<CommitEnd> =>
    writeImages(writer, images, { tables, time }).then(() => ({ sentinel }));
  return { from: tip, to, time, change };
}
