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
  /** For each row: its address's place in the batch, its height, and where its text ends. */
  readonly #rows: number[] = [];

  constructor(record: AddressRecord) {
    this.#packer = new ChangePacker(record);
    this.#layout = record.layout;
    this.#totals = new Int32Array(record.layout.width);
  }

  /** `changes` are one address's, as `ChangeLog` gives them. The record at `earlier[from]` has its totals before those. */
  add(place: number, changes: Int32Array, count: number, earlier: Int32Array, from: number): void {
    const packer = this.#packer;
    const totals = this.#totals;
    for (let word = 0; word < totals.length; word++) totals[word] = earlier[from + word]!;
    for (let index = 0, rowStart = packer.length; index < count; index++) {
      const at = index * totals.length;
      // An address's very first change is the totals that its first row starts with.
      if (totals[TOTALS_AT.last_height] !== NO_HEIGHT) {
        if (packer.length === rowStart) packer.beginRow(totals, 0);
        packer.add(changes, at);
        if (packer.length - rowStart >= ROW_BYTES || index === count - 1) {
          rowStart = packer.length;
          this.#rows.push(place, changes[at + TOTALS_AT.last_height]!, rowStart);
        }
      }
      this.#layout.merge(totals, 0, changes, at);
    }
  }

  /** The rows added since the last call, which are valid until more are. `addresses` is the batch that they are from. */
  take(addresses: RecordBatch): TableBatch {
    const rows = this.#rows.splice(0), count = rows.length / 3, ends = addresses.textEnds;
    const [keyEnds, heights, textEnds] = [new Uint32Array(count), new Int32Array(count), new Uint32Array(count)];
    const startOf = (place: number): number => place === 0 ? 0 : ends[place - 1]!;
    for (let row = 0, length = 0; row < count; row++) {
      keyEnds[row] = length += ends[rows[3 * row]!]! - startOf(rows[3 * row]!);
      heights[row] = rows[3 * row + 1]!;
      textEnds[row] = rows[3 * row + 2]!;
    }
    const keys = new Uint8Array((keyEnds.at(-1) ?? 0) + 3), source = viewOf(addresses.text), target = viewOf(keys);
    for (let row = 0, at = 0; row < count; row++) {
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
