/**
 * Counts transactions by their fee rate. Bands add up over any step, which percentiles do not, so a step's percentiles
 * are read from its bands.
 */
import { WITNESS_SCALE } from "../../bitcoin/block.ts";
import { declareTable } from "../../store/declaration.ts";
import { DAY_COLUMN, DERIVED, tableFigure } from "../daily_figure.ts";

const STEPS_IN_A_DECADE = [100, 120, 150, 200, 300, 400, 500, 600, 800];
const RATE_FLOORS: readonly number[] = [
  0,
  1,
  ...[1, 10, 100, 1000].flatMap((scale) => STEPS_IN_A_DECADE.map((step) => scale * step)),
  1e6,
  2e6,
  5e6,
];
/** Every floor above 1 is a multiple of this, so rates can be looked up in steps of it. */
const RATE_STEP = 10;
/** Rates from this one up are rare, and are searched for instead. */
const LOOKED_UP_RATE_LIMIT = 1e5;

const searchBand = (rate: number): number => RATE_FLOORS.findLastIndex((floor) => rate >= floor);
const BAND_OF_STEP = new Uint8Array(LOOKED_UP_RATE_LIMIT / RATE_STEP);
RATE_FLOORS.forEach((floor, band) => BAND_OF_STEP.fill(band, Math.floor(floor / RATE_STEP)));

/** As in Core's `getblockstats`, a transaction's size is a quarter of its weight, and is not rounded up. */
function bandOfFee(fee: number, weight: number): number {
  const rate = fee * 1000 * WITNESS_SCALE / weight;
  if (rate < 1) return 0;
  return rate < LOOKED_UP_RATE_LIMIT ? BAND_OF_STEP[Math.floor(rate / RATE_STEP)]! : searchBand(rate);
}

export const CHAIN_DAY_FEE_RATES = declareTable({
  ...DERIVED,
  name: "chain_day_fee_rates",
  about: "Each day's transactions by their own fee rate, without coinbases. Empty bands are left out.",
  since: 3,
  key: ["day", "floor_sat_per_kvb"],
  sqliteOptions: "WITHOUT ROWID",
  columns: {
    ...DAY_COLUMN,
    floor_sat_per_kvb: {
      type: "int",
      about: `1000 is 1 sat/vB. It is 0, 1, one of ${STEPS_IN_A_DECADE.join(", ")} times 1 to 1000, or 1, 2 or 5 ` +
        "million; a row ends where the next begins",
    },
    transactions: { type: "bigint" },
    weight: { type: "bigint" },
    fees_sat: { type: "bigint" },
  },
});

export const FEE_RATES = tableFigure({
  kind: "flow",
  table: CHAIN_DAY_FEE_RATES,
  definition: "transactions by fee rate, and at that rate or more; 1000 sat/kvB are 1 sat/vB",
  parts: RATE_FLOORS.map((floor_sat_per_kvb) => ({ floor_sat_per_kvb })),
  ordered: true,
  values: ["transactions", "weight", "fees_sat"],
  total: "transactions",
  share: { name: "weight_share", of: "weight" },
  percentiles: {
    name: "fee_rate_percentiles",
    definition: "the floors of the bands that hold the 10th to the 90th percentile of fee rates, by weight",
    keys: Object.fromEntries([10, 25, 50, 75, 90].map((percent) => [`p${percent}_sat_per_kvb`, percent])),
  },
  fromBlock({ coins: { transactions: { count, inputSat, outputSat, weight } } }, sums) {
    for (let index = 1; index < count; index++) {
      const fee = inputSat[index]! - outputSat[index]!;
      const band = bandOfFee(fee, weight[index]!);
      sums.transactions.add(1, band);
      sums.weight.add(weight[index]!, band);
      sums.fees_sat.add(fee, band);
    }
  },
});
