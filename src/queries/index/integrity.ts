/** Checks that `address_stats` still holds the rows that its meta row describes. */
import type { AddressRow } from "../../figures/addresses/totals.ts";
import type { Sentinel } from "../../store/block_engine.ts";
import { TableError } from "../../store/shape.ts";
import type { RowChange } from "../../store/view.ts";
import type { IndexView } from "./reader.ts";

export function rowsLostError(description: string, height: number): TableError {
  return new TableError(
    description,
    `address_stats lacks rows that it held at block ${height}: it was emptied, dropped or restored without ` +
      "address_index_meta. Restore both from one backup, or rebuild with index --full",
  );
}

export function sentinelOf({ address, tx_count }: Pick<AddressRow, "address" | "tx_count">): Sentinel {
  return { address, txCount: tx_count };
}

/**
 * Picks the sentinel, the row that readers check, after these changes to `address_stats`. A newly written row is best,
 * because it also exposes an older copy of the table.
 */
export function sentinelAfter(
  changes: readonly RowChange<AddressRow>[],
  sentinel: Sentinel | null | undefined,
): Sentinel | null | undefined {
  const written = changes.findLast(({ after }) => after !== undefined)?.after;
  if (written !== undefined) return sentinelOf(written);
  return changes.some(({ before }) => before!.address === sentinel?.address) ? undefined : sentinel;
}

/** Returns true if the index has no sentinel and no rows. That is valid only if no block so far pays an address. */
export async function isEmptyWithoutSentinel({ tip, rowsFrom }: IndexView): Promise<boolean> {
  return tip.sentinel === undefined && tip.height > 0 && (await rowsFrom([""], 1)).length === 0;
}

export function hasSentinel(found: ReadonlyMap<string, AddressRow>, { address, txCount }: Sentinel): boolean {
  return found.get(address as string)?.tx_count === txCount;
}

/**
 * Works like `view.rows`, but throws if the sentinel is gone. The sentinel comes with the other rows, at no extra
 * query.
 */
export async function checkedRows(
  description: string,
  { tip, rows }: IndexView,
  addresses: readonly string[],
): Promise<Map<string, AddressRow>> {
  const { sentinel } = tip;
  if (!sentinel && addresses.length === 0) return new Map();
  const found = await rows(sentinel ? [...addresses, sentinel.address as string] : addresses);
  if (sentinel && !hasSentinel(found, sentinel)) {
    throw rowsLostError(description, tip.height);
  }
  return found;
}
