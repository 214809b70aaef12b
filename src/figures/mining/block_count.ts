import { columnFigure } from "../daily_figure.ts";

export const BLOCK_COUNT = columnFigure({
  kind: "flow",
  columns: { blocks: { type: "int", about: "blocks in the day" } },
  fromBlock: (_block, sums) => sums.blocks.add(1),
});
