import type { Clock } from "../base/clock.ts";
import { sum } from "../base/counts.ts";
import { dateOfDay, dayOf, isoTime, timeText } from "../base/days.ts";
import { BitcensusError, DecodeError } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import { seconds } from "../base/text.ts";
import type { Network } from "../bitcoin/networks.ts";
import { ADDRESS_TYPE_COUNT } from "../bitcoin/script_type.ts";
import { CoinCounts, type CoinSums } from "../figures/coin_counts.ts";
import { partRows } from "../figures/part_values.ts";
import { AGE_FLOORS, AGES } from "../figures/stocks/ages.ts";
import { type Band, BANDS } from "../figures/stocks/bands.ts";
import { SCRIPTS } from "../figures/stocks/scripts.ts";
import { Ranking } from "../figures/ranks.ts";
import { ageHeightsAt } from "../node/coin_ages.ts";
import { rawBlocksBytes } from "../node/config/blocks_folder.ts";
import type { ChainNode } from "../node/chain_node.ts";
import { findStale } from "../node/fork.ts";
import {
  baseBlockOf,
  checkSnapshotTotals,
  type SnapshotCheckName,
  SnapshotMismatchError,
  type UtxoNode,
} from "../node/utxo/snapshot_checks.ts";
import { SHORT_STORE_WAIT_MS, waitForStore } from "../store/outage.ts";
import type { WorkSettings } from "../tally/scratch_tally.ts";
import { type DumpSettings, removeDump } from "./dump.ts";
import { RichPool } from "./pool.ts";
import type { RichHolder } from "./ranking.ts";
import type { RichState } from "./rich_state.ts";
import type { RichRow, RichStore } from "./rich_store.ts";
import { type CheckedSnapshot, openCheckedSnapshot, openNodeDump } from "./source.ts";

const RANKS_IN_SUMMARY = 10;

export interface RichJob {
  readonly network: Network;
  /** The node is undefined only in a dry run of a given file. */
  readonly utxo: UtxoNode | undefined;
  /** The store is undefined in a dry run. */
  readonly store: RichStore | undefined;
  readonly state: RichState;
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly signal: AbortSignal;
  /** Makes further use of the snapshot, once the list is published. If this fails, the next run resumes with it. */
  useSnapshot?(path: string, txoutsetHash: string): Promise<void>;
}

export interface RichSettings extends WorkSettings, DumpSettings {
  readonly snapshot: string | undefined;
  readonly txoutsetHash: string | undefined;
  readonly keep: boolean;
  readonly top: number;
  readonly workers: number;
  readonly blocksFolder: string | undefined;
}

/** What `rich-list` prints. */
export interface RichSummary {
  readonly network: string;
  readonly snapshot: { readonly path: string; readonly origin: CheckedSnapshot["origin"]; readonly kept: boolean };
  readonly snapshot_hash: string;
  /** The height and time are null in a dry run with no node. */
  readonly snapshot_height: number | null;
  readonly snapshot_time: string | null;
  readonly txoutset_hash: string;
  readonly gates: readonly SnapshotCheckName[];
  readonly coins: number;
  readonly supply_sat: number;
  readonly funded_addresses: number;
  readonly no_address: { readonly coins: number; readonly value_sat: number };
  readonly ranked: number;
  readonly leaders: readonly RichRow[];
  readonly distribution: readonly Readonly<Band>[];
  readonly raw_blocks_bytes: number | null;
  readonly spills: number;
  /** This time covers parsing, hashing and summing. */
  readonly sum_s: number;
  readonly duration_s: number;
  readonly published_to: string | null;
}

async function sumCoins(job: RichJob, settings: RichSettings, { file, base, expected }: CheckedSnapshot) {
  const startedMs = job.clock.monotonicMs();
  const ages = base && job.store && await ageHeightsAt(job.utxo!.node, base, AGE_FLOORS);
  const firstYounger = ages?.firstYounger ?? [];
  await using pool = new RichPool(job.network, file, { ...settings, firstYounger });
  const totals = await pool.sum(job);
  const gates = checkSnapshotTotals(file.path, totals, expected);
  // The hash does not cover the file's header, so check that the block it names fits the coins.
  if (base !== undefined && totals.highestHeight > base.height) {
    throw new SnapshotMismatchError(
      `${file.path} is of block ${base.height}, yet holds a coin of block ${totals.highestHeight}`,
    );
  }
  const ranking = new Ranking<RichHolder>(settings.top);
  const counts = new CoinCounts(firstYounger);
  const shares = await pool.rank(settings.top, job.signal);
  for (const share of shares) {
    ranking.merge(share);
    counts.merge(share.coins);
  }
  const spills = sum(shares.map((share) => share.spills));
  const elapsedMs = job.clock.monotonicMs() - startedMs;
  return { totals, gates, ...ranking.result(), coins: counts.sums, day: ages?.day, spills, elapsedMs };
}

