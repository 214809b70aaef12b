import { columnFigure } from "../daily_figure.ts";

export const TRANSACTIONS = columnFigure({
  kind: "flow",
  columns: {
    transactions: {
      type: "bigint",
      about: "transactions in the day, without coinbases",
      chart: { title: "Transactions", subject: "activity" },
    },
  },
  fromBlock: ({ coins }, sums) => sums.transactions.add(coins.transactions.count - 1),
});
