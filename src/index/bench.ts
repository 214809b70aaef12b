import { BitcensusError } from "../base/errors.ts";
import { seconds } from "../base/text.ts";
import { bucketShiftFor } from "../tally/bucket_map.ts";
import { Buckets } from "../tally/buckets.ts";
import { type BuildSettings, type ChainAccess, sourceOf } from "./job.ts";
import { tableCapacityOf, WorkerPool } from "./pool.ts";
import { ADDRESSES_PER_TRANSACTION, countTransactions, DISK_BYTES_PER_TRANSACTION } from "./preflight.ts";
import { Scan } from "./scan.ts";

export interface BenchSummary {
  readonly mode: "bench";
  readonly network: string;
  readonly source: string;
  readonly workers: number;
  readonly blocks: number;
  readonly transactions: number;
  readonly duration_s: number;
  readonly blocks_per_s: number;
  readonly transactions_per_s: number;
  readonly megabytes_per_s: number;
  /** The whole chain at this rate. Folding and publishing come on top. */
  readonly estimate: { readonly transactions: number; readonly scan_s: number; readonly work_disk_bytes: number };
}

/** Times the scan of the latest blocks, into buckets that are thrown away. */
export async function benchScan(
  access: ChainAccess,
  settings: BuildSettings,
  blockCount: number,
): Promise<BenchSummary> {
  const { node, clock, network } = access;
  const targetHeight = await node.height();
  const blocks = Math.min(blockCount, targetHeight + 1);
  if (blocks < 1) throw new BitcensusError("The node has no blocks to time");
  const total = await countTransactions(node, targetHeight);
  const buckets = new Buckets(`${settings.bucketFolder}-bench-${Deno.pid}`);
  await using resources = new AsyncDisposableStack();
  resources.defer(() => buckets.remove());
  buckets.restore([]);
  const bucketShift = bucketShiftFor(total * ADDRESSES_PER_TRANSACTION, tableCapacityOf(settings));
  const pool = resources.use(new WorkerPool(access, settings, { buckets, bucketShift }));
  await pool.ready;

  const after = { height: targetHeight - blocks, hash: undefined, transactions: 0 };
  const expectedTransactions = total - (after.height < 0 ? 0 : await countTransactions(node, after.height));
  const startedMs = clock.monotonicMs();
  const scan = new Scan(access, settings, pool, { after, targetHeight, expectedTransactions });
  await scan.run(async () => void await buckets.sync());
  const elapsedMs = clock.monotonicMs() - startedMs;
  const perSecond = (count: number): number => Math.round(count / elapsedMs * 10_000) / 10;
  return {
    mode: "bench",
    network: network.id,
    source: sourceOf(access),
    workers: settings.workers,
    blocks,
    transactions: scan.transactions,
    duration_s: seconds(elapsedMs),
    blocks_per_s: perSecond(blocks),
    transactions_per_s: perSecond(scan.transactions),
    megabytes_per_s: perSecond(scan.bytes / 1e6),
    estimate: {
      transactions: total,
      scan_s: seconds(elapsedMs * total / scan.transactions),
      work_disk_bytes: total * DISK_BYTES_PER_TRANSACTION,
    },
  };
}
