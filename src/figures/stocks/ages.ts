/**
 * Counts unspent coins by age. The block rule counts the coins that a block makes and spends. The rest move into older
 * bands as days pass, so the figure remembers how many coins are left of each day's cohort: the coins made on that day.
 */
import { sum } from "../../base/counts.ts";
import { dateOfDay, dayOfDate } from "../../base/days.ts";
import { declareTable, type Row } from "../../store/declaration.ts";
import { DAY_COLUMN, type DaySum, DERIVED, type Sums, SUPPLY_SHARE, tableFigure } from "../daily_figure.ts";

export const AGE_FLOORS: readonly number[] = [0, 1, 7, 30, 90, 180, 365, 730, 1095, 1825, 2555, 3650];
const BAND_OF_AGE = Uint8Array.from(
  { length: AGE_FLOORS.at(-1)! + 1 },
  (_, age) => AGE_FLOORS.findLastIndex((floor) => age >= floor),
);

export function bandOfAge(days: number): number {
  return BAND_OF_AGE[Math.min(days, BAND_OF_AGE.length - 1)]!;
}

export const AGE_COLUMNS = {
  min_age_days: { type: "int", about: `one of ${AGE_FLOORS.join(", ")}; a row ends where the next begins` },
  coins: { type: "bigint" },
  balance_sat: { type: "bigint" },
} as const;

export const CHAIN_DAY_AGES = declareTable({
  ...DERIVED,
  name: "chain_day_ages",
  about: "Unspent coins by whole days since their block's day, at each day's end. Ages with no coin are left out.",
  key: ["day", "min_age_days"],
  columns: { ...DAY_COLUMN, ...AGE_COLUMNS },
});

export const CHAIN_DAY_COHORTS = declareTable({
  ...DERIVED,
  name: "chain_day_cohorts",
  about: "The coins that each day made and that are unspent at the indexed block. Days with none are left out.",
  key: ["day"],
  columns: { ...DAY_COLUMN, coins: { type: "bigint" }, balance_sat: { type: "bigint" } },
});

/** `cohort_coins` and `cohort_sat` are summed on the day that made the coin, by its age when it was made or spent. */
type SumName = "coins" | "balance_sat" | "cohort_coins" | "cohort_sat" | "undated";

/**
 * Moves the cohorts' coin counts, or their values, through the age bands. Returns a function that gives what is left of
 * a day's cohort at the end.
 */
function ageCohorts(
  stored: ReadonlyMap<number, number>,
  { byAge, byCohort }: { byAge: DaySum; byCohort: DaySum },
  days: readonly number[],
): (madeOn: number) => number {
  const leftAtBand = (madeOn: number, band: number): number => {
    let left = stored.get(madeOn) ?? 0;
    for (let younger = 0; younger < band; younger++) left += Number(byCohort.on(madeOn, younger));
    return left;
  };
  for (let next = 1; next < days.length; next++) {
    // Coins grow older on days without a block too.
    for (let day = days[next - 1]! + 1; day <= days[next]!; day++) {
      for (let band = 1; band < AGE_FLOORS.length; band++) {
        const entering = leftAtBand(day - AGE_FLOORS[band]!, band);
        byAge.addOn(days[next]!, entering, band);
        byAge.addOn(days[next]!, -entering, band - 1);
      }
    }
  }
  return (madeOn) => leftAtBand(madeOn, AGE_FLOORS.length);
}

function advance(stored: readonly Row[], sums: Sums<SumName>, days: readonly number[]): Row[] {
  const storedDays = stored.map(({ day }) => dayOfDate(day as string));
  const column = (name: string): Map<number, number> =>
    new Map(stored.map((row, index) => [storedDays[index]!, Number(row[name])]));
  const coinsLeft = ageCohorts(column("coins"), { byAge: sums.coins, byCohort: sums.cohort_coins }, days);
  const valueLeft = ageCohorts(column("balance_sat"), { byAge: sums.balance_sat, byCohort: sums.cohort_sat }, days);
  // A reorg may bring back a coin of a day that had none left.
  return [...new Set([...storedDays, ...sums.cohort_coins.days()])].filter((day) => coinsLeft(day) !== 0)
    .map((day) => ({ day: dateOfDay(day), coins: coinsLeft(day), balance_sat: valueLeft(day) }));
}

export const AGES = tableFigure<SumName>({
  kind: "stock",
  needsHeights: true,
  table: CHAIN_DAY_AGES,
  definition: "unspent coins by age in days, and at that age or more",
  parts: AGE_FLOORS.map((min_age_days) => ({ min_age_days })),
  ordered: true,
  values: ["coins", "balance_sat"],
  total: "coins",
  share: SUPPLY_SHARE,
  ageing: { table: CHAIN_DAY_COHORTS, sums: ["cohort_coins", "cohort_sat", "undated"], advance },
  fromBlock({ day, dayOfHeight, coins: { count, sign, amount, height } }, sums) {
    for (let coin = 0; coin < count; coin++) {
      if (height[coin] === 0) {
        sums.undated.add(1);
        continue;
      }
      const madeOn = dayOfHeight[height[coin]!]!;
      const band = bandOfAge(day - madeOn);
      const value = sign[coin]! * amount[coin]!;
      sums.coins.add(sign[coin]!, band);
      sums.balance_sat.add(value, band);
      sums.cohort_coins.addOn(madeOn, sign[coin]!, band);
      sums.cohort_sat.addOn(madeOn, value, band);
    }
  },
});

/** Returns how many spent coins came without a height. If any did, the ages are not known. */
export function countUndatedCoins({ undated }: Sums<SumName>): number {
  return Math.abs(sum(undated.days().map((day) => Number(undated.on(day)))));
}
