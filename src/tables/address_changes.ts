/**
 * Each address's change in each block. Most addresses are paid once and emptied once, and their totals say all of that, so
 * they have no row here. Any other has rows that lead from such totals to those in `address_stats`. Each row starts with
 * the totals before it, so one row gives a past balance, and a lost row shows.
 */
import { declareTable, type RowOf } from "../store/declaration.ts";
import { TableError } from "../store/shape.ts";
import type { AddressRow } from "./address_index.ts";

export const ADDRESS_CHANGES = declareTable({
  name: "address_changes",
  about: "With history: some of one address's changes, packed. The height is that of the last of them.",
  publication: "by block",
  optional: true,
  key: ["address", "height"],
  sqliteOptions: "WITHOUT ROWID",
  columns: { address: { type: "text", bytewise: true }, height: { type: "int" }, changes: { type: "text" } },
});

export type ChangesRow = RowOf<typeof ADDRESS_CHANGES>;

/** What one block does to one address. */
export interface Change {
  readonly height: number;
  readonly received: bigint;
  readonly sent: bigint;
  readonly txCount: number;
}

export function unusedTotals(address: string): AddressRow {
  return {
    address,
    received_sat: 0n,
    sent_sat: 0n,
    tx_count: 0,
    first_height: null,
    last_height: null,
    last_spend_height: null,
  };
}

export function withChange(totals: AddressRow, { height, received, sent, txCount }: Change): AddressRow {
  return {
    address: totals.address,
    received_sat: totals.received_sat + received,
    sent_sat: totals.sent_sat + sent,
    tx_count: totals.tx_count + txCount,
    first_height: totals.first_height ?? height,
    last_height: height,
    last_spend_height: sent > 0n ? height : totals.last_spend_height,
  };
}

/** Holds for the rows of `address_stats` that imply no changes. */
export const HAS_CHANGES_SQL = "first_height <> last_height AND (tx_count <> 2 OR received_sat <> sent_sat)";

/** The changes, oldest first, if only one series of them can give these totals. */
export function impliedChanges(totals: AddressRow): Change[] | undefined {
  const { received_sat: received, sent_sat: sent, tx_count: txCount, first_height, last_height } = totals;
  if (first_height === null) return [];
  if (first_height === last_height) return [{ height: first_height, received, sent, txCount }];
  if (txCount !== 2 || received !== sent) return undefined;
  return [
    { height: first_height, received, sent: 0n, txCount: 1 },
    { height: last_height!, received: 0n, sent, txCount: 1 },
  ];
}

/** The first column in which two totals of one address differ. */
export function differenceOf(one: AddressRow, other: AddressRow): Exclude<keyof AddressRow, "address"> | undefined {
  return (["received_sat", "sent_sat", "tx_count", "first_height", "last_height", "last_spend_height"] as const)
    .find((column) => one[column] !== other[column]);
}

/** It names no address, which may be a wallet's, since a server logs it. */
export function changesLostError(): TableError {
  return new TableError(
    "the store",
    "address_changes does not add up to address_stats: it has lost rows, or is from another backup. " +
      "Rebuild with index --full",
  );
}
