import type { Clock } from "../base/clock.ts";
import { BitcensusError, DecodeError } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import { seconds } from "../base/text.ts";
import type { Network } from "../bitcoin/networks.ts";
import { rawBlocksBytes } from "../node/blocks_folder.ts";
import type { ChainNode } from "../node/chain_node.ts";
import { baseBlockOf, GateError, type GateName, passGates, type UtxoNode } from "../node/utxo_gate.ts";
import type { RichRow, RichStore } from "../store/rich_store.ts";
import { CoinSummer } from "../tally/coin_summer.ts";
import { ScratchTally, type WorkSettings } from "../tally/scratch_tally.ts";
import { type DumpSettings, removeDump } from "./dump.ts";
import { type Band, type Holder, Ranking } from "./ranking.ts";
import type { RichState } from "./rich_state.ts";
import { dumpedSnapshot, type Source, vetSnapshot } from "./source.ts";

const LEADERS = 10;

export interface RichJob {
  readonly network: Network;
  /** Undefined only in a dry run of a given file. */
  readonly utxo: UtxoNode | undefined;
  /** Undefined in a dry run. */
  readonly store: RichStore | undefined;
  readonly state: RichState;
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly signal: AbortSignal;
}

export interface RichSettings extends WorkSettings, DumpSettings {
  readonly snapshot: string | undefined;
  readonly txoutsetHash: string | undefined;
  readonly keep: boolean;
  readonly top: number;
  readonly blocksFolder: string | undefined;
}

/** What `rich-list` prints. docs/rich-list.md explains each key. */
export interface RichSummary {
  readonly network: string;
  readonly snapshot: { readonly path: string; readonly origin: Source["origin"]; readonly kept: boolean };
  readonly snapshot_hash: string;
  /** Null, as is the time, in a dry run with no node. */
  readonly snapshot_height: number | null;
  readonly snapshot_time: string | null;
  readonly txoutset_hash: string;
  readonly gates: readonly GateName[];
  readonly coins: number;
  readonly supply_sat: number;
  readonly funded_addresses: number;
  readonly no_address: { readonly coins: number; readonly value_sat: number };
  readonly ranked: number;
  readonly leaders: readonly RichRow[];
  readonly distribution: readonly Readonly<Band>[];
  readonly raw_blocks_bytes: number | null;
  readonly spills: number;
  readonly sum_s: number;
  readonly duration_s: number;
  readonly published_to: string | null;
}

async function sumCoins(job: RichJob, settings: RichSettings, { file, base, expected }: Source) {
  const startedMs = job.clock.monotonicMs();
  using tally = new ScratchTally(job.network, file.header.coinCount, settings);
  const summer = new CoinSummer(tally.table, tally.spill);
  const totals = await file.read(summer, job);
  const gates = passGates(file.path, totals, expected);
  // The hash covers the coins, and not the header that names their block.
  if (base !== undefined && totals.highestHeight > base.height) {
    throw new GateError(`${file.path} is of block ${base.height}, yet holds a coin of block ${totals.highestHeight}`);
  }
  const ranking = new Ranking(job.network, settings.top);
  for await (const table of tally.tables(job)) ranking.add(table);
  const elapsedMs = job.clock.monotonicMs() - startedMs;
  return { totals, gates, ranking, unaddressed: summer.unaddressed, spills: tally.spills, elapsedMs };
}

async function datedRows(holders: readonly Holder[], node: ChainNode | undefined): Promise<RichRow[]> {
  const heights = [...new Set(holders.map(({ oldestHeight }) => oldestHeight))];
  const headers = await node?.headers(await node.hashesAt(heights) ?? []) ?? [];
  if (node !== undefined && headers.length < heights.length) {
    throw new BitcensusError("The chain was reorganised under the snapshot. Run the same command");
  }
  const days = new Map(headers.map(({ height, time }) => [height, new Date(1000 * time).toISOString().slice(0, 10)]));
  return holders.map(({ address, balance, coins, oldestHeight }, index) => ({
    rank: index + 1,
    address,
    balance_sat: balance,
    utxo_count: coins,
    first_seen: days.get(oldestHeight) ?? null,
  }));
}

/** A pruned node's files are not the chain's size. */
async function measureBlocks(node: ChainNode | undefined, folder: string | undefined): Promise<number | null> {
  return node === undefined || folder === undefined || (await node.info())?.pruned ? null : rawBlocksBytes(folder);
}

export async function runRichList(job: RichJob, settings: RichSettings): Promise<RichSummary> {
  const { utxo, store, state, clock, network } = job;
  const startedMs = clock.monotonicMs();
  const published = await store?.published();
  const vetting = { ...job, published, dryRun: store === undefined };
  using source = settings.snapshot === undefined
    ? await dumpedSnapshot({ ...job, ...utxo! }, settings, vetting)
    : await vetSnapshot({ path: settings.snapshot, hash: settings.txoutsetHash, origin: "file" }, vetting);
  const { file, base, origin } = source;
  const release = (): void => origin === "file" ? undefined : settings.keep ? state.forgetDump() : removeDump(state);

  const { totals, gates, ranking, unaddressed, spills, elapsedMs } = await sumCoins(job, settings, source).catch(
    (error) => {
      // A bad dump must not be resumed.
      if (error instanceof DecodeError || error instanceof GateError) release();
      throw error;
    },
  );
  const rows = await datedRows(ranking.top(), utxo?.node);
  const distribution = ranking.distribution();
  const time = base === undefined ? null : new Date(1000 * base.time).toISOString();
  const stats = {
    funded_addresses: distribution.reduce((sum, { addresses }) => sum + addresses, 0),
    supply_sat: totals.satoshis,
    raw_blocks_bytes: await measureBlocks(utxo?.node, settings.blocksFolder),
  };
  if (store !== undefined) {
    const raw_height = stats.raw_blocks_bytes === null ? null : await utxo!.node.height();
    // Still on the chain, so the dates are of its own branch too.
    const block = await baseBlockOf(utxo!.node, file);
    await store.publish({
      ...{ replacing: published, block, blockTime: time!, rows, distribution, stats: { ...stats, raw_height } },
      time: new Date(clock.wallMs()).toISOString(),
    });
  }
  release();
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
    no_address: { coins: unaddressed.coins, value_sat: unaddressed.satoshis },
    ranked: rows.length,
    leaders: rows.slice(0, LEADERS),
    distribution,
    spills,
    sum_s: seconds(elapsedMs),
    duration_s: seconds(clock.monotonicMs() - startedMs),
    published_to: store?.description ?? null,
  };
}
