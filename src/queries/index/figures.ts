/** Reads the index's ranks, bands and days, and refuses them unless they hold for the indexed block. */
import type { RowOf, Table } from "../../store/declaration.ts";
import { BLOCK_HEAD } from "../../store/own_tables.ts";
import type { View } from "../../store/view.ts";
import {
  ADDRESS_BANDS,
  ADDRESS_RANKS,
  CHAIN_DAY_AGES,
  DAY_TABLES,
  FIGURES_STATE,
  type HistoryStanding,
  RANKS_SHOWN,
} from "../../tables/chain_figures.ts";
import { emptiedTableError, NotPublishedError } from "../parts.ts";
import type { TableReader } from "../store_reader.ts";

export interface IndexedBlock {
  readonly indexed_height: number;
  readonly indexed_hash: string;
}

/** The index's block. Throws, with what to run, unless `tables` hold for it. */
export async function checkCurrent(view: View, tables: readonly Table[]): Promise<IndexedBlock> {
  const daily = tables.some((table) => DAY_TABLES.includes(table));
  const [head] = await view.select(BLOCK_HEAD, { columns: ["indexed_height", "indexed_hash"] });
  if (head === undefined) throw new NotPublishedError("index", `index --full${daily ? " --history" : ""}`);
  const [state] = await view.select(FIGURES_STATE, { columns: ["block_hash", "history"] });
  const history = state?.history as HistoryStanding | undefined, current = state?.block_hash === head.indexed_hash;
  if (daily && (history ?? "none") === "none") throw new NotPublishedError("history", "index --full --history");
  if (daily && (history === "stopped" || !current)) {
    throw new NotPublishedError("history of the newest blocks", "index --full");
  }
  if (!current) throw new NotPublishedError("live rich list at the indexed block", "index --incremental");
  if (tables.includes(CHAIN_DAY_AGES) && history !== "kept") {
    throw new NotPublishedError(
      "history of ages (the build's source lacked the heights of spent coins)",
      "index --full --source files",
    );
  }
  return { indexed_height: head.indexed_height, indexed_hash: head.indexed_hash! };
}

/** `work` reads `tables`, which are among the index's `derived` ones, as of the indexed block. */
export function readFigures<T>(
  reader: TableReader,
  tables: readonly Table[],
  work: (view: View, block: IndexedBlock) => Promise<T>,
): Promise<T> {
  return reader.read(
    [FIGURES_STATE, BLOCK_HEAD, ...tables],
    async (view) => await work(view, await checkCurrent(view, tables)),
  );
}

export interface Ranks extends IndexedBlock {
  /** How many ranks there are. */
  readonly total: number;
  readonly ranks: readonly RowOf<typeof ADDRESS_RANKS>[];
  readonly bands: readonly (RowOf<typeof ADDRESS_BANDS> & { addresses_or_more: bigint; balance_or_more_sat: bigint })[];
}

/** The `limit` ranks that follow rank `after`. */
export function readRanks(reader: TableReader, { after, limit }: { after: number; limit: number }): Promise<Ranks> {
  return readFigures(reader, [ADDRESS_RANKS, ADDRESS_BANDS], async (view, block) => {
    const bands = withCumulative(await view.select(ADDRESS_BANDS));
    const ranks = await view.select(ADDRESS_RANKS, { where: [["rank", ">", after]], limit });
    const total = Math.min(RANKS_SHOWN, Number(bands[0]?.addresses_or_more ?? 0));
    if (ranks.length !== Math.max(0, Math.min(limit, total - after))) {
      throw emptiedTableError(ADDRESS_RANKS.name, "index --full");
    }
    return { ...block, total, ranks, bands };
  });
}

/** Adds to each band the sums of it and all that follow. */
export function withCumulative<Band extends { addresses: bigint; balance_sat: bigint }>(
  bands: readonly Band[],
): (Band & { addresses_or_more: bigint; balance_or_more_sat: bigint })[] {
  let [addresses, balance] = [0n, 0n];
  return bands.toReversed().map((band) => ({
    ...band,
    addresses_or_more: addresses += band.addresses,
    balance_or_more_sat: balance += band.balance_sat,
  })).reverse();
}
