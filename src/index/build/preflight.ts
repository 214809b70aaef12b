import { sum } from "../../base/counts.ts";
import { BitcensusError } from "../../base/errors.ts";
import { freeBytes } from "../../base/files.ts";
import type { Reporter } from "../../base/reporter.ts";
import { gigabytes } from "../../base/text.ts";
import { withBlock } from "../../node/block_source.ts";
import type { ChainNode } from "../../node/chain_node.ts";
import type { ChainAccess } from "../job.ts";

const SAMPLED_BLOCKS = 32;

/** Throws unless the node can serve every block from `firstHeight` on. */
export async function checkNodeHistory(access: ChainAccess, firstHeight: number): Promise<void> {
  const { node, network } = access;
  const info = await node.info();
  if (info?.pruned && (info.pruneheight ?? 0) > firstHeight) {
    throw new BitcensusError(
      `The node is pruned: it has no blocks below ${info.pruneheight}. The index needs one that keeps them all (prune=0)`,
    );
  }
  await node.checkSynced(network);
  if (await node.lacksOldBlocks()) {
    throw new BitcensusError(
      "The node started from a UTXO snapshot and is still fetching the history below it. Run this once it has finished",
    );
  }
  // If this login may not ask whether the node is pruned, fetching an early block shows it.
  const height = Math.max(1, firstHeight);
  const hash = info === undefined ? await node.hashAt(height) : undefined;
  if (hash !== undefined) await withBlock(access, { height, hash }, () => {});
}

/** Returns the count of transactions up to a height: the node's own, or else an estimate from a few blocks. */
export async function countTransactions(node: ChainNode, height: number): Promise<number> {
  const hash = await node.hashAt(height);
  const stats = height > 1 && hash ? await node.optional<{ txcount?: number }>("getchaintxstats", 0, hash) : undefined;
  if (stats?.txcount !== undefined) return stats.txcount;
  const count = Math.min(SAMPLED_BLOCKS, height + 1);
  const heights = Array.from({ length: count }, (_, index) => Math.floor((index + 0.5) * (height + 1) / count));
  const headers = await node.headers(await node.hashesAt(heights) ?? []);
  return Math.round(sum(headers.map(({ nTx }) => nTx)) * (height + 1) / count);
}

/** `neededBytes` is an estimate, so only a disk with under half of it is refused. */
export function checkDisk(
  folder: string,
  { neededBytes, minFreeBytes }: { neededBytes: number; minFreeBytes: number },
  reporter: Reporter,
): void {
  const free = freeBytes(folder);
  const facts = `${folder} has ${gigabytes(free)} free, and the build needs about ${gigabytes(neededBytes)} there, ` +
    `beside the ${gigabytes(minFreeBytes)} of --min-free`;
  if (free - minFreeBytes < neededBytes / 2) throw new BitcensusError(`${facts}. Make room, or name another disk`);
  if (free - minFreeBytes < neededBytes * 1.25) reporter.note(`The disk may run short: ${facts}`);
}

export function lowDiskError(folder: string, minFreeBytes: number): BitcensusError {
  return new BitcensusError(
    `Stopped at a checkpoint: ${folder} has ${gigabytes(freeBytes(folder))} free, near the ` +
      `${gigabytes(minFreeBytes)} of --min-free. Make room, then run the same command`,
  );
}
