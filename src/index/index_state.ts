import formatOne from "../../schema/state/index_1.sql" with { type: "text" };
import formatTwo from "../../schema/state/index_2.sql" with { type: "text" };
import formatThree from "../../schema/state/index_3.sql" with { type: "text" };
import type { BlockSummary } from "../figures/blocks.ts";
import { INDEX_FORMAT } from "../figures/catalog.ts";
import type { BlockId } from "../node/chain_node.ts";
import { JobState, peekState, type StateFormat } from "../state/job_state.ts";
import type { SqliteFile } from "../state/sqlite_file.ts";
import type { BucketStarts } from "../tally/bucket_map.ts";
import type { BucketLengths } from "../tally/buckets.ts";

export const INDEX_STATE: StateFormat = { job: "index", migrations: [formatOne, formatTwo, formatThree] };
const CHECKPOINTS_KEPT = 64;
const PARENTS_KEPT = 2016;
/** A checkpoint's sums take megabytes, so only the newest few are kept. */
const SUMS_KEPT = 8;
const BLOCKS_PER_PAGE = 20_000;

/** Raise the first number with any change to what a build keeps in its buckets, its sums or the store's marker. */
export const BUILD_FORMAT = `4.${INDEX_FORMAT}`;

type SumsPhase = "scan" | "fold" | "pass" | "search";

export interface BuildRecord {
  /** The id is sixteen hex digits. It changes whenever rows already loaded must not be used. */
  readonly buildId: string;
  /** If this is not `BUILD_FORMAT`, another release began the build, and only the phase and the time can be trusted. */
  readonly format: string;
  readonly bucketStarts: BucketStarts;
  readonly history: boolean;
  /** A `scanned` build can still take more blocks. From `fold` on, bucket files are deleted as they are loaded. */
  readonly phase: "scan" | "scanned" | "fold";
  /** The files of the buckets below this one may be gone. */
  readonly firstBucketKept: number;
  readonly startedAt: string;
  readonly bucketFolder: string;
  /** Describes the store into which the build has begun to load rows. */
  readonly store?: string;
  /** This is set once the build is published, while the same command goes on to apply the newest blocks. */
  readonly published?: true;
}

export interface Checkpoint extends BlockId {
  readonly transactions: number;
  readonly lengths: BucketLengths;
}

function readBuild(file: SqliteFile): BuildRecord | undefined {
  const row = file.get<{ record: string }>("SELECT record FROM build");
  return row && JSON.parse(row.record);
}

/** Reads the unfinished build, if any, without taking the lock. */
export function peekBuild(folder: string): (BuildRecord & { readonly scannedHeight: number | null }) | undefined {
  return peekState(folder, INDEX_STATE, (file) => {
    const build = readBuild(file);
    const { height } = file.get<{ height: number | null }>("SELECT max(height) AS height FROM checkpoints")!;
    return build && { ...build, scannedHeight: height };
  });
}

export class IndexState extends JobState {
  constructor(folder: string, activity: string) {
    super(folder, INDEX_STATE, activity);
  }

  build(): BuildRecord | undefined {
    return readBuild(this.file);
  }

  saveBuild(build: BuildRecord): BuildRecord {
    this.file.run("REPLACE INTO build VALUES (1, ?)", JSON.stringify(build));
    return build;
  }

  forgetBuild(): void {
    this.file.transaction(() =>
      this.file.exec("DELETE FROM build; DELETE FROM checkpoints; DELETE FROM blocks; DELETE FROM sums")
    );
  }

  /** Drops the saved progress of a ranking pass or a last-height search, and the block list unless a build needs it. */
  forgetPass(): void {
    this.file.exec(
      "DELETE FROM sums WHERE phase IN ('pass', 'search'); DELETE FROM blocks WHERE NOT EXISTS (SELECT 1 FROM build)",
    );
  }

  addBlocks(blocks: readonly BlockSummary[]): void {
    this.file.transaction(() => {
      for (const { height, hash, time, version, bits, coinbase_script, coinbase_address } of blocks) {
        const details = [version, bits, coinbase_script, coinbase_address].map((value) => value ?? null);
        this.file.run("REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?)", height, hash, time, ...details);
      }
    });
  }

  lastBlock(): BlockSummary | undefined {
    return this.file.get("SELECT * FROM blocks ORDER BY height DESC LIMIT 1");
  }

  blockAt(height: number): BlockSummary | undefined {
    return this.file.get("SELECT * FROM blocks WHERE height = ?", height);
  }

  /** Yields the saved blocks from the genesis block on, a page at a time. */
  *blocks(lastHeight: number): Generator<BlockSummary[]> {
    for (let first = 0; first <= lastHeight; first += BLOCKS_PER_PAGE) {
      const last = Math.min(lastHeight, first + BLOCKS_PER_PAGE - 1);
      yield this.file.all("SELECT * FROM blocks WHERE height BETWEEN ? AND ? ORDER BY height", first, last);
    }
  }

  sums<Sums>(phase: SumsPhase, position: number): Sums | undefined {
    const row = this.file.get<{ sums: string }>(
      "SELECT sums FROM sums WHERE phase = ? AND position = ?",
      phase,
      position,
    );
    return row && JSON.parse(row.sums);
  }

  /** Any sums of a later position are from before a reorg or an interruption, and are dropped. */
  saveSums(phase: SumsPhase, position: number, sums: object): void {
    this.file.transaction(() => {
      this.file.run(
        `DELETE FROM sums WHERE phase = ?1 AND position NOT IN (
           SELECT position FROM sums WHERE phase = ?1 AND position < ?2 ORDER BY position DESC LIMIT ?3)`,
        phase,
        position,
        SUMS_KEPT - 1,
      );
      this.file.run("INSERT INTO sums VALUES (?, ?, ?)", phase, position, JSON.stringify(sums));
    });
  }

  lastCheckpoint(): Checkpoint | undefined {
    const row = this.file.get<Omit<Checkpoint, "lengths"> & { lengths: string }>(
      "SELECT * FROM checkpoints ORDER BY height DESC LIMIT 1",
    );
    return row && { ...row, lengths: JSON.parse(row.lengths) };
  }

  addCheckpoint({ height, hash, transactions, lengths }: Checkpoint): void {
    this.file.transaction(() => {
      this.file.run("INSERT INTO checkpoints VALUES (?, ?, ?, ?)", height, hash, transactions, JSON.stringify(lengths));
      this.file.run(
        "DELETE FROM checkpoints WHERE height NOT IN (SELECT height FROM checkpoints ORDER BY height DESC LIMIT ?)",
        CHECKPOINTS_KEPT,
      );
    });
  }

  dropCheckpoint({ height }: BlockId): void {
    this.file.run("DELETE FROM checkpoints WHERE height >= ?", height);
  }

  parentOf(hash: string): string | undefined {
    return this.file.get<{ parent: string }>("SELECT parent FROM trail WHERE hash = ?", hash)?.parent;
  }

  /** Records each block's parent, so that a reorg can be traced back. `blocks` follow `parent`, in order. */
  saveParents(parent: BlockId, blocks: readonly BlockId[]): void {
    this.file.transaction(() => {
      blocks.forEach(({ hash, height }, index) =>
        this.file.run("REPLACE INTO trail VALUES (?, ?, ?)", hash, height, (blocks[index - 1] ?? parent).hash)
      );
      this.file.run("DELETE FROM trail WHERE height < ?", blocks.at(-1)!.height - PARENTS_KEPT);
    });
  }
}
