import { BLOCK_WEIGHT_MAX, weightOf } from "../../bitcoin/block.ts";
import { columnFigure, ratio, SINCE_FORMAT_3 } from "../daily_figure.ts";

export const WEIGHT = columnFigure({
  kind: "flow",
  columns: {
    weight: { type: "bigint", ...SINCE_FORMAT_3, about: "the weight of the day's blocks, with headers and coinbases" },
  },
  ratios: {
    used_space_share: ratio(
      ["weight", "blocks"],
      {
        about: "the blocks' weight, as a share of the 4 million units that each may have",
        chart: { title: "Block space used", subject: "fees" },
      },
      (_weight, blocks) => BLOCK_WEIGHT_MAX * blocks,
    ),
  },
  fromBlock({ size, coins: { transactions: { count, witnessBytes } } }, sums) {
    let witness = 0;
    for (let index = 0; index < count; index++) witness += witnessBytes[index]!;
    sums.weight.add(weightOf(size, witness));
  },
});
