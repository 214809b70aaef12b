import { SCRIPT_TYPES } from "../../bitcoin/script_type.ts";
import { declareTable } from "../../store/declaration.ts";
import { DAY_COLUMN, DERIVED, SUPPLY_SHARE, tableFigure } from "../daily_figure.ts";

export const SCRIPT_COLUMNS = {
  script_type: { type: "text", bytewise: true, about: "as Bitcoin Core names it" },
  coins: { type: "bigint" },
  balance_sat: { type: "bigint" },
} as const;

export const CHAIN_DAY_SCRIPTS = declareTable({
  ...DERIVED,
  name: "chain_day_scripts",
  about: "Unspent coins by script type, at each day's end. Types with no coin are left out.",
  key: ["day", "script_type"],
  columns: {
    ...DAY_COLUMN,
    ...SCRIPT_COLUMNS,
    reused_sat: { type: "bigint", about: "the part that is at addresses which have spent more than zero before" },
  },
});

export const SCRIPTS = tableFigure({
  kind: "stock",
  table: CHAIN_DAY_SCRIPTS,
  definition: "unspent coins by script type, and the part at addresses that have spent before",
  parts: SCRIPT_TYPES.map((script_type) => ({ script_type })),
  values: ["coins", "balance_sat", "reused_sat"],
  total: "coins",
  share: SUPPLY_SHARE,
  fromBlock({ coins: { count, sign, amount, scriptType } }, sums) {
    for (let coin = 0; coin < count; coin++) {
      sums.coins.add(sign[coin]!, scriptType[coin]);
      sums.balance_sat.add(sign[coin]! * amount[coin]!, scriptType[coin]);
    }
  },
  fromAddress({ scriptType, hasSpentBefore, hasSpentAfter, balanceBefore, balanceAfter }, sums) {
    if (hasSpentAfter) sums.reused_sat.add(balanceAfter - (hasSpentBefore ? balanceBefore : 0), scriptType);
  },
});
