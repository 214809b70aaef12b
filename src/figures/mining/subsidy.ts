import { subsidyAt } from "../../bitcoin/mining.ts";
import { columnFigure, ratio, SINCE_FORMAT_3 } from "../daily_figure.ts";

export const SUBSIDY = columnFigure({
  kind: "flow",
  columns: {
    subsidy_sat: {
      type: "bigint",
      ...SINCE_FORMAT_3,
      about: "the new coins that the day's blocks could claim, whether or not they did",
      chart: { title: "Block subsidy", subject: "mining" },
    },
  },
  ratios: {
    fee_share: ratio(
      ["fees_sat", "subsidy_sat"],
      {
        about: "the fees, as a share of the fees and the subsidy together",
        chart: { title: "Fees' share of miners' income", subject: "fees" },
      },
      (fees, subsidy) => fees + subsidy,
    ),
  },
  fromBlock: ({ height, network }, sums) => sums.subsidy_sat.add(subsidyAt(height, network)),
});
