import type { BlockId, ChainNode, ChainTip } from "./chain_node.ts";
import { BlockAncestry, UnknownBlockError } from "./ancestry.ts";

const WALK_BLOCKS_MAX = 288;

/**
 * Returns the blocks up to `ours` that are not on the node's chain, newest first, or `behind` if the node has simply
 * not reached them yet.
 */
export async function staleBlocks(
  node: ChainNode,
  ancestry: BlockAncestry,
  ours: BlockId,
): Promise<BlockId[] | "behind"> {
  const nodeHeight = await node.height();
  const nodeIsLower = nodeHeight < ours.height;
  const tips = (nodeIsLower ? await node.optional<ChainTip[]>("getchaintips") : undefined) ?? [];
  const rivalTips = tips.filter(({ height, status }) => status !== "active" && height >= ours.height);
  // A resyncing node can be most of the chain behind, which is too far to walk back block by block.
  const mayBeStale = rivalTips.some(({ height, branchlen, status }) =>
    status === "invalid" || height - branchlen < nodeHeight
  );
  if (nodeHeight < ours.height - WALK_BLOCKS_MAX && !mayBeStale) return "behind";

  const stale: BlockId[] = [];
  let block: BlockId = { height: ours.height, hash: ours.hash };
  while (block.height > nodeHeight || !await node.isActive(block)) {
    stale.push(block);
    try {
      block = await ancestry.parentOf(block);
    } catch (error) {
      if (error instanceof UnknownBlockError && block.height > nodeHeight) return "behind";
      throw error;
    }
  }
  if (block.height < nodeHeight || stale.length === 0) return stale;
  // The node's tip is an ancestor of ours: it is only behind, unless it has rejected our branch.
  for (const tip of rivalTips) {
    if (tip.status !== "invalid" || tip.height - tip.branchlen !== nodeHeight) continue;
    if ((await ancestry.ancestorAt(tip, nodeHeight + 1)).hash === stale.at(-1)!.hash) return stale;
  }
  return "behind";
}

/**
 * Maps each block's hash to whether it has left the node's chain. Blocks that the node has yet to reach are left out.
 */
export async function findStale(node: ChainNode, blocks: readonly BlockId[]): Promise<Map<string, boolean>> {
  const height = await node.height();
  const isStaleByHash = new Map<string, boolean>();
  const reached = blocks.filter((block) => block.height <= height);
  const hashes = await node.hashesAt(reached.map((block) => block.height));
  hashes?.forEach((hash, at) => isStaleByHash.set(reached[at]!.hash, hash !== reached[at]!.hash));
  for (const block of blocks.filter((each) => each.height > height)) {
    const stale = await staleBlocks(node, new BlockAncestry(node, []), block).catch((error) =>
      // The walk has reached a height at which the node has another block.
      error instanceof UnknownBlockError ? [block] : Promise.reject(error)
    );
    if (stale !== "behind") isStaleByHash.set(block.hash, stale.length > 0);
  }
  return isStaleByHash;
}
