/** The operations on `by block` tables: load them by key ranges, and apply a run of blocks together with its undo data. */
import { BitcensusError } from "../base/errors.ts";
import type { Row, Table } from "./declaration.ts";
import type { TableChanges, TableRows, View } from "./view.ts";
import type { EncodedRows, RowEncoding } from "./row_batch.ts";

/** For how many blocks the undo data is kept. */
export const UNDO_BLOCKS = 288;

/** The block that the tables are complete through. */
export interface IndexPosition {
  readonly height: number;
  readonly hash: string;
  /** It and the blocks before it, oldest first. */
  readonly recent: readonly { readonly height: number; readonly hash: string }[];
}

export type AuditKind = "node" | "snapshot" | "site";

/** An audit's verdict. */
export interface Audit {
  readonly against: AuditKind;
  readonly passed: boolean;
  readonly height: number;
  readonly at: string;
  /** Of a failed audit: what a later one must check again to clear it. Absent from older verdicts. */
  readonly unresolved?: Unresolved;
}

export interface Unresolved {
  /** Only a snapshot audit, which checks every balance, will do. */
  readonly every_balance: boolean;
  /** Addresses whose balance was wrong. */
  readonly balances: readonly string[];
  /** Addresses whose totals, count or heights were wrong. Only a site's figures can check those. */
  readonly totals: readonly string[];
  /** A row of a `derived` table was wrong, which only a rebuild mends. */
  readonly figures?: true;
}

/** Some values of one row as of the last commit. If the table no longer has them, it was emptied or restored. */
export type Sentinel = Readonly<Record<string, string | number>>;

/** What is known of how the tables came to be. */
export interface Provenance {
  /** Null if another program built them, or has written to them since. */
  readonly buildId: string | null;
  /** False if another program, or an earlier release, may have left last heights too high after a reorg. */
  readonly heightsExact: boolean;
  readonly audit: Audit | null;
  /** The store format of the build. Columns and tables of a later one stay empty until a rebuild. */
  readonly format: number;
  /** Null if the table is empty. Undefined if none was recorded. */
  readonly sentinel?: Sentinel | null;
  /** Set if this user may not read the provenance, so that the other fields are only the cautious defaults. */
  readonly hidden?: boolean;
}

export interface IndexTip extends IndexPosition, Provenance {
  readonly updatedAt: string;
}

/** The time tells two writes at one block apart, such as a follower's and a rebuild's. */
export type TipVersion = Pick<IndexTip, "hash" | "updatedAt">;

export function isSameTip(tip: TipVersion | undefined, { hash, updatedAt }: TipVersion): tip is TipVersion {
  return tip?.hash === hash && tip.updatedAt === updatedAt;
}

/** All that some `derived` tables are to hold. */
export interface DerivedRows {
  readonly tables: readonly Table[];
  /** It may be called again, if the write is. */
  pages(): Iterable<TableRows>;
}

/** What a commit knows only once all of its changes are made. */
export interface CommitEnd {
  /** For a run that is applied: how to undo it. It is kept under the hash of the run's last block. */
  readonly undo?: string;
  readonly sentinel?: Sentinel | null;
}

/** A commit reads rows and changes them some at a time, so that it never holds them all. */
export interface CommitWriter {
  /** A row that has been changed must not be read or changed again. */
  readonly view: Pick<View, "select">;
  /** It only queues them. The rows reach the store later, and by the end of the commit. */
  write(changes: TableChanges): void;
}

/** A run of blocks applied or undone. */
export interface BlockCommit {
  /** It is refused unless the tables are still as they were then. */
  readonly from: TipVersion;
  readonly to: IndexPosition;
  readonly time: string;
  /** It must use the store only through `writer`. If it throws, nothing changes. */
  change(writer: CommitWriter): Promise<CommitEnd>;
}

/** How far a build's load has got. */
export interface LoadMarker {
  readonly buildId: string;
  /** The key ranges below this one are in the store. */
  readonly nextBucket: number;
  /** Of the first table. */
  readonly rowCount: number;
  /** Of all the other tables together. */
  readonly otherRowCount?: number;
  readonly sentinel?: Sentinel;
}

/** The keys from `from` up to but not including `to`. Undefined means no bound. */
export interface KeyRange {
  readonly from: string | undefined;
  readonly to: string | undefined;
  /** A number that no other range of the build has. */
  readonly firstBucket: number;
}

/** Makes a loaded range durable, and records the marker. Ranges are committed one at a time, in key order. */
export type CommitRange = (marker: LoadMarker) => Promise<void>;

