import { SnapshotDecoder } from "../../bitcoin/snapshot.ts";
import { SnapshotFile } from "../../node/utxo/snapshot_file.ts";
import { baseBlockOf, checkSnapshotTotals, fetchExpectedUtxoSet } from "../../node/utxo/snapshot_checks.ts";
import type { Balance } from "../../queries/index/reader.ts";
import { BlockAggregator } from "../../tally/block_aggregator.ts";
import { CoinAggregator } from "../../tally/coin_aggregator.ts";
import { amountAt, RECEIVED, RecordLayout, SENT } from "../../tally/record.ts";
import { addressAt } from "../../tally/sorted_records.ts";
import { ScratchTally, type WorkSettings } from "../../tally/scratch_tally.ts";
import { pauseFollower } from "../audit_lock.ts";
import { auditDays } from "./by_days.ts";
import { Findings } from "./findings.ts";
import { type AuditResult, type NodeAuditJob, readIndex } from "./job.ts";
import { replay, stepsBetween } from "./reconcile.ts";
import { SnapshotFigures } from "./snapshot_figures.ts";

const RECEIVED_AND_SENT = new RecordLayout([{ fold: "sum", when: RECEIVED }, { fold: "sum", when: SENT }]);

async function* balancesIn(
  tally: ScratchTally,
  job: NodeAuditJob,
  figures: SnapshotFigures,
): AsyncGenerator<Balance[]> {
  for await (const table of tally.tables(job)) {
    for (const batch of tally.sorter.batches(table)) {
      const balances: Balance[] = [];
      for (let row = 0; row < batch.textEnds.length; row++) {
        const [received, sent] = Array.from(
          RECEIVED_AND_SENT.offsets,
          (offset) => amountAt(batch.words, row * batch.width + offset),
        );
        if (received !== sent) balances.push({ address: addressAt(batch, row), balance: received! - sent! });
      }
      figures.addBalances(balances);
      yield balances;
    }
  }
}

/** Walks both lists in address order, so that a row on either side alone is seen too. */
async function compareBalances(
  index: AsyncIterable<Balance[]>,
  coins: AsyncIterable<Balance[]>,
  signal: AbortSignal,
): Promise<Findings> {
  const findings = new Findings();
  const check = (address: string, found: bigint | null, expected: bigint): void => {
    findings.checked++;
    if (found !== expected) findings.add({ address, field: "balance_sat", index: found, expected });
  };
  const pages = coins[Symbol.asyncIterator]();
  let page: Balance[] = [];
  let at = 0;
  let hasMorePages = true;
  /** Reports the coins before `address` as missing from the index. Returns true if it must go on after `nextPage`. */
  const skipTo = (address: string | undefined): boolean => {
    for (; at < page.length && (address === undefined || page[at]!.address < address); at++) {
      check(page[at]!.address, null, page[at]!.balance);
    }
    return at === page.length && hasMorePages;
  };
  const nextPage = async (): Promise<void> => {
    const next = await pages.next();
    page = next.value ?? [];
    at = 0;
    hasMorePages = !next.done;
  };
  for await (const rows of index) {
    signal.throwIfAborted();
    for (const { address, balance } of rows) {
      while (skipTo(address)) await nextPage();
      check(address, balance, page[at]?.address === address ? page[at++]!.balance : 0n);
    }
  }
  while (skipTo(undefined)) await nextPage();
  return findings;
}

/** Proves every balance against a UTXO snapshot. */
export async function auditBySnapshot(
  job: NodeAuditJob,
  { path, hash, work }: { path: string; hash: string | undefined; work: WorkSettings },
): Promise<AuditResult> {
  using file = new SnapshotFile(path);
  file.expectNetwork(job.network);
  const base = await baseBlockOf(job.node, file);
  // If the snapshot is too far from the index, fail now and not after the long read.
  await readIndex(job, ({ tip }) => stepsBetween(job, base, tip));
  using _pause = await pauseFollower(job.folder, job);
  const figures = await SnapshotFigures.at(job, await readIndex(job, ({ tip }) => Promise.resolve(tip)));
  using tally = new ScratchTally(
    { network: job.network, record: RECEIVED_AND_SENT, addressesMax: file.header.coinCount },
    work,
  );
  const coins = new CoinAggregator(tally.table, tally.spill);
  const decoder = new SnapshotDecoder({
    coin(amount, height, view, scriptAt, scriptLength) {
      coins.coin(amount, height, view, scriptAt, scriptLength);
      figures.addCoin(amount, height, view, scriptAt, scriptLength);
    },
  });
  const totals = await file.read((piece) => decoder.decode(piece), job);
  coins.end();
  checkSnapshotTotals(path, totals, { hash: hash?.toLowerCase() });

  const result = await readIndex(job, async (view) => {
    const steps = await stepsBetween(job, base, view.tip);
    const aggregator = new BlockAggregator(tally.table, tally.spill);
    await replay(figures.needsHeights ? { ...job, source: "rpc" } : job, steps, (block, reversed) => {
      aggregator.add(block, block.height, reversed);
      figures.addBlock(block, reversed);
    });
    job.reporter.note("Comparing every balance");
    const findings = await compareBalances(view.balances(), balancesIn(tally, job, figures), job.signal);
    return { tip: view.tip, findings, reference: base, blocksReconciled: steps.length };
  }, { once: true });
  await figures.compare(result.findings);
  await auditDays(job, result.findings);
  // A damaged snapshot must not pass for a wrong index.
  if (result.findings.count + result.findings.figures.mismatch_count > 0) {
    checkSnapshotTotals(path, totals, await fetchExpectedUtxoSet(job, { base, hash }, job.reporter));
  }
  return result;
}
