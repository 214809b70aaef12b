import { difficultyOf } from "../../bitcoin/mining.ts";
import { columnFigure, SINCE_FORMAT_3 } from "../daily_figure.ts";

export const DIFFICULTY = columnFigure({
  kind: "stock",
  columns: {
    difficulty: {
      type: "float",
      ...SINCE_FORMAT_3,
      about: "the difficulty of the day's last block",
      chart: { title: "Difficulty", subject: "mining" },
    },
  },
  fromDay: ({ bits }) => ({ difficulty: bits === null ? null : difficultyOf(bits) }),
});
