import { BitcensusError } from "../base/errors.ts";
import type { AddressRow, RowBatch } from "./row_batch.ts";

/** How many blocks back before-images are kept. */
export const JOURNAL_BLOCKS = 288;
export const RECENT_BLOCKS = 20;
const READ_ATTEMPTS = 20;

/** The block that an index is complete through. */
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
}

export interface Balance {
  readonly address: string;
  readonly balance: bigint;
}

/** What is known of how an index came to be. */
export interface Provenance {
  /** Null if another program built it, or has written to it since. */
  readonly buildId: string | null;
  /** False once a reorg was undone by subtraction. Amounts and counts are exact either way. */
  readonly heightsExact: boolean;
  readonly audit: Audit | null;
}

/** `unverified`: another program built or moved it, and no audit has passed since. */
export type Trust = "verified" | "spot-checked" | "built here" | "unverified" | "failed audit";

export function trustOf({ audit, buildId }: Provenance): Trust {
  if (audit === null) return buildId === null ? "unverified" : "built here";
  return !audit.passed ? "failed audit" : audit.against === "snapshot" ? "verified" : "spot-checked";
}

export interface IndexTip extends IndexPosition, Provenance {
  readonly updatedAt: string;
}

/** One block applied or undone. */
export interface IndexStep {
  /** The step is refused unless the index is still at this block. */
  readonly from: string;
  readonly to: IndexPosition;
  readonly rows: readonly AddressRow[];
  readonly removed: readonly string[];
  /** For an applied block: how to undo it. */
  readonly journal?: string;
  readonly heightsExact: boolean;
  readonly time: string;
}

/** Another writer changed the index first. Nothing was written. */
export class IndexMovedError extends BitcensusError {
  override name = "IndexMovedError";

  constructor() {
    super("Another writer changed the index meanwhile. Run one follower for each store");
  }
}

export class BuildReplacedError extends BitcensusError {
  override name = "BuildReplacedError";

  constructor() {
    super("A build from another data folder has taken this one's place in the store. Let that one finish");
  }
}

export function noIndexError(description: string): BitcensusError {
  return new BitcensusError(`There is no index in ${description} yet. Build it with: bitcensus index --full`);
}

/** Who is about to write the index, for an engine that cannot lock it. */
export interface IndexWriter {
  readonly name: string;
  readonly takeOver: boolean;
}

/** The index as of one moment. An engine without snapshots throws `IndexMovedError` once it has moved on. */
export interface IndexView {
  readonly tip: IndexTip;
  rows(addresses: readonly string[]): Promise<Map<string, AddressRow>>;
  /** Up to `count` rows from each of these places in address order on. */
  rowsFrom(starts: readonly string[], count: number): Promise<AddressRow[]>;
  /** Every row whose received and sent differ, in bytewise address order. */
  balances(): AsyncIterable<Balance[]>;
}

export interface IndexReader {
  readonly description: string;
  /** Undefined, without calling `work`, if no index has been published. */
  read<T>(work: (view: IndexView) => Promise<T>): Promise<T | undefined>;
}

/** A new `address_stats` being filled out of readers' sight. */
export interface IndexBuild extends AsyncDisposable {
  /** The buckets below this one are in the store. */
  readonly nextBucket: number;
  readonly rowCount: number;
  /** Commits the rows together with `nextBucket`. */
  load(batches: AsyncIterable<RowBatch>, nextBucket: number, time: string): Promise<void>;
  publish(position: IndexPosition, time: string, signal: AbortSignal): Promise<void>;
}

export interface IndexStore extends IndexReader {
  /** Set if the index is kept on this box. */
  readonly localFolder: string | undefined;
  journal(blockHash: string): Promise<string | undefined>;
  commit(step: IndexStep): Promise<void>;
  /** Does nothing if another build has replaced the one audited. */
  recordAudit(buildId: string | null, audit: Audit): Promise<void>;
  beat(time: string, detail: string): Promise<void>;
  /** Throws if a rebuild could not be published. */
  checkCanRebuild(): Promise<void>;
  /** Resumes this build's load, or drops any other's and begins. */
  openBuild(buildId: string): Promise<IndexBuild>;
}

export function tipOf(reader: IndexReader): Promise<IndexTip | undefined> {
  return reader.read((view) => Promise.resolve(view.tip));
}

/** Like `read`, and again whenever the index moves under it. */
export async function readSettled<T>(
  reader: IndexReader,
  work: (view: IndexView) => Promise<T>,
): Promise<T | undefined> {
  for (let attempt = 1;; attempt++) {
    try {
      return await reader.read(work);
    } catch (error) {
      if (!(error instanceof IndexMovedError) || attempt === READ_ATTEMPTS) throw error;
    }
  }
}
