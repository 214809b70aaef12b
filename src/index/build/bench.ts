import { availableParallelism } from "node:os";
import { BitcensusError } from "../../base/errors.ts";
import { seconds } from "../../base/text.ts";
import { Buckets } from "../../tally/buckets.ts";
import { ADDRESSES_PER_TRANSACTION, type BuildEstimate, estimateBuild } from "./estimate.ts";
import { foldInOrder } from "./fold.ts";
import { blockSourceName, type BuildSettings, type ChainAccess, nowIso } from "../job.ts";
import { FoldTotals } from "./fold_totals.ts";
import { planBuckets, WorkerPool } from "./pool.ts";
import { countTransactions } from "./preflight.ts";
import { Scan, withScanThreads } from "./scan.ts";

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
  /** This rate is that of a single thread. */
  readonly addresses_folded_per_s: number;
  readonly estimate: BuildEstimate;
}

/** Folds twice and times the second pass, when the JIT has warmed up as it would in a build. */
async function foldMsPerAddress(access: ChainAccess, pool: WorkerPool, buckets: Buckets): Promise<number> {
  const { clock, signal } = access;
  const files = buckets.files();
  const pass = async (): Promise<number> => {
    const startedMs = clock.monotonicMs();
    let addresses = 0;
    const totals = new FoldTotals();
    const encoding = { format: "sqlite cells", buildId: "", time: nowIso(access) } as const;
    const folded = foldInOrder(pool.threads.slice(0, 1), files, { encoding, sample: true, totals, signal });
    for await (const { tables: [addressRows] } of folded) addresses += addressRows!.count;
    return (clock.monotonicMs() - startedMs) / Math.max(1, addresses);
  };
  await pass();
  return await pass();
}

/** Times the scan and the fold of the latest blocks, and throws the rows away. */
export async function benchScan(
  access: ChainAccess,
  given: BuildSettings,
  blockCount: number,
): Promise<BenchSummary> {
  const { node, clock, network } = access;
  const settings = withScanThreads(given, access);
  const targetHeight = await node.height();
  const blocks = Math.min(blockCount, targetHeight + 1);
  if (blocks < 1) throw new BitcensusError("The node has no blocks to time");
  const total = await countTransactions(node, targetHeight);
  const buckets = new Buckets(`${settings.bucketFolder}-bench-${Deno.pid}`);
  await using resources = new AsyncDisposableStack();
  resources.defer(() => buckets.remove());
  buckets.restore([]);
  const after = { height: targetHeight - blocks, hash: undefined, transactions: 0 };
  const expectedTransactions = total - (after.height < 0 ? 0 : await countTransactions(node, after.height));
  // The sample gets only the buckets that it needs, since making the whole chain's thousands of files would take longer
  // than the scan.
  const bucketStarts = planBuckets(access, settings, expectedTransactions * ADDRESSES_PER_TRANSACTION);
  const pool = resources.use(
    new WorkerPool(access, settings, { threads: settings.workers, buckets, bucketStarts }),
  );
  await pool.ready;

  const startedMs = clock.monotonicMs();
  const scan = new Scan(access, settings, pool, { after, targetHeight, expectedTransactions });
  await scan.run(async () => {
    await buckets.sync();
  });
  const elapsedMs = clock.monotonicMs() - startedMs;
  const rates = {
    scanMsPerTransaction: elapsedMs / scan.transactions,
    foldMsPerAddress: await foldMsPerAddress(access, pool, buckets),
    foldThreads: Math.min(settings.foldThreads, availableParallelism()),
  };
  const perSecond = (count: number): number => Math.round(count / elapsedMs * 10_000) / 10;
  return {
    mode: "bench",
    network: network.id,
    source: blockSourceName(access),
    workers: settings.workers,
    blocks,
    transactions: scan.transactions,
    duration_s: seconds(elapsedMs),
    blocks_per_s: perSecond(blocks),
    transactions_per_s: perSecond(scan.transactions),
    megabytes_per_s: perSecond(scan.bytes / 1e6),
    addresses_folded_per_s: Math.round(1000 / rates.foldMsPerAddress),
    estimate: estimateBuild(total, rates),
  };
}
