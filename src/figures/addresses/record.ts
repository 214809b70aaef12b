/** Converts an address's columns between a tally's record, in 32-bit words, and the store's row. */
import type { Row, Value } from "../../store/declaration.ts";
import { type Aggregate, RecordLayout } from "../../tally/record.ts";
import { ADDED_ADDRESS_COLUMNS } from "../catalog.ts";
import { ADDRESS_TOTALS, type AddressColumn, type AddressRow } from "./totals.ts";

export interface RecordColumn extends Aggregate {
  readonly name: string;
  /** The column starts at this word of a record. */
  readonly offset: number;
}

export class AddressRecord {
  readonly layout: RecordLayout;
  readonly columns: readonly RecordColumn[];
  /** Lists those of `columns` that are not among `ADDRESS_TOTALS`. */
  readonly added: readonly RecordColumn[];
  readonly offsets: Readonly<Record<string, number>>;
  /** Holds a null for each column that a later format added. */
  readonly missingColumns: Row;

  constructor(format: number) {
    const all = Object.entries<AddressColumn>({ ...ADDRESS_TOTALS, ...ADDED_ADDRESS_COLUMNS });
    const kept = all.filter(([, { since = 1 }]) => since <= format);
    this.layout = new RecordLayout(kept.map(([, { fold, when }]) => ({ fold, when })));
    this.columns = kept.map(([name, { fold, when }], index) => ({
      name,
      fold,
      when,
      offset: this.layout.offsets[index]!,
    }));
    this.added = this.columns.filter(({ name }) => !(name in ADDRESS_TOTALS));
    this.offsets = Object.fromEntries(this.columns.map(({ name, offset }) => [name, offset]));
    this.missingColumns = Object.fromEntries(
      all.filter((entry) => !kept.includes(entry)).map(([name]) => [name, null]),
    );
  }

  rowAt(address: string, words: Int32Array, at: number): AddressRow {
    const row: Record<string, Value> = { address };
    for (let index = 0; index < this.columns.length; index++) {
      row[this.columns[index]!.name] = this.layout.valueAt(words, at, index);
    }
    return row as AddressRow;
  }

  write(row: Row, words: Int32Array, at: number): void {
    for (let index = 0; index < this.columns.length; index++) {
      this.layout.setValue(words, at, index, row[this.columns[index]!.name] as bigint | number | null);
    }
  }

  /** Returns the row of an address that no block has touched. */
  unused(address: string): AddressRow {
    return this.rowAt(address, this.layout.empty, 0);
  }

  /** Returns the first column in which two rows of one address differ. */
  differenceOf(one: Row, other: Row): string | undefined {
    return this.columns.find(({ name }) => one[name] !== other[name])?.name;
  }
}

const RECORDS = new Map<number, AddressRecord>();

/** Returns the record of an index that was built in this store format. */
export function addressRecordOf(format: number): AddressRecord {
  return RECORDS.getOrInsertComputed(format, () => new AddressRecord(format));
}

/** Gives the word offset of each total. The totals come first in a record, so no added column moves them. */
export const TOTALS_AT = addressRecordOf(1).offsets as Readonly<Record<keyof typeof ADDRESS_TOTALS, number>>;

export function balanceAt(words: Int32Array, at: number): number {
  const received = at + TOTALS_AT.received_sat;
  const sent = at + TOTALS_AT.sent_sat;
  return (words[received + 1]! - words[sent + 1]!) * 2 ** 32 + ((words[received]! >>> 0) - (words[sent]! >>> 0));
}
