import { columnFigure } from "../daily_figure.ts";

export const SUPPLY = columnFigure({
  kind: "stock",
  columns: {
    supply_sat: {
      type: "bigint",
      about: "the value of all unspent coins at the day's end",
      chart: { title: "Supply", subject: "supply" },
    },
    coins: { type: "bigint", about: "unspent coins at the day's end" },
  },
  fromBlock({ coins: { count, sign, amount } }, sums) {
    let supply = 0;
    let coins = 0;
    for (let coin = 0; coin < count; coin++) {
      supply += sign[coin]! * amount[coin]!;
      coins += sign[coin]!;
    }
    sums.supply_sat.add(supply);
    sums.coins.add(coins);
  },
});
