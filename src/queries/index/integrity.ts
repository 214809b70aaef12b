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

/** The sentinel after these changes to `address_stats`. A row that they wrote also gives away an older copy of the table. */
export function sentinelAfter(
  changes: readonly RowChange<AddressRow>[],
  sentinel: Sentinel | null | undefined,
): Sentinel | null | undefined {
  const written = changes.findLast(({ after }) => after !== undefined)?.after;
  if (written !== undefined) return sentinelOf(written);
  return changes.some(({ before }) => before!.address === sentinel?.address) ? undefined : sentinel;
}

/** Whether the index has no sentinel and no rows. That is right only if no block so far pays an address. */
export async function isEmptyWithoutSentinel({ tip, rowsFrom }: IndexView): Promise<boolean> {
  return tip.sentinel === undefined && tip.height > 0 && (await rowsFrom([""], 1)).length === 0;
}

export function hasSentinel(found: ReadonlyMap<string, AddressRow>, { address, txCount }: Sentinel): boolean {
  return found.get(address as string)?.tx_count === txCount;
}

/** Like `view.rows`, but throws if the sentinel is gone. It is fetched with the other rows, so it costs no query. */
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
