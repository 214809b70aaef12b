import { columnFigure } from "../daily_figure.ts";

export const ACTIVE_ADDRESSES = columnFigure({
  kind: "distinct",
  columns: {
    active_addresses: {
      type: "bigint",
      about: "different addresses that were paid or spent from in the day, even for zero",
      chart: { title: "Active addresses", subject: "activity" },
    },
  },
  fromAddress: ({ isNewToday }, sums) => sums.active_addresses.add(isNewToday ? 1 : 0),
});
