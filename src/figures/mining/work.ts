import { workOf } from "../../bitcoin/mining.ts";
import { columnFigure, ratio, SINCE_FORMAT_3 } from "../daily_figure.ts";

export const WORK = columnFigure({
  kind: "flow",
  columns: {
    work: { type: "int128", ...SINCE_FORMAT_3, about: "the hashes that the day's blocks are expected to have taken" },
    mining_seconds: {
      type: "bigint",
      ...SINCE_FORMAT_3,
      about: "the time that the day's blocks took, from the median time of the block before them to that of the last",
    },
  },
  ratios: {
    hash_rate: ratio(["work", "mining_seconds"], {
      about: "hashes a second, estimated as the blocks' work over the time that they took",
      chart: { title: "Hash rate", subject: "mining" },
    }),
  },
  fromBlock: ({ bits }, sums) => sums.work.addLarge(workOf(bits)),
  fromDay: ({ seconds }) => ({ mining_seconds: BigInt(seconds) }),
});
