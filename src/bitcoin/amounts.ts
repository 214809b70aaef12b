import { grouped } from "../base/text.ts";

export const SATOSHIS_PER_COIN = 100_000_000;

/** Writes an amount in BTC, exact to the satoshi. */
export function bitcoins(satoshis: number | bigint): string {
  const size = BigInt(satoshis < 0 ? -satoshis : satoshis);
  const coin = BigInt(SATOSHIS_PER_COIN);
  return `${satoshis < 0 ? "−" : ""}${grouped(Number(size / coin))}.${String(size % coin).padStart(8, "0")}`;
}

/** Writes an amount that is not negative for a program to read, with no thousands separators. */
export function plainBitcoins(satoshis: bigint): string {
  return bitcoins(satoshis).replaceAll(",", "");
}
