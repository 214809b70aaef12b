/** Works out what one block does to each address. */
import { UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import { AddressOrder } from "../../bitcoin/address_order.ts";
import type { BlockBytes } from "../../bitcoin/block.ts";
import { type Network, networkById, type NetworkName } from "../../bitcoin/networks.ts";
import { addressRecordOf } from "../../figures/addresses/record.ts";
import { BlockAggregator } from "../../tally/block_aggregator.ts";
import { addressAt, RecordSorter } from "../../tally/sorted_records.ts";
import { AddressTable } from "../../tally/table.ts";

/** What one block does to one address. */
export interface AddressDelta {
  readonly address: string;
  readonly received: bigint;
  readonly sent: bigint;
  readonly txCount: number;
}

/** The table and the sorter are reused between blocks, because the table is large. */
let lastUsed: { readonly network: string; readonly table: AddressTable; readonly sorter: RecordSorter } | undefined;

export function deltasOf(block: BlockBytes, network: Network): AddressDelta[] {
  const record = addressRecordOf(1);
  if (lastUsed?.network !== network.name) {
    // Any one block fits in the room that a table has beyond its capacity.
    const table = new AddressTable(record.layout, 0);
    lastUsed = { network: network.name, table, sorter: new RecordSorter(new AddressOrder(network)) };
  }
  const { table, sorter } = lastUsed;
  table.clear();
  new BlockAggregator(table, () => {}).add(block, 0);
  return sorter.batches(table).flatMap((batch) =>
    Array.from(batch.textEnds, (_, index) => {
      const row = record.rowAt(addressAt(batch, index), batch.words, index * batch.width);
      return { address: row.address, received: row.received_sat, sent: row.sent_sat, txCount: row.tx_count };
    })
  ).toArray();
}

/**
 * Returns what a block does to each address, in address order, from the bytes of Core's `/rest/block` and
 * `/rest/spenttxouts`. Throws a `DecodeError` unless the two are whole and belong together.
 */
export function blockDeltas(block: Uint8Array, spent: Uint8Array, network: NetworkName): AddressDelta[] {
  const known = networkById(network);
  if (known === undefined) throw new UsageError(`There is no network named ${quoted(String(network))}`);
  return deltasOf({ block, spent }, known);
}
