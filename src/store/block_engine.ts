/**
 * Declares the operations on `by block` tables: loading them by key ranges, and committing blocks with their undo data.
 */
import { BitcensusError } from "../base/errors.ts";
import type { Row, Table } from "./declaration.ts";
import type { TableChanges, TableRows, View } from "./view.ts";
import type { EncodedRows, RowEncoding } from "./row_batch.ts";

/** Undo data is kept for this many of the newest blocks. */
export const UNDO_BLOCKS = 288;

/** The tables hold every block up to and including this one. */
export interface IndexPosition {
  readonly height: number;
  readonly hash: string;
  /** Lists this block and the few before it, oldest first. */
  readonly recent: readonly { readonly height: number; readonly hash: string }[];
}

export type AuditKind = "node" | "snapshot" | "site";

export interface Audit {
  readonly against: AuditKind;
  readonly passed: boolean;
  readonly height: number;
  readonly at: string;
  /** A failed audit lists what a later audit must check again to clear it. Older releases did not record this. */
  readonly unresolved?: UnresolvedAuditFailures;
}

export interface UnresolvedAuditFailures {
  /** If true, only a snapshot audit can clear the failure, because only it checks every balance. */
  readonly every_balance: boolean;
  /** These addresses had a wrong balance. */
  readonly balances: readonly string[];
  /** These addresses had wrong totals, counts or heights, which only an audit against a site can check. */
  readonly totals: readonly string[];
  /** This is set if a row of a `derived` table was wrong. Only a rebuild repairs that. */
  readonly figures?: true;
}

/** Samples one row as of the last commit. If the table lacks these values, it was emptied or restored from a backup. */
export type Sentinel = Readonly<Record<string, string | number>>;

/** Records which build made the tables, and how far they can be trusted. */
export interface Provenance {
  /** This is null if another program built the tables, or has written to them since. */
  readonly buildId: string | null;
  /** This is false if another program, or an earlier release, may have left last heights too high after a reorg. */
  readonly heightsExact: boolean;
  readonly audit: Audit | null;
  /** The build used this store format. Columns and tables of a later format stay empty until a rebuild. */
  readonly format: number;
  /** This is null if the table is empty, and undefined if no sentinel was recorded. */
  readonly sentinel?: Sentinel | null;
  /** This is true if this database user may not read the provenance. The other fields then hold cautious defaults. */
  readonly hidden?: boolean;
}

export interface IndexTip extends IndexPosition, Provenance {
  readonly updatedAt: string;
}

/**
 * Identifies one write of the tip. The time tells apart two writes at one block, such as a follower's and a rebuild's.
 */
export type TipVersion = Pick<IndexTip, "hash" | "updatedAt">;

export function isSameTip(tip: TipVersion | undefined, { hash, updatedAt }: TipVersion): tip is TipVersion {
  return tip?.hash === hash && tip.updatedAt === updatedAt;
}

/** Supplies the complete new contents of some `derived` tables. */
export interface DerivedRows {
  readonly tables: readonly Table[];
  /** Must be repeatable, because a write that is retried calls it again. */
  pages(): Iterable<TableRows>;
}

/** Holds the values that a commit knows only after it has made all of its changes. */
export interface CommitEnd {
  /**
   * Says how to undo blocks that were applied, and is stored under the last one's hash. A commit that undoes has none.
   */
  readonly undo?: string;
  readonly sentinel?: Sentinel | null;
}

/** Lets a commit read and change rows in batches, so that it never holds them all in memory. */
export interface CommitWriter {
  /** A row that has been changed must not be read or changed again. */
  readonly view: Pick<View, "select">;
  /** Queues the changes. They reach the store later, at the latest when the commit ends. */
  write(changes: TableChanges): void;
}

/** Applies or undoes consecutive blocks, all or none. */
export interface BlockCommit {
  /** The commit is refused unless the tables are still at this tip. */
  readonly from: TipVersion;
  readonly to: IndexPosition;
  readonly time: string;
  /** Makes the changes, and must use the store only through `writer`. If it throws, the store is left unchanged. */
  change(writer: CommitWriter): Promise<CommitEnd>;
}

/** Records how far a build has loaded its rows, so that an interrupted load can resume. */
export interface LoadMarker {
  readonly buildId: string;
  /** Every bucket below this one is in the store. */
  readonly nextBucket: number;
  /** Counts the rows loaded into the first table. */
  readonly rowCount: number;
  /** Counts the rows loaded into all the other tables together. */
  readonly otherRowCount?: number;
  readonly sentinel?: Sentinel;
}

/** Covers the keys from `from` up to but not including `to`. An undefined end is unbounded. */
export interface KeyRange {
  readonly from: string | undefined;
  readonly to: string | undefined;
  /** No two ranges of a build share their first bucket, so this number identifies the range. */
  readonly firstBucket: number;
}

/** Makes a loaded range durable, and records the marker. Ranges are committed one at a time, in key order. */
export type CommitRange = (marker: LoadMarker) => Promise<void>;

