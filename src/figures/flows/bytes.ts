import { columnFigure } from "../daily_figure.ts";

export const BYTES = columnFigure({
  kind: "flow",
  columns: { bytes: { type: "bigint", about: "the size of the day's blocks, with headers and witnesses" } },
  fromBlock: ({ size }, sums) => sums.bytes.add(size),
});
