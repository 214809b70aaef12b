import { columnFigure, SINCE_FORMAT_3 } from "../daily_figure.ts";

export const MOVED = columnFigure({
  kind: "flow",
  columns: {
    moved_sat: {
      type: "bigint",
      ...SINCE_FORMAT_3,
      about: "the value of the day's outputs, with change and without coinbases",
      chart: { title: "Value moved", subject: "activity" },
    },
  },
  fromBlock({ coins: { transactions: { count, outputSat } } }, sums) {
    for (let index = 1; index < count; index++) sums.moved_sat.add(outputSat[index]!);
  },
});
