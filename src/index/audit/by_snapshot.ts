import { SnapshotFile } from "../../node/snapshot_file.ts";
import { askExpected, baseBlockOf, passGates } from "../../node/utxo_gate.ts";
import type { Balance } from "../../store/index_store.ts";
import { rowsOf } from "../../store/row_batch.ts";
import { BlockSummer } from "../../tally/block_summer.ts";
import { CoinSummer } from "../../tally/coin_summer.ts";
import { ScratchTally, type WorkSettings } from "../../tally/scratch_tally.ts";
import { holdFollower } from "../hold.ts";
import { Findings } from "./findings.ts";
import { type AuditResult, type NodeAuditJob, readIndex } from "./job.ts";
import { replay, stepsBetween } from "./reconcile.ts";

async function* balancesIn(tally: ScratchTally, job: NodeAuditJob): AsyncGenerator<Balance[]> {
  for await (const table of tally.tables(job)) {
    for (const batch of tally.sorter.batches(table)) {
      yield [...rowsOf(batch)].filter((row) => row.received_sat !== row.sent_sat)
        .map((row) => ({ address: row.address, balance: row.received_sat - row.sent_sat }));
    }
  }
}

/** Walks both lists in address order, so that a row on either side alone is seen too. */
async function compare(
  index: AsyncIterable<Balance[]>,
  coins: AsyncIterable<Balance[]>,
  signal: AbortSignal,
): Promise<Findings> {
  const findings = new Findings();
  const note = (address: string, found: bigint | null, expected: bigint): void => {
    findings.checked++;
    if (found !== expected) findings.add({ address, field: "balance_sat", index: found, expected });
  };
  const pages = coins[Symbol.asyncIterator]();
  let [page, at, more] = [[] as Balance[], 0, true];
  /** Reports the coins before `address` as missing from the index. True if it must be called again after `turn`. */
  const skipTo = (address: string | undefined): boolean => {
    for (; at < page.length && (address === undefined || page[at]!.address < address); at++) {
      note(page[at]!.address, null, page[at]!.balance);
    }
    return at === page.length && more;
  };
  const turn = async (): Promise<void> => {
    const next = await pages.next();
    [page, at, more] = [next.value ?? [], 0, !next.done];
  };
  for await (const rows of index) {
    signal.throwIfAborted();
    for (const { address, balance } of rows) {
      while (skipTo(address)) await turn();
      note(address, balance, page[at]?.address === address ? page[at++]!.balance : 0n);
    }
  }
  while (skipTo(undefined)) await turn();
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
  // Find out now, not after the long read, that it is out of reach.
  await readIndex(job, ({ tip }) => stepsBetween(job, base, tip));
  using _hold = await holdFollower(job.folder, job);
  using tally = new ScratchTally(job.network, file.header.coinCount, work);
  const totals = await file.read(new CoinSummer(tally.table, tally.spill), job);
  passGates(path, totals, { hash: hash?.toLowerCase() });

  const result = await readIndex(job, async (view) => {
    const steps = await stepsBetween(job, base, view.tip);
    const summer = new BlockSummer(tally.table, tally.spill);
    await replay(job, steps, (block, reversed) => summer.add(block, block.height, reversed));
    job.reporter.note("Comparing every balance");
    const findings = await compare(view.balances(), balancesIn(tally, job), job.signal);
    return { tip: view.tip, findings, reference: base, blocksReconciled: steps.length };
  }, { once: true });
  // A damaged snapshot must not pass for a wrong index.
  if (result.findings.count > 0) passGates(path, totals, await askExpected(job, { base, hash }, job.reporter));
  return result;
}
