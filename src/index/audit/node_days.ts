/** Works out the rows of one day from the node's own statistics and headers. */
import { dateOfDay, dayOf, timeText } from "../../base/days.ts";
import { satoshisOf } from "../../bitcoin/block_json.ts";
import type { HeaderInfo } from "../../node/chain_node.ts";
import { MethodUnavailableError } from "../../node/errors.ts";
import type { Row } from "../../store/declaration.ts";
import type { NodeAuditJob } from "./job.ts";

const STATISTICS = ["txs", "totalfee", "ins", "outs", "total_out", "subsidy", "swtxs", "total_weight"] as const;
/** The size and the weight come from `getblock`, since those of `getblockstats` lack the header and the coinbase. */
const SIZES = ["size", "weight"] as const;

export type DayStatistics = Record<typeof STATISTICS[number] | typeof SIZES[number], bigint | undefined>;

/**
 * Sums the blocks' statistics. Returns undefined if the node lacks or forbids `getblockstats`. A sum is undefined if one
 * block's own value passes 2^53, since reading the JSON has then rounded it.
 */
export async function fetchStatistics(
  { node, signal }: NodeAuditJob,
  hashes: readonly string[],
): Promise<DayStatistics | undefined> {
  const blocks: Record<string, number>[] = [];
  for (const hash of hashes) {
    signal.throwIfAborted();
    const stats = await node.optional<Record<string, number>>("getblockstats", hash, STATISTICS);
    if (stats === undefined) return undefined;
    const { size, weight } = await node.call<Record<typeof SIZES[number], number>>("getblock", hash, 1);
    blocks.push({ ...stats, size, weight });
  }
  const sumOf = (name: string): bigint | undefined =>
    blocks.some((block) => block[name]! > Number.MAX_SAFE_INTEGER)
      ? undefined
      : blocks.reduce((sum, block) => sum + BigInt(block[name]!), 0n);
  return Object.fromEntries([...STATISTICS, ...SIZES].map((name) => [name, sumOf(name)])) as DayStatistics;
}

/** Returns the supply and the coin count at a block, or undefined if the node's `coinstatsindex` cannot tell. */
export async function fetchSupply(
  { node, privileged, network }: NodeAuditJob,
  height: number,
): Promise<Row | undefined> {
  const indexes = await node.optional<{ coinstatsindex?: { best_block_height: number } }>("getindexinfo");
  // Between a duplicated coinbase and its duplicate, `coinstatsindex` has already dropped the coin and the UTXO set has
  // not.
  const isBetweenDuplicates = Object.entries(network.repeatedCoinbases ?? {}).some(([later, earlier]) =>
    earlier <= height && height < Number(later)
  );
  if (isBetweenDuplicates || height > (indexes?.coinstatsindex?.best_block_height ?? -1)) return undefined;
  const info = await privileged<{ total_amount: number; txouts: number }>("gettxoutsetinfo", "none", height)
    .catch((error) => error instanceof MethodUnavailableError ? undefined : Promise.reject(error));
  return info && { supply_sat: satoshisOf(info.total_amount), coins: info.txouts };
}

/** `headers` are those of the day's blocks, and `before` is that of their parent. */
export function expectedDay(
  day: string,
  { before, headers, stats }: { before: HeaderInfo; headers: readonly HeaderInfo[]; stats: DayStatistics },
): Partial<Row> {
  const last = headers.at(-1)!;
  return {
    day,
    first_height: before.height + 1,
    blocks: headers.filter(({ mediantime }) => dateOfDay(dayOf(mediantime)) === day).length,
    transactions: stats.txs! - BigInt(headers.length),
    bytes: stats.size,
    fees_sat: stats.totalfee,
    inputs: stats.ins,
    outputs: stats.outs,
    moved_sat: stats.total_out,
    subsidy_sat: stats.subsidy,
    segwit_transactions: stats.swtxs,
    weight: stats.weight,
    work: BigInt(`0x${last.chainwork}`) - BigInt(`0x${before.chainwork}`),
    mining_seconds: last.mediantime - before.mediantime,
    difficulty: last.difficulty,
  };
}

export function expectedBlock({ height, hash, time, mediantime, version, bits }: HeaderInfo): Row {
  return { height, hash, time: timeText(time), median_time: timeText(mediantime), version, bits: parseInt(bits, 16) };
}
