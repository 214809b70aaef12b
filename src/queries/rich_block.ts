/** Which block the published rich list is of. */
import type { View } from "../store/view.ts";
import { CHAIN_STATS } from "../tables/rich.ts";

export const RICH_BLOCK_KEY = "rich-list.block";

export interface PublishedList {
  readonly height: number;
  /** Undefined if another program published it. */
  readonly hash: string | undefined;
}

/** `marker` is the entry in `bitcensus_meta`. The predecessor publishes without it, and leaves ours behind. */
export async function publishedList(view: View, marker: string | undefined): Promise<PublishedList | undefined> {
  const [stats] = await view.select(CHAIN_STATS);
  if (stats === undefined) return undefined;
  const [height, recorded] = [stats.snapshot_height, JSON.parse(marker ?? "{}")];
  const committed = (await view.hiddenColumns(CHAIN_STATS))?.block_hash as string | undefined;
  return { height, hash: committed ?? (recorded.height === height ? recorded.hash : undefined) };
}