/** Fills new tables, which readers do not see until they are published. */
export interface AddressTableLoad extends AsyncDisposable {
  /** Gives the progress at the time the load was opened. Any rows beyond it are dropped or replaced. */
  readonly marker: LoadMarker;
  readonly format: RowEncoding["format"];
  /** At most this many ranges may load at once. If it is 1, the ranges must come in key order. */
  readonly concurrency: number;
  /** The engine accepts at most this many more ranges. Undefined means that it has no limit. */
  readonly rangesMax?: number;
  loadRange(range: KeyRange, rows: AsyncIterable<EncodedRows>): Promise<CommitRange>;
  /** Replaces the live tables with the new ones, and returns any notes for the operator. */
  publish(tip: IndexTip & { readonly buildId: string }, signal: AbortSignal, derived: DerivedRows): Promise<string[]>;
}

/** Asks for the rows of `table` with these keys, and for the rows of `blockTable` at the heights in `heightColumns`. */
export interface Lookup {
  readonly table: Table;
  readonly keys: readonly string[];
  readonly heightColumns: readonly string[];
  readonly blockTable: Table;
}

export interface LookupResult {
  readonly tip: IndexTip;
  /** Also includes the sentinel's row. */
  readonly rows: readonly Row[];
  /** Also includes the tip's block. */
  readonly blocks: readonly Row[];
}

export interface BlockReader {
  readonly description: string;
  /** Answers the lookup in one round trip. Returns undefined if this store cannot, so the caller must use `read`. */
  lookUp?(lookup: Lookup): Promise<LookupResult | undefined>;
  /**
   * Runs `work` on the tables as of one tip. Returns undefined, without calling `work`, if no index is published. An
   * engine without snapshots throws `IndexMovedError` if the tip changes meanwhile.
   */
  read<T>(work: (view: View, tip: IndexTip) => Promise<T>): Promise<T | undefined>;
}

export interface BlockEngine extends BlockReader {
  /** Names the tables' folder if they are on this machine, as SQLite's are. */
  readonly localFolder: string | undefined;
  readUndoData(blockHash: string): Promise<string | undefined>;
  /** Returns the new tip. */
  commit(commit: BlockCommit): Promise<IndexTip>;
  /** Checks or creates tables that only some indexes have. Call it before they are written. */
  prepareExtraTables(tables: readonly Table[]): Promise<void>;
  /** Replaces the rows of `derived` tables. Throws `IndexMovedError` unless the tip is still this block. */
  replaceDerived(blockHash: string, derived: DerivedRows): Promise<void>;
  /** Stores the audit that `update` returns. Does nothing if another build has replaced the audited one. */
  recordAudit(buildId: string | null, update: (audit: Audit | null) => Audit): Promise<void>;
  /** Throws if a rebuild could not be published. `optional` lists the optional tables that the rebuild will load. */
  checkCanRebuild(optional?: readonly Table[]): Promise<void>;
  /**
   * Resumes this build's load, or drops any other build's and starts anew. At most `threads` ranges will load at once.
   */
  openLoad(buildId: string, threads: number, optional?: readonly Table[]): Promise<AddressTableLoad>;
}

export interface BlockTables {
  /** Every index has these tables, so opening the engine checks or creates them. */
  readonly always: readonly Table[];
  /** Only some indexes have these tables, so `prepareExtraTables` checks or creates them on demand. */
  readonly more: readonly Table[];
}

/** Identifies the process that will write. An engine without locks records it as the index's owner. */
export interface IndexWriterIdentity {
  readonly name: string;
  readonly takeOver: boolean;
}

/** Another writer changed the tables first. Nothing was written. */
export class IndexMovedError extends BitcensusError {
  override name = "IndexMovedError";
  /** Explains the cause, if the operator should be told. */
  readonly note: string | undefined;

  constructor(note?: string) {
    super("Another writer changed the index meanwhile. Run one follower for each store");
    this.note = note;
  }
}

/** A rebuild could not replace the live tables, though a follower can still update them. */
export class RebuildRefusedError extends BitcensusError {}

export class BuildReplacedError extends BitcensusError {
  override name = "BuildReplacedError";

  constructor() {
    super("A build from another data folder has taken this one's place in the store. Let that one finish");
  }
}

export type CommitOutcome = Pick<BlockCommit, "to" | "time"> & Pick<CommitEnd, "sentinel">;

export function tipAfterCommit<Tip extends IndexTip>(tip: Tip, { to, sentinel, time }: CommitOutcome): Tip {
  return { ...tip, ...to, sentinel, updatedAt: time };
}

export function tableNamed(tables: readonly Table[], name: string): Table {
  const table = tables.find((each) => each.name === name);
  if (table === undefined) throw new BitcensusError(`A newer bitcensus has written to ${name}. Upgrade this one`);
  return table;
}

/** Returns a `BlockCommit.change` that writes changes which are all known in advance. */
export function writeKnownChanges(changes: readonly TableChanges[], end: CommitEnd): BlockCommit["change"] {
  return ({ write }) => {
    for (const each of changes) write(each);
    return Promise.resolve(end);
  };
}