/** New tables that are being filled out of readers' sight. */
export interface BlockLoad extends AsyncDisposable {
  /** As it was when the load was opened. Any rows beyond it are dropped or replaced. */
  readonly marker: LoadMarker;
  readonly format: RowEncoding["format"];
  /** How many ranges may be loading at once. If it is 1, they come in key order. */
  readonly concurrency: number;
  /** How many more ranges it can take, if there is a limit. */
  readonly rangesMax?: number;
  loadRange(range: KeyRange, rows: AsyncIterable<EncodedRows>): Promise<CommitRange>;
  /** Puts the tables in place of the live ones. Resolves to anything that the operator should be told. */
  publish(tip: IndexTip & { readonly buildId: string }, signal: AbortSignal, derived: DerivedRows): Promise<string[]>;
}

/** Some rows of a table by their keys, and the rows of a table of blocks whose heights they hold. */
export interface Lookup {
  readonly table: Table;
  readonly keys: readonly string[];
  readonly heightColumns: readonly string[];
  readonly blockTable: Table;
}

export interface LookedUp {
  readonly tip: IndexTip;
  /** With the sentinel's. */
  readonly rows: readonly Row[];
  /** With the tip's. */
  readonly blocks: readonly Row[];
}

export interface BlockReader {
  readonly description: string;
  /** What `read` could find out, in one round trip. Undefined where the engine, or this store, has no such short cut. */
  lookUp?(lookup: Lookup): Promise<LookedUp | undefined>;
  /**
   * Undefined, without calling `work`, if nothing has been published. An engine without snapshots throws
   * `IndexMovedError` once the tables have moved on from `tip`.
   */
  read<T>(work: (view: View, tip: IndexTip) => Promise<T>): Promise<T | undefined>;
}

export interface BlockEngine extends BlockReader {
  /** Set if the tables are kept on this box. */
  readonly localFolder: string | undefined;
  undoOf(blockHash: string): Promise<string | undefined>;
  /** Resolves to the new tip. */
  commit(commit: BlockCommit): Promise<IndexTip>;
  /** Checks or creates tables that only some indexes have. Call it before they are written. */
  prepareMore(tables: readonly Table[]): Promise<void>;
  /** It is refused unless the tables are still at this block. */
  replaceDerived(blockHash: string, derived: DerivedRows): Promise<void>;
  /** Replaces the verdict with `update` of it. Does nothing if another build has replaced the one audited. */
  recordAudit(buildId: string | null, update: (audit: Audit | null) => Audit): Promise<void>;
  /** Throws if a rebuild could not be published. `optional` are the tables of that kind which it is to load. */
  checkCanRebuild(optional?: readonly Table[]): Promise<void>;
  /** Resumes this build's load, or drops any other's and begins. At most `threads` ranges will be loading at once. */
  openLoad(buildId: string, threads: number, optional?: readonly Table[]): Promise<BlockLoad>;
}

export interface BlockTables {
  /** Every index has these, so they are checked or created at once. */
  readonly always: readonly Table[];
  /** Each of these waits for `prepareMore`. */
  readonly more: readonly Table[];
}

/** Who is about to write, for an engine that has no locks. */
export interface BlockWriter {
  readonly name: string;
  readonly takeOver: boolean;
}

/** Another writer changed the tables first. Nothing was written. */
export class IndexMovedError extends BitcensusError {
  override name = "IndexMovedError";
  /** Set if the operator should be told why. */
  readonly note: string | undefined;

  constructor(note?: string) {
    super("Another writer changed the index meanwhile. Run one follower for each store");
    this.note = note;
  }
}

/** The live tables can be followed, but a build could not replace them. */
export class RebuildRefusedError extends BitcensusError {}

export class BuildReplacedError extends BitcensusError {
  override name = "BuildReplacedError";

  constructor() {
    super("A build from another data folder has taken this one's place in the store. Let that one finish");
  }
}

/** Where a commit leaves the tables. */
export type CommitOutcome = Pick<BlockCommit, "to" | "time"> & Pick<CommitEnd, "sentinel">;

export function tipAfter<Tip extends IndexTip>(tip: Tip, { to, sentinel, time }: CommitOutcome): Tip {
  return { ...tip, ...to, sentinel, updatedAt: time };
}

export function tableNamed(tables: readonly Table[], name: string): Table {
  const table = tables.find((each) => each.name === name);
  if (table === undefined) throw new BitcensusError(`A newer bitcensus has written to ${name}. Upgrade this one`);
  return table;
}

/** For a commit whose changes are all known before it starts. */
export function writingAll(changes: readonly TableChanges[], end: CommitEnd): BlockCommit["change"] {
  return ({ write }) => {
    for (const each of changes) write(each);
    return Promise.resolve(end);
  };
}
