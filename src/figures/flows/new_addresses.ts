import { columnFigure } from "../daily_figure.ts";

export const NEW_ADDRESSES = columnFigure({
  kind: "flow",
  columns: {
    new_addresses: {
      type: "bigint",
      about: "addresses that were active for the first time",
      chart: { title: "New addresses", subject: "activity" },
    },
  },
  fromAddress: ({ isNew }, sums) => sums.new_addresses.add(isNew ? 1 : 0),
});
