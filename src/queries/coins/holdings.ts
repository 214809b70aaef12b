/** Reads the largest holders, from the index's live ranks or the rich list's snapshot. Every figure is of one block. */
import type { BlockId } from "../../node/chain_node.ts";
import type { Row } from "../../store/declaration.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import type { AddressTotals } from "../addresses/schemas.ts";
import { currentRows, totalsWithTimes } from "../addresses/totals.ts";
import type { CoinTables } from "./tables.ts";
import { checkCurrent, type RankedAddresses, ranksIn, withCumulative } from "../index/figures.ts";
import { type IndexView, readIndex } from "../index/reader.ts";
import type { Moment } from "../moments.ts";
import { ifPublished, NotPublishedError } from "../parts.ts";
import type { Published } from "../published.ts";
import { readRankList } from "./ranks.ts";

export const HOLDING_SOURCES = ["live", "snapshot"] as const;
export type HoldingSource = typeof HOLDING_SOURCES[number];

export interface Holder {
  readonly rank: number;
  readonly address: string;
  readonly balance_sat: bigint;
  /** Only a snapshot has these two. */
  readonly utxo_count?: number;
  readonly first_seen?: string | null;
  /** Only the live list has lifetime totals, because the index's totals need not be of a snapshot's block. */
  readonly lifetime?: AddressTotals;
}

export interface Holdings {
  readonly source: HoldingSource;
  readonly height: number;
  readonly time: string | null;
  /** This is true if a reorg has taken the block off the chain. */
  readonly stale: boolean;
  /** The supply is null for an index without history. */
  readonly supply_sat: bigint | null;
  readonly funded_addresses: bigint;
  readonly bands: RankedAddresses["bands"];
  /** The whole list has this many ranks. */
  readonly total: number;
  readonly holders: readonly Holder[];
  /** Past ranks are of the last block of this date, which ends a month. */
  readonly monthEnd?: string;
  /** The list has only the addresses that were in use by this block, and have not spent since. */
  readonly unspentSince?: number;
  /** If this is false, such a list may miss an address whose last spend a reorg undid. */
  readonly heightsExact?: boolean;
}

export interface Slice {
  readonly offset: number;
  readonly limit: number;
}

/** Returns null for an index without history. */
async function supplyAt(view: IndexView, height: number): Promise<bigint | null> {
  if (await ifPublished(checkCurrent(view, [CHAIN_DAYS])) === undefined) return null;
  const where = [["last_height", "=", height]] as const;
  const [day]: Row[] = await view.tables.select(CHAIN_DAYS, { columns: ["supply_sat"], where, last: true, limit: 1 });
  return day?.supply_sat as bigint | undefined ?? null;
}

/** These choose among the index's ranks, as the options of `ranks` do. */
export interface RankFilter {
  readonly at?: Moment;
  readonly since?: Moment;
}

async function readRanks(
  view: IndexView,
  { offset, limit, at, since }: Slice & RankFilter,
): Promise<
  & Pick<RankedAddresses, "total" | "ranks" | "bands">
  & BlockId
  & Pick<Holdings, "monthEnd" | "unspentSince" | "heightsExact">
> {
  if ((at ?? since) === undefined) {
    const { total, ranks, bands } = await ranksIn(view, { after: offset, limit });
    return { total, ranks, bands, height: view.tip.height, hash: view.tip.hash };
  }
  const list = await readRankList(view, at, since);
  return {
    total: list.items.length,
    ranks: list.items.slice(offset, offset + limit),
    bands: list.bands,
    height: list.at_height,
    hash: list.at_hash,
    monthEnd: list.month_end ?? undefined,
    unspentSince: list.unspent_since_height ?? undefined,
    heightsExact: list.heights_exact,
  };
}

export async function readLiveHoldings(published: Published, request: Slice & RankFilter): Promise<Holdings> {
  const { index } = published.reader;
  const { hash, ...holdings } = await readIndex(index, async (view) => {
    const { ranks, ...list } = await readRanks(view, request);
    const { height, bands } = list;
    const rows = await currentRows(index.description, view, ranks.map(({ address }) => address));
    const { asOf, totals } = await totalsWithTimes(view, rows, height === view.tip.height ? undefined : height);
    return {
      ...list,
      time: asOf.at_time,
      supply_sat: await supplyAt(view, height),
      funded_addresses: bands[0]?.addresses_or_more ?? 0n,
      holders: ranks.map((row, position) => ({ ...row, lifetime: totals[position] })),
    };
  }, request.at ? "index --full --history" : "index --full");
  return { source: "live", ...holdings, stale: await published.isStaleBlock(hash) };
}

export async function snapshotTables(published: Published): Promise<CoinTables> {
  return await published.richListSnapshot() ?? Promise.reject(new NotPublishedError("rich list", "rich-list"));
}

export async function readSnapshotHoldings(published: Published, { offset, limit }: Slice): Promise<Holdings> {
  const { stats, blockHash, list, distribution } = await snapshotTables(published);
  return {
    source: "snapshot",
    height: stats.snapshot_height,
    time: stats.snapshot_time,
    stale: await published.isStaleBlock(blockHash),
    supply_sat: stats.supply_sat,
    funded_addresses: stats.funded_addresses,
    bands: withCumulative(distribution),
    total: list.length,
    holders: list.slice(offset, offset + limit),
  };
}

/** Picks the holdings of the latest block that is still on the chain. In a tie the first wins. */
export function newestOf(all: readonly Holdings[]): Holdings | undefined {
  return all.toSorted((a, b) => Number(a.stale) - Number(b.stale) || b.height - a.height)[0];
}

/** Reads the live list or the snapshot, whichever is newer. Throws if neither has been published. */
export async function readNewestHoldings(published: Published, slice: Slice): Promise<Holdings> {
  const live = await ifPublished(readLiveHoldings(published, slice));
  if (live === undefined) return await readSnapshotHoldings(published, slice);
  const snapshot = await ifPublished(readSnapshotHoldings(published, slice));
  return newestOf([live, snapshot ?? live])!;
}
