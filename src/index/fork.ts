import type { BlockId, ChainNode, ChainTip } from "../node/chain_node.ts";
import { JOURNAL_BLOCKS } from "../store/index_store.ts";
import { type Trail, UnknownBlockError } from "./trail.ts";

/** The indexed blocks that are not on the node's chain, newest first. `behind`: the node has yet to reach them. */
export async function staleBlocks(node: ChainNode, trail: Trail, indexed: BlockId): Promise<BlockId[] | "behind"> {
  const nodeHeight = await node.height();
  const shorter = nodeHeight < indexed.height;
  const tips = (shorter ? await node.optional<ChainTip[]>("getchaintips") : undefined) ?? [];
  const rivals = tips.filter(({ height, status }) => status !== "active" && height >= indexed.height);
  // A node that is syncing again can be most of the chain behind, which is too far to walk.
  const mayBeStale = rivals.some(({ height, branchlen, status }) =>
    status === "invalid" || height - branchlen < nodeHeight
  );
  if (nodeHeight < indexed.height - JOURNAL_BLOCKS && !mayBeStale) return "behind";

  const stale: BlockId[] = [];
  let block: BlockId = { height: indexed.height, hash: indexed.hash };
  while (block.height > nodeHeight || !await node.isActive(block)) {
    stale.push(block);
    try {
      block = await trail.parentOf(block);
    } catch (error) {
      if (error instanceof UnknownBlockError && block.height > nodeHeight) return "behind";
      throw error;
    }
  }
  if (block.height < nodeHeight || stale.length === 0) return stale;
  // The node's tip is an ancestor of ours: it is only behind, unless it has rejected our branch.
  for (const tip of rivals) {
    if (tip.status !== "invalid" || tip.height - tip.branchlen !== nodeHeight) continue;
    if ((await trail.ancestorAt(tip, nodeHeight + 1)).hash === stale.at(-1)!.hash) return stale;
  }
  return "behind";
}
