/** Packs the rows of `address_changes` for a build, one batch of addresses at a time. */
import { viewOf } from "../../bitcoin/bytes.ts";
import { copyText, type TableBatch } from "../../store/row_batch.ts";
import { ADDRESS_CHANGES } from "../../tables/address_changes.ts";
import { ChangePacker } from "../../tables/change_packing.ts";
import type { RecordBatch } from "../../tally/sorted_records.ts";
import { addChange, CHANGE_WORDS, HEIGHT, SENT } from "./change_log.ts";

/** A row ends once it is this long. Longer ones would repeat the key less, and leave more of each page empty. */
const ROW_BYTES = 400;

export class ChangeRows {
  readonly #packer = new ChangePacker(1 << 16);
  readonly #totals = new Int32Array(CHANGE_WORDS);
  /** For each row: its address's place in the batch, its height, and where its text ends. */
  readonly #rows: number[] = [];

  /** `changes` are all of one address's, as `ChangeLog` gives them. */
  add(place: number, changes: Int32Array, count: number): void {
    const packer = this.#packer, totals = this.#totals.fill(0);
    for (let index = 0, rowStart = packer.length, lastSpend = -1; index < count; index++) {
      const at = index * CHANGE_WORDS, height = changes[at + HEIGHT]!;
      // The first change is the totals that the first row starts with.
      if (index > 0) {
        if (packer.length === rowStart) packer.beginRow(changes[at - CHANGE_WORDS + HEIGHT]!, lastSpend, totals, 0);
        packer.add(height, changes, at);
        if (packer.length - rowStart >= ROW_BYTES || index === count - 1) {
          this.#rows.push(place, height, rowStart = packer.length);
        }
      }
      addChange(totals, 0, changes, at);
      if ((changes[at + SENT]! | changes[at + SENT + 1]!) !== 0) lastSpend = height;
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
