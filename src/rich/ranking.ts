import { AddressEncoder } from "../bitcoin/address_encoder.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { Holder, Ranking } from "../figures/ranks.ts";
import { RecordLayout } from "../tally/record.ts";
import { type AddressTable, RECORD_START } from "../tally/table.ts";

/** What is kept of each address's coins: their sum, their count and the height of the oldest. */
export const HOLDINGS: RecordLayout = new RecordLayout([{ fold: "sum", when: 0 }, { fold: "count", when: 0 }, {
  fold: "min",
  when: 0,
}]);
export const [BALANCE, COINS, OLDEST_HEIGHT] = [...HOLDINGS.offsets] as [number, number, number];

export interface RichHolder extends Holder {
  readonly coins: number;
  readonly oldestHeight: number;
}

/** Encodes only the addresses that might rank. */
export function rankHoldings(
  { entries, size, entryWords }: AddressTable,
  network: Network,
  ranking: Ranking<RichHolder>,
): void {
  const encoder = new AddressEncoder(network);
  for (let at = 0; at < size * entryWords; at += entryWords) {
    const record = at + RECORD_START;
    const balance = entries[record + BALANCE + 1]! * 2 ** 32 + (entries[record + BALANCE]! >>> 0);
    if (!ranking.count(balance)) continue;
    const [coins, oldestHeight] = [entries[record + COINS]!, entries[record + OLDEST_HEIGHT]!];
    ranking.keep({ address: encoder.textOf(entries, at), balance, coins, oldestHeight });
  }
}
