import type { AuditKind } from "../../store/block_engine.ts";
import type { Row, Table } from "../../store/declaration.ts";

const LISTED_MAX = 100;

export interface Mismatch {
  readonly address: string;
  readonly field: string;
  /** The index's value; null if it has no such row. */
  readonly index: bigint | number | null;
  /** The value that it was checked against. */
  readonly expected: bigint | number | null;
}

/** In the ranks, the bands, the daily tables or an address's changes. */
export interface FigureMismatch {
  readonly table: string;
  /** The row's key. */
  readonly row: string;
  readonly column: string;
  /** Null if that side has no such row. */
  readonly index: Row[string];
  readonly expected: Row[string];
}

export interface FigureFindings {
  /** How many were checked against `getblockstats`, and how many of those against `gettxoutsetinfo`. */
  days: number;
  supplies: number;
  /** How many addresses in a row had their stored changes added up. Null without history. */
  histories: number | null;
  /** Those that were checked against a snapshot. */
  readonly tables: string[];
  mismatch_count: number;
  /** The first hundred. */
  readonly mismatches: FigureMismatch[];
}

/** What `index --verify` prints. docs/rich-list.md explains each key. */
export interface AuditSummary {
  readonly mode: "verify";
  readonly network: string;
  readonly store: string;
  readonly against: AuditKind;
  readonly passed: boolean;
  readonly indexed_height: number;
  readonly indexed_hash: string;
  /** Null for a site. */
  readonly reference_height: number | null;
  readonly blocks_reconciled: number;
  readonly checked: number;
  readonly skipped: number;
  readonly mismatch_count: number;
  /** The first hundred. */
  readonly mismatches: readonly Mismatch[];
  readonly figures: Readonly<FigureFindings>;
  readonly duration_s: number;
}

export class Findings {
  checked = 0;
  skipped = 0;
  count = 0;
  readonly listed: Mismatch[] = [];
  readonly figures: FigureFindings = {
    days: 0,
    supplies: 0,
    histories: null,
    tables: [],
    mismatch_count: 0,
    mismatches: [],
  };

  /** The addresses of a sample. A snapshot audit lists none, since it compares them all. */
  readonly compared = new Set<string>();
  readonly wrongBalances = new Set<string>();
  readonly wrongTotals = new Set<string>();

  addCompared(address: string): void {
    this.checked++;
    this.compared.add(address);
  }

  /** Compares the columns that the expected rows have. */
  compareRows({ name, key }: Table, found: readonly object[], expected: readonly object[]): void {
    const byKey = (rows: readonly object[]): Map<string, Row> =>
      new Map((rows as Row[]).map((row) => [key.map((column) => row[column]).join(" "), row]));
    const [ours, theirs] = [byKey(found), byKey(expected)];
    for (const row of new Set([...theirs.keys(), ...ours.keys()])) {
      for (const column of ours.has(row) && theirs.has(row) ? Object.keys(theirs.get(row)!) : key.slice(-1)) {
        const [index, expected] = [ours.get(row)?.[column] ?? null, theirs.get(row)?.[column] ?? null];
        if (String(index) !== String(expected)) this.addFigure({ table: name, row, column, index, expected });
      }
    }
  }

  addFigure(mismatch: FigureMismatch): void {
    if (++this.figures.mismatch_count <= LISTED_MAX) this.figures.mismatches.push(mismatch);
  }

  add(mismatch: Mismatch): void {
    const { address, field } = mismatch;
    if (this.compared.has(address)) (field === "balance_sat" ? this.wrongBalances : this.wrongTotals).add(address);
    if (++this.count <= LISTED_MAX) this.listed.push(mismatch);
  }
}
