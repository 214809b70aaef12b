import { columnFigure } from "../daily_figure.ts";

export const FEES = columnFigure({
  kind: "flow",
  columns: {
    fees_sat: {
      type: "bigint",
      about: "fees paid in the day, whether or not the miners claimed them",
      chart: { title: "Fees paid", subject: "fees" },
    },
  },
  fromBlock({ coins: { transactions: { count, inputSat, outputSat } } }, sums) {
    for (let index = 1; index < count; index++) sums.fees_sat.add(inputSat[index]! - outputSat[index]!);
  },
});
