/**
 * Stores what each block did to each address. Most addresses are paid once and emptied once, which their totals already
 * tell, so they have no row here. Any other address has rows that lead up to its totals in `address_stats`. Each row
 * starts with the totals before it, so one row gives a past balance, and a lost row can be detected.
 */
import { declareTable, type Row, type RowOf, type Value } from "../../store/declaration.ts";
import { TableError } from "../../store/shape.ts";
import { type AddressRecord, type RecordColumn, TOTALS_AT } from "./record.ts";
import type { AddressRow } from "./totals.ts";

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
  /** Holds this block's own value for each added column. */
  readonly added?: Row;
}

/** Combines two values of a column. `later` must come from a later block than `earlier`. */
function combine({ fold }: RecordColumn, earlier: Value, later: Value): Value {
  if (fold === "min") return earlier ?? later;
  if (fold === "max") return later ?? earlier;
  return fold === "sum" ? (earlier as bigint) + (later as bigint) : (earlier as number) + (later as number);
}

/** Returns the totals after `changes`, which are oldest first. */
export function withChanges({ added }: AddressRecord, before: AddressRow, changes: readonly Change[]): AddressRow {
  const totals: { -readonly [Name in keyof AddressRow]: AddressRow[Name] } & Record<string, Value> = { ...before };
  for (const change of changes) {
    totals.received_sat += change.received;
    totals.sent_sat += change.sent;
    totals.tx_count += change.txCount;
    totals.first_height ??= change.height;
    totals.last_height = change.height;
    if (change.sent > 0n) totals.last_spend_height = change.height;
    for (const column of added) {
      totals[column.name] = combine(column, totals[column.name]!, change.added![column.name]!);
    }
  }
  return totals;
}

/** Returns an SQL condition for the rows of `address_stats` that must have rows in `address_changes`. */
export function hasChangesSql({ added }: AddressRecord): string {
  return `first_height <> last_height${added.length > 0 ? "" : " AND (tx_count <> 2 OR received_sat <> sent_sat)"}`;
}

/** Returns the changes, oldest first, if only one series of changes can give these totals. */
export function impliedChanges({ added }: AddressRecord, totals: AddressRow): Change[] | undefined {
  const { received_sat: received, sent_sat: sent, tx_count: txCount, first_height, last_height } = totals;
  if (first_height === null) return [];
  if (first_height === last_height) return [{ height: first_height, received, sent, txCount, added: totals }];
  // Nothing says how an added column divides between two blocks.
  if (txCount !== 2 || received !== sent || added.length > 0) return undefined;
  return [
    { height: first_height, received, sent: 0n, txCount: 1 },
    { height: last_height!, received: 0n, sent, txCount: 1 },
  ];
}

/** Does the test of `impliedChanges` on a record's words. Returns how many changes the totals imply, or 0. */
export function impliedCountAt({ added }: AddressRecord, words: Int32Array, at: number): number {
  const { first_height, last_height, tx_count, received_sat, sent_sat } = TOTALS_AT;
  if (words[at + first_height] === words[at + last_height]) return 1;
  const isEmptied = words[at + received_sat] === words[at + sent_sat] &&
    words[at + received_sat + 1] === words[at + sent_sat + 1];
  return words[at + tx_count] === 2 && isEmptied && added.length === 0 ? 2 : 0;
}

/** The message names no address, because a server logs it and the address may be from someone's wallet. */
export function changesLostError(): TableError {
  return new TableError(
    "the store",
    "address_changes does not add up to address_stats: it has lost rows, or is from another backup. " +
      "Rebuild with index --full",
  );
}
