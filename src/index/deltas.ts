import { UsageError } from "../base/errors.ts";
import { quoted } from "../base/text.ts";
import { AddressEncoder } from "../bitcoin/address_encoder.ts";
import type { BlockBytes } from "../bitcoin/block.ts";
import { type Network, networkById, type NetworkName } from "../bitcoin/networks.ts";
import { rowsOf } from "../store/row_batch.ts";
import { BlockSummer } from "../tally/block_summer.ts";
import { RowSorter } from "../tally/sorted_rows.ts";
import { AddressTable } from "../tally/table.ts";

/** What one block does to one address. */
export interface AddressDelta {
  readonly address: string;
  readonly received: bigint;
  readonly sent: bigint;
  readonly txCount: number;
}

/** Kept between blocks, because it is large. */
let workspace: { readonly network: Network; readonly table: AddressTable; readonly sorter: RowSorter } | undefined;

export function deltasOf(block: BlockBytes, network: Network): AddressDelta[] {
  if (workspace?.network.name !== network.name) {
    workspace = { network, table: new AddressTable(0), sorter: new RowSorter(new AddressEncoder(network)) };
  }
  const { table, sorter } = workspace;
  table.clear();
  // Any one block fits in a table's overrun.
  new BlockSummer(table, () => {}).add(block, 0);
  return [...sorter.batches(table).flatMap(rowsOf)].map((row) => ({
    address: row.address,
    received: row.received_sat,
    sent: row.sent_sat,
    txCount: row.tx_count,
  }));
}

/**
 * What a block does to each address, in address order, from the bytes of Core's `/rest/block` and `/rest/spenttxouts`.
 * Throws a `DecodeError` unless the two are whole and belong together.
 */
export function blockDeltas(block: Uint8Array, spent: Uint8Array, network: NetworkName): AddressDelta[] {
  const known = networkById(network);
  if (known === undefined) throw new UsageError(`There is no network named ${quoted(String(network))}`);
  return deltasOf({ block, spent }, known);
}
