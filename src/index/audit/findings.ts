import type { AuditKind } from "../../store/block_engine.ts";
import type { Column, Row, Table, Value } from "../../store/declaration.ts";

const LISTED_MAX = 100;
/** The node prints a fraction to sixteen digits, and a store may round the last. */
const FRACTION_TOLERANCE = 1e-12;

function isSameValue(column: Column | undefined, found: Value, expected: Value): boolean {
  if (column?.type !== "float" || found === null || expected === null) return String(found) === String(expected);
  return Math.abs(Number(found) - Number(expected)) <= FRACTION_TOLERANCE * Math.abs(Number(expected));
}

export interface Mismatch {
  readonly address: string;
  readonly field: string;
  /** This is the index's value, or null if it has no such row. */
  readonly index: bigint | number | null;
  /** The index was checked against this value. */
  readonly expected: bigint | number | null;
}

/** A mismatch in the ranks, the bands, the daily tables or an address's changes. */
export interface FigureMismatch {
  readonly table: string;
  /** Holds the row's key, as text. */
  readonly row: string;
  readonly column: string;
  /** Either value is null if its side has no such row. */
  readonly index: Row[string];
  readonly expected: Row[string];
}

export interface FigureFindings {
  /**
   * Counts the days checked against `getblockstats`. `supplies` counts those also checked against `gettxoutsetinfo`.
   */
  days: number;
  supplies: number;
  /** Counts the consecutive addresses whose stored changes were added up. It is null without history. */
  histories: number | null;
  /** Names the tables that were checked against a snapshot. */
  readonly tables: string[];
  mismatch_count: number;
  /** Only the first hundred mismatches are listed. */
  readonly mismatches: FigureMismatch[];
}

/** What `index --verify` prints. */
export interface AuditSummary {
  readonly mode: "verify";
  readonly network: string;
  readonly store: string;
  readonly against: AuditKind;
  readonly passed: boolean;
  readonly indexed_height: number;
  readonly indexed_hash: string;
  /** The reference height is null in an audit against a site. */
  readonly reference_height: number | null;
  readonly blocks_reconciled: number;
  readonly checked: number;
  readonly skipped: number;
  readonly mismatch_count: number;
  /** Only the first hundred mismatches are listed. */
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

  /** Holds the addresses of a sample. A snapshot audit lists none, since it compares them all. */
  readonly compared = new Set<string>();
  readonly wrongBalances = new Set<string>();
  readonly wrongTotals = new Set<string>();

  addCompared(address: string): void {
    this.checked++;
    this.compared.add(address);
  }

  /** Compares the columns that the expected rows have a value for. */
  compareRows({ name, key, columns }: Table, found: readonly object[], expected: readonly object[]): void {
    const byKey = (rows: readonly object[]): Map<string, Row> =>
      new Map((rows as Row[]).map((row) => [key.map((column) => row[column]).join(" "), row]));
    const foundRows = byKey(found);
    const expectedRows = byKey(expected);
    for (const row of new Set([...expectedRows.keys(), ...foundRows.keys()])) {
      for (
        const column of foundRows.has(row) && expectedRows.has(row)
          ? Object.keys(expectedRows.get(row)!).filter((column) => expectedRows.get(row)![column] !== undefined)
          : key.slice(-1)
      ) {
        const index = foundRows.get(row)?.[column] ?? null;
        const expected = expectedRows.get(row)?.[column] ?? null;
        if (!isSameValue(columns[column], index, expected)) {
          this.addFigure({ table: name, row, column, index, expected });
        }
      }
    }
  }

  addFigure(mismatch: FigureMismatch): void {
    this.figures.mismatch_count++;
    if (this.figures.mismatch_count <= LISTED_MAX) this.figures.mismatches.push(mismatch);
  }

  add(mismatch: Mismatch): void {
    const { address, field } = mismatch;
    const wrong = field === "balance_sat" ? this.wrongBalances : this.wrongTotals;
    if (this.compared.has(address)) wrong.add(address);
    this.count++;
    if (this.count <= LISTED_MAX) this.listed.push(mismatch);
  }
}
