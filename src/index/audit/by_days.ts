/** Checks the daily figures against the node's own statistics of each block. */
import { dateOfDay, dayOf } from "../../base/days.ts";
import { satoshisOf } from "../../bitcoin/block_json.ts";
import { CHAIN_BLOCKS } from "../../figures/blocks.ts";
import { MethodUnavailableError } from "../../node/errors.ts";
import { CHAIN_DAYS, type DayRow } from "../../tables/chain_figures.ts";
import type { Findings } from "./findings.ts";
import { figuresIfKept, type NodeAuditJob } from "./job.ts";

/** The node takes about a tenth of a second for each full block. */
const BLOCKS_MAX = 2500;

interface BlockStats {
  readonly mediantime: number;
  readonly txs: number;
  readonly totalfee: number;
}

/** Picks the newest day, and random others up to `BLOCKS_MAX` blocks. */
function pickDays(days: readonly DayRow[]): DayRow[] {
  const shuffled = days.slice(0, -1).map((row) => ({ row, sortKey: Math.random() })).sort((a, b) =>
    a.sortKey - b.sortKey
  );
  let blocks = 0;
  const picked = days.slice(-1);
  for (const { row } of shuffled) {
    blocks += row.last_height - row.first_height + 1;
    if (blocks <= BLOCKS_MAX) picked.push(row);
  }
  return picked;
}

/**
 * Sums a day's blocks, transactions, bytes and fees. Returns undefined if the node lacks or forbids `getblockstats`.
 */
async function fetchDayTotals(
  { node, signal }: NodeAuditJob,
  row: DayRow,
  hashes: readonly string[],
): Promise<object | undefined> {
  const sums = { blocks: 0, transactions: 0, bytes: 0, fees_sat: 0 };
  for (const hash of hashes) {
    signal.throwIfAborted();
    const stats = await node.optional<BlockStats>("getblockstats", hash, ["mediantime", "txs", "totalfee"]);
    if (stats === undefined) return undefined;
    if (dateOfDay(dayOf(stats.mediantime)) === row.day) sums.blocks++;
    sums.transactions += stats.txs - 1;
    sums.fees_sat += stats.totalfee;
    // The size in `getblockstats` leaves out the header and the coinbase.
    sums.bytes += (await node.call<{ size: number }>("getblock", hash, 1)).size;
  }
  return sums;
}

/** Returns the supply and the coin count at a day's end, or undefined if the node's `coinstatsindex` cannot tell. */
async function fetchSupply(
  { node, privileged, network }: NodeAuditJob,
  { last_height }: DayRow,
): Promise<object | undefined> {
  const indexes = await node.optional<{ coinstatsindex?: { best_block_height: number } }>("getindexinfo");
  // Between a duplicated coinbase and its duplicate, `coinstatsindex` has already dropped the coin and the UTXO set has
  // not.
  const isBetweenDuplicates = Object.entries(network.repeatedCoinbases ?? {}).some(([later, earlier]) =>
    earlier <= last_height && last_height < Number(later)
  );
  if (isBetweenDuplicates || last_height > (indexes?.coinstatsindex?.best_block_height ?? -1)) return undefined;
  const info = await privileged<{ total_amount: number; txouts: number }>("gettxoutsetinfo", "none", last_height)
    .catch((error) => error instanceof MethodUnavailableError ? undefined : Promise.reject(error));
  return info && { supply_sat: satoshisOf(info.total_amount), coins: info.txouts };
}

export async function auditDays(job: NodeAuditJob, findings: Findings): Promise<void> {
  const picked = await figuresIfKept(job, [CHAIN_DAYS, CHAIN_BLOCKS], async ({ tables }) => {
    const days = await tables.select(CHAIN_DAYS);
    const chosen = pickDays(days);
    const heights = chosen.map(({ last_height }) => last_height);
    const ends = await tables.select(CHAIN_BLOCKS, { where: [["height", "in", heights]] });
    const startOf = new Map(days.map(({ day }, index) => [day, (days[index - 1]?.last_height ?? 0) + 1]));
    return chosen.map((row) => ({
      row,
      first: startOf.get(row.day)!,
      end: ends.find(({ height }) => height === row.last_height),
    }));
  }) ?? [];
  for (const [done, { row, first, end }] of picked.entries()) {
    job.reporter.progress({ phase: "days", done, total: picked.length, unit: "days" });
    const hashes = await job.node.hashesAt(
      Array.from({ length: row.last_height - first + 1 }, (_, index) => first + index),
    );
    // The follower has yet to undo a stale block.
    if (hashes === undefined || end !== undefined && hashes.at(-1) !== end.hash) continue;
    const totals = await fetchDayTotals(job, row, hashes);
    if (totals === undefined) {
      job.reporter.note("The days were not checked: the node does not answer getblockstats");
      return;
    }
    const supply = await fetchSupply(job, row);
    findings.compareRows(CHAIN_DAYS, [row], [{ day: row.day, first_height: first, ...totals, ...supply }]);
    findings.figures.days++;
    if (supply !== undefined) findings.figures.supplies++;
  }
}
