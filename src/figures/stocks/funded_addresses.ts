import { columnFigure } from "../daily_figure.ts";

export const FUNDED_ADDRESSES = columnFigure({
  kind: "stock",
  columns: {
    funded_addresses: {
      type: "bigint",
      about: "addresses with more than zero at the day's end",
      chart: { title: "Funded addresses", subject: "holders" },
    },
  },
  fromAddress({ balanceBefore, balanceAfter }, sums) {
    sums.funded_addresses.add(Math.sign(balanceAfter) - Math.sign(balanceBefore));
  },
});
