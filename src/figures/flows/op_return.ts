import { sum } from "../../base/counts.ts";
import { columnFigure, SINCE_FORMAT_3 } from "../daily_figure.ts";

export const OP_RETURN = columnFigure({
  kind: "flow",
  columns: {
    op_return_outputs: {
      type: "bigint",
      ...SINCE_FORMAT_3,
      about: "the day's outputs whose script starts with OP_RETURN, with those of coinbases",
      chart: { title: "OP_RETURN outputs", subject: "activity" },
    },
    op_return_bytes: {
      type: "bigint",
      ...SINCE_FORMAT_3,
      about: "the whole size of the day's scripts that start with OP_RETURN",
      chart: { title: "Bytes in OP_RETURN", subject: "activity" },
    },
  },
  fromBlock({ coins: { opReturnLengths } }, sums) {
    sums.op_return_outputs.add(opReturnLengths.length);
    sums.op_return_bytes.add(sum(opReturnLengths));
  },
});
