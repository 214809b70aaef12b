import { columnFigure } from "../daily_figure.ts";

export const FEES = columnFigure({
  kind: "flow",
  columns: {
    fees_sat: { type: "bigint", about: "fees paid in the day, whether or not the miners claimed them", chart: "Fees" },
  },
  fromBlock({ coins: { count, transaction, sign, amount } }, sums) {
    let fees = 0;
    for (let coin = 0; coin < count; coin++) {
      const isCoinbase = transaction[coin] === 0;
      if (!isCoinbase) fees += sign[coin]! < 0 ? amount[coin]! : -amount[coin]!;
    }
    sums.fees_sat.add(fees);
  },
});
