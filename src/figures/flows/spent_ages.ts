import { declareTable } from "../../store/declaration.ts";
import { DAY_COLUMN, DERIVED, tableFigure } from "../daily_figure.ts";
import { AGE_COLUMNS, AGES, bandOfAge } from "../stocks/ages.ts";

export const CHAIN_DAY_SPENT_AGES = declareTable({
  ...DERIVED,
  name: "chain_day_spent_ages",
  about: "The coins spent in each day, by whole days since their block's day. Ages with no coin are left out.",
  since: 3,
  key: ["day", "min_age_days"],
  sqliteOptions: "WITHOUT ROWID",
  columns: {
    ...DAY_COLUMN,
    min_age_days: AGE_COLUMNS.min_age_days,
    coins: { type: "bigint" },
    spent_sat: { type: "bigint" },
  },
});

export const SPENT_AGES = tableFigure({
  kind: "flow",
  needsHeights: true,
  table: CHAIN_DAY_SPENT_AGES,
  definition: "spent coins by their age in days, and at that age or more",
  parts: AGES.parts,
  ordered: true,
  values: ["coins", "spent_sat"],
  total: "inputs",
  share: { name: "spent_share", of: "spent_sat" },
  fromBlock({ day, dayOfHeight, coins }, sums) {
    const { count, amount, height } = coins;
    for (let coin = 0; coin < count; coin++) {
      if (!coins.isSpent(coin)) continue;
      const band = bandOfAge(day - dayOfHeight[height[coin]!]!);
      sums.coins.add(1, band);
      sums.spent_sat.add(amount[coin]!, band);
    }
  },
});
