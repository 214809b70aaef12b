/** Finds the block of the published rich list. */
import type { View } from "../store/view.ts";
import { CHAIN_STATS } from "../tables/rich.ts";

export const RICH_BLOCK_KEY = "rich-list.block";

export interface PublishedList {
  readonly height: number;
  /** The hash is undefined if another program published the list. */
  readonly hash: string | undefined;
}

/** `marker` is our entry in `bitcensus_meta`. build-rich-list.py does not update it, so it may be of an older list. */
export async function publishedList(view: View, marker: string | undefined): Promise<PublishedList | undefined> {
  const [stats] = await view.select(CHAIN_STATS);
  if (stats === undefined) return undefined;
  const height = stats.snapshot_height;
  const recorded = JSON.parse(marker ?? "{}");
  const committed = (await view.hiddenColumns(CHAIN_STATS))?.block_hash as string | undefined;
  return { height, hash: committed ?? (recorded.height === height ? recorded.hash : undefined) };
}
