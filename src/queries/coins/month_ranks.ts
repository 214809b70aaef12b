/** Reads the largest balances at a month's end. */
import { dateOfMonth, DAY_MS, dayOfDate, monthOfDay } from "../../base/days.ts";
import { UsageError } from "../../base/errors.ts";
import { ADDRESS_RANK_MONTHS, MONTH_RANKS } from "../../figures/rank_months.ts";
import { CHAIN_DAY_BANDS } from "../../figures/stocks/bands.ts";
import type { Row } from "../../store/declaration.ts";
import type { Condition } from "../../store/query.ts";
import { CHAIN_DAYS } from "../../tables/chain_figures.ts";
import { checkCurrent, type RankedAddresses, withCumulative } from "../index/figures.ts";
import type { IndexView } from "../index/reader.ts";
import type { Moment } from "../moments.ts";
import { emptiedTableError } from "../parts.ts";
import { periodOf } from "../series/periods.ts";

export interface MonthRanks extends Pick<RankedAddresses, "ranks" | "bands"> {
  /** This is the last date of the month. */
  readonly monthEnd: string;
  readonly height: number;
}

const monthOf = ({ day }: Row): number => monthOfDay(dayOfDate(day as string));

async function lastDay({ tables }: IndexView, ...where: Condition[]): Promise<Row | undefined> {
  const columns = ["day", "last_height", "funded_addresses"];
  return (await tables.select(CHAIN_DAYS, { columns, where, last: true, limit: 1 }))[0];
}

/** Returns the first month that has not ended at the moment. Throws if a month may have ended that the index lacks. */
async function firstOpenMonth(view: IndexView, moment: Moment): Promise<number> {
  const newest = await lastDay(view);
  const indexedMonth = newest === undefined ? -Infinity : monthOf(newest);
  if ("height" in moment && moment.height <= view.tip.height) {
    const next = await lastDay(view, ["first_height", "<=", moment.height + 1]);
    return next === undefined ? 0 : monthOf(next);
  }
  const month = "timeMs" in moment ? monthOfDay(Math.floor((moment.timeMs + 1) / DAY_MS)) : Infinity;
  if (month <= indexedMonth) return Math.max(0, month);
  throw new UsageError(
    `That is past the months that the index has finished. It is at block ${view.tip.height}, of ${
      newest?.day ?? "no day"
    }. ` +
      "Ask about an earlier moment, or about none for the latest. To apply new blocks, run: bitcensus index --incremental",
  );
}

/** Reads the ranks of the last month that had ended at the moment. */
export async function readMonthRanks(view: IndexView, moment: Moment): Promise<MonthRanks> {
  await checkCurrent(view, [ADDRESS_RANK_MONTHS, CHAIN_DAYS, CHAIN_DAY_BANDS]);
  const end = await lastDay(view, ["day", "<", dateOfMonth(await firstOpenMonth(view, moment))]);
  if (end === undefined) throw new UsageError("Ranks are kept for the end of each month, and none had ended by then");
  const rows = await view.tables.select(ADDRESS_RANK_MONTHS, { where: [["month", "=", dateOfMonth(monthOf(end))]] });
  const bandRows = await view.tables.select(CHAIN_DAY_BANDS, { where: [["day", "=", end.day!]] });
  const bands = withCumulative(bandRows.map(({ day: _, ...band }) => band));
  const isWhole = rows.length === Math.min(MONTH_RANKS, Number(end.funded_addresses));
  if (!isWhole) throw emptiedTableError(ADDRESS_RANK_MONTHS.name, "index --full");
  if (rows.some(({ height }) => height !== end.last_height)) throw emptiedTableError(CHAIN_DAYS.name, "index --full");
  if ((bands[0]?.addresses_or_more ?? 0n) !== end.funded_addresses) {
    throw emptiedTableError(CHAIN_DAY_BANDS.name, "index --full");
  }
  const ranks = rows.map(({ rank, address, balance_sat }) => ({ rank, address, balance_sat }));
  return { monthEnd: periodOf(end.day as string, "month").last, height: end.last_height as number, ranks, bands };
}
