import { AddressEncoder } from "../bitcoin/address_encoder.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { Ranking } from "../figures/ranks.ts";
import type { Holder } from "../figures/top_holders.ts";
import { RecordLayout } from "../tally/record.ts";
import { type AddressTable, RECORD_START } from "../tally/table.ts";

/** Each address's record holds the sum of its coins, their count, and the height of the oldest. */
export const HOLDINGS: RecordLayout = new RecordLayout([
  { fold: "sum", when: 0 },
  { fold: "count", when: 0 },
  { fold: "min", when: 0 },
]);
export const BALANCE_AT: number = HOLDINGS.offsets[0]!;
export const COINS_AT: number = HOLDINGS.offsets[1]!;
export const OLDEST_HEIGHT_AT: number = HOLDINGS.offsets[2]!;

export interface RichHolder extends Holder {
  readonly coins: number;
  readonly oldestHeight: number;
}

/** Adds a table's addresses to the ranking. Only those that might rank are encoded as text. */
export function rankHoldings(
  { entries, size, entryWords }: AddressTable,
  network: Network,
  ranking: Ranking<RichHolder>,
): void {
  const encoder = new AddressEncoder(network);
  for (let at = 0; at < size * entryWords; at += entryWords) {
    const record = at + RECORD_START;
    const balance = entries[record + BALANCE_AT + 1]! * 2 ** 32 + (entries[record + BALANCE_AT]! >>> 0);
    if (!ranking.count(balance)) continue;
    const coins = entries[record + COINS_AT]!;
    const oldestHeight = entries[record + OLDEST_HEIGHT_AT]!;
    ranking.keep({ address: encoder.textOf(entries, at), balance, coins, oldestHeight });
  }
}
