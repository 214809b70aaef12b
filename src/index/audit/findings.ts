import type { AuditKind } from "../../store/index_store.ts";

const LISTED_MAX = 100;

export interface Mismatch {
  readonly address: string;
  readonly field: string;
  /** The index's value; null if it has no such row. */
  readonly index: bigint | number | null;
  /** The value that it was checked against. */
  readonly expected: bigint | number | null;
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
  readonly duration_s: number;
}

export class Findings {
  checked = 0;
  skipped = 0;
  count = 0;
  readonly listed: Mismatch[] = [];

  add(mismatch: Mismatch): void {
    if (++this.count <= LISTED_MAX) this.listed.push(mismatch);
  }
}
