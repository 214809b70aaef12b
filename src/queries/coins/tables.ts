/** Reads what `rich-list` publishes. */
import type { RowOf } from "../../store/declaration.ts";
import type { View } from "../../store/view.ts";
import { CHAIN_STATS, RICH_DISTRIBUTION, RICH_LIST } from "../../tables/rich.ts";
import { emptiedTableError } from "../parts.ts";
import { publishedList, RICH_BLOCK_KEY } from "../rich_block.ts";
import type { TableReader } from "../store_reader.ts";

export type ChainStats = RowOf<typeof CHAIN_STATS>;
export type RankedRow = RowOf<typeof RICH_LIST>;
export type BandRow = RowOf<typeof RICH_DISTRIBUTION>;

export interface CoinTables {
  readonly stats: ChainStats;
  /** The hash is undefined if another program published the list. */
  readonly blockHash: string | undefined;
  readonly list: readonly RankedRow[];
  readonly distribution: readonly BandRow[];
}

export const COIN_TABLES = [CHAIN_STATS, RICH_LIST, RICH_DISTRIBUTION];

/** Reads the rich list's totals. Throws if one of its other tables has been emptied since. */
export async function readChainStats(view: View): Promise<ChainStats | undefined> {
  const [stats] = await view.select(CHAIN_STATS);
  for (const table of stats?.funded_addresses ? [RICH_LIST, RICH_DISTRIBUTION] : []) {
    if ((await view.select(table, { limit: 1 })).length === 0) throw emptiedTableError(table.name, "rich-list");
  }
  return stats;
}

export async function readCoins(reader: TableReader): Promise<CoinTables | undefined> {
  const marker = await reader.meta(RICH_BLOCK_KEY);
  return await reader.read(COIN_TABLES, async (view) => {
    const stats = await readChainStats(view);
    return stats && {
      stats,
      blockHash: (await publishedList(view, marker))?.hash,
      list: await view.select(RICH_LIST),
      distribution: await view.select(RICH_DISTRIBUTION),
    };
  });
}
