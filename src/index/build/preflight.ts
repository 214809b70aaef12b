import { sum } from "../../base/counts.ts";
import { BitcensusError } from "../../base/errors.ts";
import { diskOf, freeBytes } from "../../base/files.ts";
import type { Reporter } from "../../base/reporter.ts";
import { gigabytes } from "../../base/text.ts";
import { withBlock } from "../../node/block_source.ts";
import type { ChainNode } from "../../node/chain_node.ts";
import type { BuildSettings, ChainAccess } from "../job.ts";
import { bucketBytesFor, storeBytesFor } from "./estimate.ts";

const SAMPLED_BLOCKS = 32;
export const DISK_MARGIN = 1.25;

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

export interface DiskNeed {
  readonly folder: string;
  readonly neededBytes: number;
  readonly minFreeBytes: number;
}

/** Estimates the room that a build still needs on each local disk. `storeFolder` is that of an SQLite store. */
export function diskNeeds(
  { bucketFolder, minFreeBytes, history }: Pick<BuildSettings, "bucketFolder" | "minFreeBytes" | "history">,
  storeFolder: string | undefined,
  transactions: { readonly expected: number; readonly scanned: number },
): DiskNeed[] {
  const bucketBytes = bucketBytesFor(transactions.expected, history);
  const writtenBytes = bucketBytesFor(transactions.scanned, history);
  const tableBytes = storeBytesFor(transactions.expected, "sqlite", history);
  // On the buckets' disk the table grows as they shrink; on another it needs all of its room.
  const isSameDisk = storeFolder !== undefined && diskOf(storeFolder) === diskOf(bucketFolder);
  const peakBytes = Math.max(bucketBytes, isSameDisk ? tableBytes : 0);
  return [
    { folder: bucketFolder, neededBytes: Math.max(0, peakBytes - writtenBytes), minFreeBytes },
    ...storeFolder === undefined || isSameDisk ? [] : [{ folder: storeFolder, neededBytes: tableBytes, minFreeBytes }],
  ];
}

/** Tells whether the disk has the room, and a margin for the estimate's error. */
export function fitsDisk({ folder, neededBytes, minFreeBytes }: DiskNeed): boolean {
  return freeBytes(folder) - minFreeBytes >= neededBytes * DISK_MARGIN;
}

/** `neededBytes` is an estimate, so only a disk with under half of it is refused. */
export function checkDisk(need: DiskNeed, reporter: Reporter): void {
  const { folder, neededBytes, minFreeBytes } = need;
  const free = freeBytes(folder);
  const facts = `${folder} has ${gigabytes(free)} free, and the build needs about ${gigabytes(neededBytes)} there, ` +
    `beside the ${gigabytes(minFreeBytes)} of --min-free`;
  if (free - minFreeBytes < neededBytes / 2) throw new BitcensusError(`${facts}. Make room, or name another disk`);
  if (!fitsDisk(need)) reporter.note(`The disk may run short: ${facts}`);
}

export function lowDiskError(folder: string, minFreeBytes: number): BitcensusError {
  return new BitcensusError(
    `Stopped at a checkpoint: ${folder} has ${gigabytes(freeBytes(folder))} free, near the ` +
      `${gigabytes(minFreeBytes)} of --min-free. Make room, then run the same command`,
  );
}
