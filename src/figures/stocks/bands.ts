/** Counts addresses by the size of their balance, at the indexed block and at each day's end. */
import { declareTable } from "../../store/declaration.ts";
import { DAY_COLUMN, DERIVED, SUPPLY_SHARE, tableFigure } from "../daily_figure.ts";

/** Bucket 0 holds 1 to 999 satoshis. Its floor is 0, as in the tables of the program that bitcensus replaces. */
export const BAND_FLOORS: readonly number[] = Array.from(
  { length: 13 },
  (_, bucket) => bucket === 0 ? 0 : 10 ** (bucket + 2),
);

export const BAND_COLUMNS = {
  bucket: { type: "int", about: "0 is 1 to 999 sat; n starts at 10^(n+2) sat, up to 12" },
  floor_sat: { type: "bigint" },
  addresses: { type: "bigint" },
  balance_sat: { type: "bigint" },
} as const;

export const ADDRESS_BANDS = declareTable({
  ...DERIVED,
  name: "address_bands",
  about: "Addresses and their balance by size, at the indexed block. Empty buckets are left out.",
  key: ["bucket"],
  columns: BAND_COLUMNS,
});

export const CHAIN_DAY_BANDS = declareTable({
  ...DERIVED,
  name: "chain_day_bands",
  about: "Addresses and their balance by size, at each day's end. Empty buckets are left out.",
  key: ["day", "bucket"],
  columns: { ...DAY_COLUMN, ...BAND_COLUMNS },
});

export type Band = Readonly<Record<keyof typeof BAND_COLUMNS, number>>;

export function bandOf(balance: number): number {
  let bucket = 0;
  while (bucket < BAND_FLOORS.length - 1 && balance >= BAND_FLOORS[bucket + 1]!) bucket++;
  return bucket;
}

export const BANDS = tableFigure({
  kind: "stock",
  table: CHAIN_DAY_BANDS,
  definition: "addresses and their balance by size, and at that size or more",
  parts: BAND_FLOORS.map((floor_sat, bucket) => ({ bucket, floor_sat })),
  ordered: true,
  values: ["addresses", "balance_sat"],
  total: "funded_addresses",
  share: SUPPLY_SHARE,
  fromAddress({ balanceBefore, balanceAfter }, sums) {
    if (balanceBefore > 0) {
      const bucket = bandOf(balanceBefore);
      sums.addresses.add(-1, bucket);
      sums.balance_sat.add(-balanceBefore, bucket);
    }
    if (balanceAfter > 0) {
      const bucket = bandOf(balanceAfter);
      sums.addresses.add(1, bucket);
      sums.balance_sat.add(balanceAfter, bucket);
    }
  },
});
