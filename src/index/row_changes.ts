import { BitcensusError } from "../base/errors.ts";
import type { IndexStep } from "../store/index_store.ts";
import type { AddressRow } from "../store/row_batch.ts";
import type { AddressDelta } from "./deltas.ts";

const AMOUNT_MAX = 2n ** 63n - 1n;

export type RowChanges = Pick<IndexStep, "rows" | "removed" | "journal" | "heightsExact">;
type Rows = ReadonlyMap<string, AddressRow>;

/** A journal has a line for each address: its row's columns, or the address alone if it had no row. */
function journalLine(address: string, row: AddressRow | undefined): string {
  if (row === undefined) return address;
  const { received_sat, sent_sat, tx_count, first_height, last_height, last_spend_height } = row;
  return [address, received_sat, sent_sat, tx_count, first_height, last_height, last_spend_height].join(",");
}

export function applying(deltas: readonly AddressDelta[], before: Rows, height: number): RowChanges {
  const rows = deltas.map(({ address, received, sent, txCount }): AddressRow => {
    const old = before.get(address);
    const row = {
      address,
      received_sat: (old?.received_sat ?? 0n) + received,
      sent_sat: (old?.sent_sat ?? 0n) + sent,
      tx_count: (old?.tx_count ?? 0) + txCount,
      first_height: old?.first_height ?? height,
      last_height: height,
      last_spend_height: sent > 0n ? height : old?.last_spend_height ?? null,
    };
    if (row.received_sat <= AMOUNT_MAX && row.sent_sat <= AMOUNT_MAX) return row;
    throw new BitcensusError(`The totals of ${address} are too large for the table's 64-bit columns`);
  });
  const journal = deltas.map(({ address }) => journalLine(address, before.get(address))).join("\n");
  return { rows, removed: [], journal, heightsExact: true };
}

export function restoring(journal: string): RowChanges {
  const height = (text: string | undefined): number | null => text ? Number(text) : null;
  const lines = journal === "" ? [] : journal.split("\n").map((line) => line.split(","));
  const rows = lines.filter((fields) => fields.length > 1).map((
    [address, received, sent, count, first, last, spend],
  ) => ({
    address: address!,
    received_sat: BigInt(received!),
    sent_sat: BigInt(sent!),
    tx_count: Number(count),
    first_height: height(first),
    last_height: height(last),
    last_spend_height: height(spend),
  }));
  return { rows, removed: lines.filter((fields) => fields.length === 1).flat(), heightsExact: true };
}

/** Takes a block out with no journal. What the last heights were before it is lost, so they become upper bounds. */
export function subtracting(deltas: readonly AddressDelta[], before: Rows, height: number): RowChanges {
  const below = (value: number | null): number | null => value === null ? null : Math.min(value, height - 1);
  const rows = deltas.map(({ address, received, sent, txCount }): AddressRow => {
    const old = before.get(address);
    if (old === undefined || old.received_sat < received || old.sent_sat < sent || old.tx_count < txCount) {
      throw new BitcensusError(
        `Cannot undo block ${height}: the index holds less for ${address} than that block gave it. Run index --full`,
      );
    }
    return {
      ...old,
      received_sat: old.received_sat - received,
      sent_sat: old.sent_sat - sent,
      tx_count: old.tx_count - txCount,
      last_height: below(old.last_height),
      last_spend_height: old.sent_sat === sent ? null : below(old.last_spend_height),
    };
  });
  const kept = rows.filter((row) => row.tx_count > 0);
  const removed = rows.filter((row) => row.tx_count === 0).map((row) => row.address);
  return { rows: kept, removed, heightsExact: kept.length === 0 };
}
