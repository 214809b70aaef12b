/**
 * Moves the spare ranks and the days' cohorts into their tables, from the JSON in `address_index_state` where store
 * format 2 keeps them.
 */
import { dateOfDay } from "../../base/days.ts";
import { sum } from "../../base/counts.ts";
import { CHAIN_DAY_COHORTS } from "../../figures/stocks/ages.ts";
import { ADDRESS_RANKS_SPARE, spareRows } from "../../figures/ranks.ts";
import type { Holder } from "../../figures/top_holders.ts";
import { changesBetween, type TableChanges } from "../../store/view.ts";
import { FIGURES_STATE } from "../../tables/chain_figures.ts";
import type { IndexView } from "../../queries/index/reader.ts";
import type { FollowerNotes } from "../sums/figure_rows.ts";
import type { StoredFiguresState } from "./stored_figures.ts";

interface FormatTwoState {
  readonly leaders: { readonly holders: readonly Holder[] };
  /** Each band takes two numbers here: its count of addresses, and then their balance. */
  readonly bands: readonly number[];
  readonly history?: { readonly days: readonly [day: number, firstHeight: number, coins: number, amount: number][] };
}

export function needsMigration({ notes }: StoredFiguresState): boolean {
  return "leaders" in notes;
}

export async function migrationChanges({ tables }: IndexView, state: StoredFiguresState): Promise<TableChanges[]> {
  const { leaders: { holders }, bands, history }: FormatTwoState = JSON.parse(state.row.state as string);
  const notes: FollowerNotes = { holders: holders.length, funded: sum(bands.filter((_, index) => index % 2 === 0)) };
  const changes: TableChanges[] = [
    changesBetween(ADDRESS_RANKS_SPARE, await tables.select(ADDRESS_RANKS_SPARE), spareRows(holders)),
    [FIGURES_STATE, [{ before: state.row, after: { ...state.row, state: JSON.stringify(notes) } }]],
  ];
  if (state.history !== "kept") return changes;
  const cohorts = history!.days.map(([day, , coins, balance_sat]) => ({ day: dateOfDay(day), coins, balance_sat }));
  const stored = await tables.select(CHAIN_DAY_COHORTS);
  return [...changes, changesBetween(CHAIN_DAY_COHORTS, stored, cohorts.filter(({ coins }) => coins !== 0))];
}
