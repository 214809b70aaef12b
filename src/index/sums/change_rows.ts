/** Packs the rows of `address_changes`, one batch of addresses at a time. */
import { viewOf } from "../../bitcoin/bytes.ts";
import { ChangePacker } from "../../figures/addresses/change_packing.ts";
import { ADDRESS_CHANGES } from "../../figures/addresses/changes.ts";
import { type AddressRecord, TOTALS_AT } from "../../figures/addresses/record.ts";
import { copyText, type TableBatch } from "../../store/row_batch.ts";
import { NO_HEIGHT, type RecordLayout } from "../../tally/record.ts";
import type { RecordBatch } from "../../tally/sorted_records.ts";

/** A row ends once it is this long. Longer ones would repeat the key less, and leave more of each page empty. */
const ROW_BYTES = 400;

export class ChangeRows {
  readonly #packer: ChangePacker;
  readonly #layout: RecordLayout;
  readonly #totals: Int32Array;
  /** Each row takes three numbers here: its address's index in the batch, its height, and where its text ends. */
  readonly #rows: number[] = [];

  constructor(record: AddressRecord) {
    this.#packer = new ChangePacker(record);
    this.#layout = record.layout;
    this.#totals = new Int32Array(record.layout.width);
  }

  /**
   * Packs one address's `changes`, as `ChangeLog` gives them. The record at `earlier[from]` has its totals before them.
   */
  add(addressIndex: number, changes: Int32Array, count: number, earlier: Int32Array, from: number): void {
    const packer = this.#packer;
    const totals = this.#totals;
    for (let word = 0; word < totals.length; word++) totals[word] = earlier[from + word]!;
    let rowStart = packer.length;
    for (let index = 0; index < count; index++) {
      const at = index * totals.length;
      // An address's very first change is not packed, since the totals at the start of its first row already say it.
      if (totals[TOTALS_AT.last_height] !== NO_HEIGHT) {
        if (packer.length === rowStart) packer.beginRow(totals, 0);
        packer.add(changes, at);
        if (packer.length - rowStart >= ROW_BYTES || index === count - 1) {
          rowStart = packer.length;
          this.#rows.push(addressIndex, changes[at + TOTALS_AT.last_height]!, rowStart);
        }
      }
      this.#layout.merge(totals, 0, changes, at);
    }
  }

  /**
   * Returns the rows added since the last call, which the next `add` overwrites. `addresses` is the batch that they are
   * from.
   */
  take(addresses: RecordBatch): TableBatch {
    const rows = this.#rows.splice(0);
    const count = rows.length / 3;
    const ends = addresses.textEnds;
    const keyEnds = new Uint32Array(count);
    const heights = new Int32Array(count);
    const textEnds = new Uint32Array(count);
    const startOf = (addressIndex: number): number => addressIndex === 0 ? 0 : ends[addressIndex - 1]!;
    let length = 0;
    for (let row = 0; row < count; row++) {
      const addressIndex = rows[3 * row]!;
      length += ends[addressIndex]! - startOf(addressIndex);
      keyEnds[row] = length;
      heights[row] = rows[3 * row + 1]!;
      textEnds[row] = rows[3 * row + 2]!;
    }
    const keys = new Uint8Array((keyEnds.at(-1) ?? 0) + 3);
    const source = viewOf(addresses.text);
    const target = viewOf(keys);
    let at = 0;
    for (let row = 0; row < count; row++) {
      at = copyText(source, startOf(rows[3 * row]!), keyEnds[row]! - at, target, at);
    }
    this.#packer.length = 0;
    return {
      table: ADDRESS_CHANGES,
      records: { text: keys, textEnds: keyEnds, words: heights, width: 1 },
      offsets: { height: 0 },
      texts: { text: this.#packer.bytes, textEnds },
    };
  }
}
