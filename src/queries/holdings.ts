/** Who holds the coins, from the index's live ranks or the rich list's snapshot. Every figure is of one block. */
import type { Row } from "../store/declaration.ts";
import { CHAIN_DAYS } from "../tables/chain_figures.ts";
import { type AddressTotals, currentRows, datedTotals } from "./addresses/totals.ts";
import type { CoinTables } from "./coins/tables.ts";
import { checkCurrent, type Ranks, ranksIn, readRanks, withCumulative } from "./index/figures.ts";
import { type IndexView, readIndex } from "./index/reader.ts";
import { nextCursorOf, sortChoices, sortedBy } from "./paging.ts";
import { NotPublishedError, PartFailures } from "./parts.ts";
import type { Published } from "./published.ts";

export const HOLDING_SOURCES = ["live", "snapshot"] as const;
export type HoldingSource = typeof HOLDING_SOURCES[number];
export const SNAPSHOT_SORTS: readonly string[] = sortChoices(["rank", "utxo_count", "first_seen"]);

export interface Holder {
  readonly rank: number;
  readonly address: string;
  readonly balance_sat: bigint;
  /** Only a snapshot has these two. */
  readonly utxo_count?: number;
  readonly first_seen?: string | null;
  /** Only the live list has these, since the index's totals are of its own block. */
  readonly lifetime?: AddressTotals;
}

export interface Holdings {
  readonly source: HoldingSource;
  readonly height: number;
  readonly time: string | null;
  /** A reorg has taken its block off the chain. */
  readonly stale: boolean;
  /** Null for an index without history. */
  readonly supply_sat: bigint | null;
  readonly funded_addresses: bigint;
  readonly bands: Ranks["bands"];
  /** How many ranks there are. */
  readonly total: number;
  readonly holders: readonly Holder[];
}

interface Slice {
  readonly offset: number;
  readonly limit: number;
}

/** Undefined if the job has yet to run. */
export function ifPublished<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error) => error instanceof NotPublishedError ? undefined : Promise.reject(error));
}

/** Null for an index without history. */
async function supplyIn(view: IndexView): Promise<bigint | null> {
  if (await ifPublished(checkCurrent(view, [CHAIN_DAYS])) === undefined) return null;
  const [day]: Row[] = await view.tables.select(CHAIN_DAYS, { columns: ["supply_sat"], last: true, limit: 1 });
  return day?.supply_sat as bigint | undefined ?? null;
}

export async function readLiveHoldings(published: Published, { offset, limit }: Slice): Promise<Holdings> {
  const { index } = published.reader;
  const { hash, ...holdings } = await readIndex(index, async (view) => {
    const { total, ranks, bands } = await ranksIn(view, { after: offset, limit });
    const rows = await currentRows(index.description, view, ranks.map(({ address }) => address));
    const { asOf, totals } = await datedTotals(view, rows, undefined);
    return {
      hash: view.tip.hash,
      height: view.tip.height,
      time: asOf.at_time,
      supply_sat: await supplyIn(view),
      funded_addresses: bands[0]?.addresses_or_more ?? 0n,
      bands,
      total,
      holders: ranks.map((row, place) => ({ ...row, lifetime: totals[place] })),
    };
  }, "index --full");
  return { source: "live", ...holdings, stale: await published.isStale(hash) };
}

async function snapshotTables(published: Published): Promise<CoinTables> {
  return await published.coins() ?? Promise.reject(new NotPublishedError("rich list", "rich-list"));
}

export async function readSnapshotHoldings(published: Published, { offset, limit }: Slice): Promise<Holdings> {
  const { stats, blockHash, list, distribution } = await snapshotTables(published);
  return {
    source: "snapshot",
    height: stats.snapshot_height,
    time: stats.snapshot_time,
    stale: await published.isStale(blockHash),
    supply_sat: stats.supply_sat,
    funded_addresses: stats.funded_addresses,
    bands: withCumulative(distribution),
    total: list.length,
    holders: list.slice(offset, offset + limit),
  };
}

/** The one of the latest block that is still on the chain. Of equals, the first. */
export function newestOf(all: readonly Holdings[]): Holdings | undefined {
  return all.toSorted((a, b) => Number(a.stale) - Number(b.stale) || b.height - a.height)[0];
}

/** Throws if there is neither. */
export async function readNewestHoldings(published: Published, slice: Slice): Promise<Holdings> {
  const live = await ifPublished(readLiveHoldings(published, slice));
  if (live === undefined) return await readSnapshotHoldings(published, slice);
  const snapshot = await ifPublished(readSnapshotHoldings(published, slice));
  return newestOf([live, snapshot ?? live])!;
}

interface PageRequest {
  readonly limit: number;
  readonly offset?: number;
  readonly cursor?: string;
}

export async function readRanksPage(
  published: Published,
  request: PageRequest,
): Promise<Ranks & { next_cursor: string | null }> {
  const { result, ...position } = await published.pagedRanks.at(request, () => readRanks(published.reader.index));
  return {
    ...result,
    ranks: result.ranks.slice(position.offset, position.offset + request.limit),
    next_cursor: nextCursorOf(position, request.limit, result.total),
  };
}

/** The snapshot's ranks. Each `lifetime` is of the index's block, which it names. */
export interface RichListPage extends Pick<CoinTables["stats"], "snapshot_height" | "snapshot_time"> {
  /** A reorg has taken its block off the chain. */
  readonly stale: boolean;
  readonly total: number;
  readonly limit: number;
  readonly offset: number;
  readonly rows: readonly (CoinTables["list"][number] & { readonly lifetime: AddressTotals | null })[];
  readonly distribution: CoinTables["distribution"];
  readonly next_cursor: string | null;
  readonly unreadable?: ReturnType<PartFailures["publicReasons"]>;
}

export async function readRichListPage(
  published: Published,
  request: PageRequest & { sort?: string },
): Promise<RichListPage> {
  const { result: { stats, blockHash, list, distribution }, ...position } = await published.pagedCoins.at(
    request,
    () => snapshotTables(published),
  );
  const [{ limit, sort }, { offset }, failures] = [request, position, new PartFailures()];
  const ranked = sortedBy(list, sort).slice(offset, offset + limit);
  const rows = (await failures.read("index", () => published.withLifetimes(ranked)))?.rows ??
    ranked.map((row) => ({ ...row, lifetime: null }));
  return {
    snapshot_height: stats.snapshot_height,
    snapshot_time: stats.snapshot_time,
    stale: await published.isStale(blockHash),
    total: list.length,
    limit,
    offset,
    rows,
    distribution,
    next_cursor: nextCursorOf(position, limit, list.length),
    ...failures.errors.size > 0 && { unreadable: failures.publicReasons() },
  };
}