function withoutAddress({ coins, balance_sat }: CoinSums["types"]): RichSummary["no_address"] {
  return { coins: sum(coins.slice(ADDRESS_TYPE_COUNT)), value_sat: sum(balance_sat.slice(ADDRESS_TYPE_COUNT)) };
}

async function richRowsOf(holders: readonly RichHolder[], node: ChainNode | undefined): Promise<RichRow[]> {
  const heights = [...new Set(holders.map(({ oldestHeight }) => oldestHeight))];
  const headers = await node?.headers(await node.hashesAt(heights) ?? []) ?? [];
  if (node !== undefined && headers.length < heights.length) {
    throw new BitcensusError("The chain was reorganised under the snapshot. Run the same command");
  }
  const days = new Map(headers.map(({ height, time }) => [height, dateOfDay(dayOf(time))]));
  return holders.map(({ address, balance, coins, oldestHeight }, index) => ({
    rank: index + 1,
    address,
    balance_sat: balance,
    utxo_count: coins,
    first_seen: days.get(oldestHeight) ?? null,
  }));
}

/** Returns null if the block files hold only part of the chain, because the node prunes or began from a snapshot. */
async function blockFilesBytes(node: ChainNode | undefined, folder: string | undefined): Promise<number | null> {
  if (node === undefined || folder === undefined) return null;
  return (await node.info())?.pruned || await node.lacksOldBlocks() ? null : rawBlocksBytes(folder);
}

export async function runRichList(job: RichJob, settings: RichSettings): Promise<RichSummary> {
  const { utxo, store, state, clock, network } = job;
  const startedMs = clock.monotonicMs();
  const published = store && await waitForStore(job, SHORT_STORE_WAIT_MS, () => store.published());
  const checkContext = { ...job, published, dryRun: store === undefined };
  using source = settings.snapshot === undefined
    ? await openNodeDump({ ...job, ...utxo! }, settings, checkContext)
    : await openCheckedSnapshot({ path: settings.snapshot, hash: settings.txoutsetHash, origin: "file" }, checkContext);
  const { file, base, origin } = source;
  const releaseDump = (): void => {
    if (origin === "file") return;
    if (settings.keep) state.forgetDump();
    else removeDump(state);
  };

  const { totals, gates, holders, bands, coins, day, spills, elapsedMs } = await sumCoins(job, settings, source).catch(
    (error) => {
      // A bad dump must not be resumed.
      if (error instanceof DecodeError || error instanceof SnapshotMismatchError) releaseDump();
      throw error;
    },
  );
  const rows = await richRowsOf(holders, utxo?.node);
  const distribution = partRows(BANDS, bands) as Band[];
  const time = base === undefined ? null : timeText(base.time);
  const stats = {
    funded_addresses: sum(bands.addresses!),
    supply_sat: totals.satoshis,
    raw_blocks_bytes: await blockFilesBytes(utxo?.node, settings.blocksFolder),
  };
  if (store !== undefined) {
    const raw_height = stats.raw_blocks_bytes === null ? null : await utxo!.node.height();
    // Check that the base block is still active. If so, the dates fetched above came from its branch.
    const block = await baseBlockOf(utxo!.node, file);
    const result = {
      replacing: published,
      block,
      blockTime: time!,
      rows,
      distribution,
      stats: { ...stats, raw_height },
      run: day === undefined ? undefined : {
        totals: {
          day: dateOfDay(day),
          supply_sat: totals.satoshis,
          coins: totals.coins,
          funded_addresses: stats.funded_addresses,
        },
        scripts: partRows(SCRIPTS, coins.types),
        ages: partRows(AGES, coins.ages),
      },
      time: isoTime(clock.wallMs()),
    };
    await waitForStore(job, SHORT_STORE_WAIT_MS, async () => {
      await store.recordStale((blocks) => findStale(utxo!.node, blocks));
      await store.publish(result);
    });
    if (day === undefined) {
      job.reporter.note("This run's figures are not kept in the rich_run tables: its block's day is unknown");
    }
  }
  await job.useSnapshot?.(file.path, totals.hash);
  releaseDump();
  return {
    network: network.id,
    snapshot: { path: file.path, origin, kept: origin === "file" || settings.keep },
    snapshot_hash: file.header.baseHash,
    snapshot_height: base?.height ?? null,
    snapshot_time: time,
    txoutset_hash: totals.hash,
    gates,
    coins: totals.coins,
    ...stats,
    no_address: withoutAddress(coins.types),
    ranked: rows.length,
    leaders: rows.slice(0, RANKS_IN_SUMMARY),
    distribution,
    spills,
    sum_s: seconds(elapsedMs),
    duration_s: seconds(clock.monotonicMs() - startedMs),
    published_to: store?.description ?? null,
  };
}
