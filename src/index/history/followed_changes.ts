/** What the follower does to `address_changes`. It reads no row to apply a block, and one for each address to undo one. */
import type { TableChanges } from "../../store/block_engine.ts";
import {
  ADDRESS_CHANGES,
  changesLostError,
  type ChangesRow,
  differenceOf,
  impliedChanges,
  unusedTotals,
  withChange,
} from "../../tables/address_changes.ts";
import type { AddressRow } from "../../tables/address_index.ts";
import { packRow, unpackRow } from "../../tables/change_packing.ts";

/** An address's row before and after a step of the follower. */
export interface AddressMove {
  readonly address: string;
  readonly before: AddressRow | undefined;
  readonly after: AddressRow | undefined;
}

export function changesApplied(moves: readonly AddressMove[], height: number): TableChanges {
  const rows = moves.flatMap(({ before, after }) =>
    impliedChanges(after!) !== undefined ? [] : packRow(before!, [{
      height,
      received: after!.received_sat - before!.received_sat,
      sent: after!.sent_sat - before!.sent_sat,
      txCount: after!.tx_count - before!.tx_count,
    }])
  );
  return { table: ADDRESS_CHANGES.name, rows, removed: [], before: [] };
}

export interface ChangesUndone {
  readonly changes: TableChanges;
  /** By address, its totals before the block. */
  readonly earlier: ReadonlyMap<string, AddressRow>;
}

/** Takes out the last block. `touched` are the totals of its addresses, and `found` their rows that end at its height. */
export function changesUndone(
  touched: readonly AddressRow[],
  found: readonly ChangesRow[],
  height: number,
): ChangesUndone {
  const [byAddress, earlier] = [new Map(found.map((row) => [row.address, row])), new Map<string, AddressRow>()];
  const rows: ChangesRow[] = [];
  for (const totals of touched) {
    const { address } = totals, row = byAddress.get(address);
    const { before, changes } = row === undefined
      ? { before: unusedTotals(address), changes: impliedChanges(totals) ?? [] }
      : unpackRow(row, totals.first_height!);
    if (differenceOf(changes.reduce(withChange, before), totals) !== undefined) throw changesLostError();
    const kept = changes.slice(0, -1), without = kept.reduce(withChange, before);
    earlier.set(address, without);
    if (kept.length > 0 && impliedChanges(without) === undefined) rows.push(packRow(before, kept));
  }
  const removed = [...byAddress.keys()];
  return { changes: { table: ADDRESS_CHANGES.name, rows, removed, removedAt: height, before: found }, earlier };
}
