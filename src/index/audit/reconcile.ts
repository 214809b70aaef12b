import { BitcensusError } from "../../base/errors.ts";
import { type Block, withBlock } from "../../node/block_source.ts";
import type { BlockId } from "../../node/chain_node.ts";
import { BlockAncestry } from "../../node/ancestry.ts";
import { type IndexPosition, UNDO_BLOCKS } from "../../store/block_engine.ts";
import type { ChainAccess } from "../job.ts";

/** A block to add to the coins at one tip, or with `reversed` to take out of them, on the way to another. */
export interface Step extends BlockId {
  readonly reversed: boolean;
}

/** Returns the blocks that lead from `reference` to the index's tip. They may lie on two branches. */
export async function stepsBetween({ node }: ChainAccess, reference: BlockId, tip: IndexPosition): Promise<Step[]> {
  const ancestry = new BlockAncestry(node, tip.recent);
  const steps: Step[] = [];
  let referenceSide = reference;
  let indexSide: BlockId = tip;
  while (referenceSide.hash !== indexSide.hash) {
    if (Math.max(reference.height, tip.height) - Math.min(referenceSide.height, indexSide.height) > UNDO_BLOCKS) {
      throw new BitcensusError(
        `The index is at block ${tip.height} and the coins are of block ${reference.height}: over ${UNDO_BLOCKS} ` +
          "blocks apart. Run index --incremental, or use a newer snapshot",
      );
    }
    const reversed = referenceSide.height > indexSide.height;
    const { height, hash } = reversed ? referenceSide : indexSide;
    steps.push({ height, hash, reversed });
    if (reversed) referenceSide = await ancestry.parentOf(referenceSide);
    else indexSide = await ancestry.parentOf(indexSide);
  }
  return steps;
}

/** Replays the node's blocks rather than the index's undo data, since an audit must not rely on what it audits. */
export async function replay(
  access: ChainAccess,
  steps: readonly Step[],
  apply: (block: Block, reversed: boolean) => void,
): Promise<void> {
  for (const [done, step] of steps.entries()) {
    access.reporter.progress({ phase: "reconcile", done, total: steps.length, unit: "blocks" });
    await withBlock(access, step, (block) => apply(block, step.reversed));
  }
}
