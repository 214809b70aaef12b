import { SATOSHIS_PER_COIN } from "../../bitcoin/amounts.ts";
import { columnFigure, SINCE_FORMAT_3 } from "../daily_figure.ts";

export const COIN_DAYS = columnFigure({
  kind: "flow",
  needsHeights: true,
  columns: {
    coin_days_destroyed: {
      type: "float",
      ...SINCE_FORMAT_3,
      about: "the sum, over the coins spent in the day, of each one's BTC times its age in whole days",
      chart: { title: "Coin-days destroyed", subject: "holders" },
      beside: ["satoshi_days_destroyed"],
      compute: (satoshiDays) => satoshiDays / SATOSHIS_PER_COIN,
    },
    satoshi_days_destroyed: {
      type: "int128",
      ...SINCE_FORMAT_3,
      about: "the coin-days destroyed, exactly, in satoshis times days",
    },
  },
  fromBlock({ day, dayOfHeight, coins }, sums) {
    const { count, amount, height } = coins;
    for (let coin = 0; coin < count; coin++) {
      if (!coins.isSpent(coin)) continue;
      const age = day - dayOfHeight[height[coin]!]!;
      const satoshiDays = amount[coin]! * age;
      if (satoshiDays <= Number.MAX_SAFE_INTEGER) sums.satoshi_days_destroyed.add(satoshiDays);
      else sums.satoshi_days_destroyed.addLarge(BigInt(amount[coin]!) * BigInt(age));
    }
  },
});
