import { columnFigure, SINCE_FORMAT_3 } from "../daily_figure.ts";

export const INPUTS_AND_OUTPUTS = columnFigure({
  kind: "flow",
  columns: {
    inputs: {
      type: "bigint",
      ...SINCE_FORMAT_3,
      about: "inputs in the day, without the coinbases'",
      chart: { title: "Transaction inputs", subject: "activity" },
    },
    outputs: {
      type: "bigint",
      ...SINCE_FORMAT_3,
      about: "outputs in the day, with the coinbases' and unspendable ones",
      chart: { title: "Transaction outputs", subject: "activity" },
    },
  },
  fromBlock({ coins }, sums) {
    sums.inputs.add(coins.inputCount);
    sums.outputs.add(coins.outputCount);
  },
});
