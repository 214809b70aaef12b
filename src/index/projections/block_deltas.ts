/** What one block does to each address. */
import { UsageError } from "../../base/errors.ts";
import { quoted } from "../../base/text.ts";
import { AddressOrder } from "../../bitcoin/address_order.ts";
import type { BlockBytes } from "../../bitcoin/block.ts";
import { type Network, networkById, type NetworkName } from "../../bitcoin/networks.ts";
import type { Row, Value } from "../../store/declaration.ts";
import type { AddressRow } from "../../tables/address_index.ts";
import { BlockAggregator } from "../../tally/block_aggregator.ts";
import { addressAt, RecordSorter } from "../../tally/sorted_records.ts";
import { AddressTable } from "../../tally/table.ts";
import { ProjectionSet } from "./projection.ts";
import { TOTALS } from "./totals.ts";

/** Runs projections on one block at a time. Keep it between blocks, because its table is large. */
export class BlockProjector {
  readonly projections: ProjectionSet;
  readonly #table: AddressTable;
  readonly #sorter: RecordSorter;

  constructor(projections: ProjectionSet, network: Network) {
    this.projections = projections;
    // Any one block fits in the room that a table has beyond its capacity.
    this.#table = new AddressTable(projections.layout, 0);
    this.#sorter = new RecordSorter(new AddressOrder(network));
  }

  /** For each table, in address order, the rows that it would have if this block were the whole chain. */
  rowsOf(block: BlockBytes, height: number): Row[][] {
    const { layout, tables } = this.projections;
    const rows = tables.map((): Row[] => []);
    this.#table.clear();
    new BlockAggregator(this.#table, () => {}).add(block, height);
    for (const batch of this.#sorter.batches(this.#table)) {
      this.projections.batchesOf(batch).forEach(({ table, records }, position) => {
        for (let at = 0; at < records.textEnds.length; at++) {
          const row: Record<string, Value> = { [table.key[0]!]: addressAt(records, at) };
          for (const { name, index } of tables[position]!.columns) {
            row[name] = layout.valueAt(records.words, at * records.width, index);
          }
          rows[position]!.push(row);
        }
      });
    }
    return rows;
  }
}

/** What one block does to one address. */
export interface AddressDelta {
  readonly address: string;
  readonly received: bigint;
  readonly sent: bigint;
  readonly txCount: number;
}

let lastUsed: { readonly network: string; readonly projector: BlockProjector } | undefined;

export function deltasOf(block: BlockBytes, network: Network): AddressDelta[] {
  if (lastUsed?.network !== network.name) {
    lastUsed = { network: network.name, projector: new BlockProjector(new ProjectionSet([TOTALS]), network) };
  }
  return (lastUsed.projector.rowsOf(block, 0)[0] as AddressRow[]).map((row) => ({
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
