import { columnFigure, ratio, SINCE_FORMAT_3 } from "../daily_figure.ts";

export const SEGWIT = columnFigure({
  kind: "flow",
  columns: {
    segwit_transactions: {
      type: "bigint",
      ...SINCE_FORMAT_3,
      about: "transactions in the day that have a witness, without coinbases",
    },
  },
  ratios: {
    segwit_share: ratio(["segwit_transactions", "transactions"], {
      about: "the share of the transactions that have a witness",
      chart: { title: "SegWit's share of transactions", subject: "activity" },
    }),
  },
  fromBlock({ coins: { transactions: { count, witnessBytes } } }, sums) {
    let withWitness = 0;
    for (let index = 1; index < count; index++) if (witnessBytes[index]! > 0) withWitness++;
    sums.segwit_transactions.add(withWitness);
  },
});
