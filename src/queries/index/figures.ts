/** Reads the index's ranks, bands and days, and refuses them unless they hold for the indexed block. */
import { ADDRESS_CHANGES } from "../../figures/addresses/changes.ts";
import { ADDRESS_BANDS } from "../../figures/stocks/bands.ts";
import { ADDRESS_RANKS, RANKS_SHOWN } from "../../figures/ranks.ts";
import type { RowOf, Table } from "../../store/declaration.ts";
import {
  FIGURES_STATE,
  HISTORY_TABLES,
  type HistoryStatus,
  TABLES_NEEDING_HEIGHTS,
} from "../../tables/chain_figures.ts";
import { emptiedTableError, ifPublished, NotPublishedError } from "../parts.ts";
import { type IndexReader, type IndexView, readIndex } from "./reader.ts";

export interface IndexedBlock {
  readonly indexed_height: number;
  readonly indexed_hash: string;
}

export type FiguresState = Omit<RowOf<typeof FIGURES_STATE>, "id" | "state" | "history"> & { history: HistoryStatus };

/** Returns undefined if the index has never had figures. The figures may be of another block than the indexed one. */
async function readFiguresState({ tables }: IndexView): Promise<FiguresState | undefined> {
  const [state] = await tables.select(FIGURES_STATE, { columns: ["block_hash", "history", "time_lead"] });
  return state as FiguresState | undefined;
}

const needsHistory = (tables: readonly Table[]): boolean => tables.some((table) => HISTORY_TABLES.includes(table));

export const REBUILD_WITH_HEIGHTS = "index --full --source files";

/** Throws if the index was built in a store format before the one that added this table or figure. */
export function checkBuiltWith({ tip }: IndexView, { name, since = 1 }: Pick<Table, "name" | "since">): void {
  if (since > tip.format) throw new NotPublishedError(`${name} in this index`, "index --full");
}

/** Throws unless `tables` are up to date with the indexed block. The error names the command to run. */
export async function checkCurrent(view: IndexView, tables: readonly Table[]): Promise<FiguresState> {
  const state = await readFiguresState(view);
  const isCurrent = state?.block_hash === view.tip.hash;
  if (needsHistory(tables)) {
    if (state === undefined || state.history === "none") {
      throw new NotPublishedError("history", "index --full --history");
    }
    if (state.history === "stopped" || !isCurrent) {
      throw new NotPublishedError("history of the newest blocks", "index --full");
    }
  }
  if (!isCurrent) throw new NotPublishedError("live rich list at the indexed block", "index --incremental");
  if (tables.some((table) => TABLES_NEEDING_HEIGHTS.includes(table)) && state.history !== "kept") {
    throw new NotPublishedError(
      "history of ages (the build's source lacked the heights of spent coins)",
      REBUILD_WITH_HEIGHTS,
    );
  }
  for (const table of tables) checkBuiltWith(view, table);
  return state;
}

export function indexedBlockOf({ tip }: IndexView): IndexedBlock {
  return { indexed_height: tip.height, indexed_hash: tip.hash };
}

/** Runs `work` on the index, after checking that `tables` are up to date with its block. */
export function readFigures<T>(
  reader: IndexReader,
  tables: readonly Table[],
  work: (view: IndexView, state: FiguresState) => Promise<T>,
): Promise<T> {
  const command = needsHistory(tables) ? "index --full --history" : "index --full";
  return readIndex(reader, (view) => checkCurrent(view, tables).then((state) => work(view, state)), command);
}

export interface RankedAddresses extends IndexedBlock {
  /** The whole list has this many ranks. */
  readonly total: number;
  readonly ranks: readonly RowOf<typeof ADDRESS_RANKS>[];
  readonly bands: readonly (RowOf<typeof ADDRESS_BANDS> & { addresses_or_more: bigint; balance_or_more_sat: bigint })[];
}

/** Reads the `limit` ranks that follow rank `after`. */
export async function ranksIn(
  view: IndexView,
  { after, limit }: { after: number; limit: number },
): Promise<RankedAddresses> {
  await checkCurrent(view, [ADDRESS_RANKS, ADDRESS_BANDS]);
  const bands = withCumulative(await view.tables.select(ADDRESS_BANDS));
  const ranks = await view.tables.select(ADDRESS_RANKS, { where: [["rank", ">", after]], limit });
  const total = Math.min(RANKS_SHOWN, Number(bands[0]?.addresses_or_more ?? 0));
  if (ranks.length !== Math.max(0, Math.min(limit, total - after))) {
    throw emptiedTableError(ADDRESS_RANKS.name, "index --full");
  }
  return { ...indexedBlockOf(view), total, ranks, bands };
}

/** Adds to each band the sums over that band and all larger ones. */
export function withCumulative<Band extends { addresses: bigint; balance_sat: bigint }>(
  bands: readonly Band[],
): (Band & { addresses_or_more: bigint; balance_or_more_sat: bigint })[] {
  let addresses = 0n;
  let balance = 0n;
  return bands.toReversed().map((band) => {
    addresses += band.addresses;
    balance += band.balance_sat;
    return { ...band, addresses_or_more: addresses, balance_or_more_sat: balance };
  }).reverse();
}

/** Tells whether each address's changes are known up to the indexed block. */
export async function hasHistory(view: IndexView): Promise<boolean> {
  return await ifPublished(checkCurrent(view, [ADDRESS_CHANGES])) !== undefined;
}

export async function historyIn(reader: IndexReader): Promise<HistoryStatus> {
  return (await reader.read(readFiguresState))?.history ?? "none";
}
