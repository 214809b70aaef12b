import formatOne from "../../schema/state/index_1.sql" with { type: "text" };
import type { BlockId } from "../node/chain_node.ts";
import { JobState, peekState, type StateFormat } from "../state/job_state.ts";
import type { SqliteFile } from "../state/sqlite_file.ts";
import type { BucketLengths } from "../tally/buckets.ts";

export const INDEX_STATE: StateFormat = { job: "index", migrations: [formatOne] };
const CHECKPOINTS_KEPT = 64;
const TRAIL_BLOCKS = 2016;

export interface BuildRecord {
  /** Sixteen hex digits. It changes whenever rows already loaded must not be used. */
  readonly buildId: string;
  readonly bucketShift: number;
  /** `scanned` can still be extended; from `fold` on, bucket files are being used up. */
  readonly phase: "scan" | "scanned" | "fold";
  /** The files of the buckets below this one may be gone. */
  readonly firstBucketKept: number;
  readonly startedAt: string;
}

export interface Checkpoint extends BlockId {
  readonly transactions: number;
  readonly lengths: BucketLengths;
}

function readBuild(file: SqliteFile): BuildRecord | undefined {
  const row = file.get<{ record: string }>("SELECT record FROM build");
  return row && JSON.parse(row.record);
}

/** The unfinished build, if any, read without the lock. */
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
    this.file.transaction(() => this.file.exec("DELETE FROM build; DELETE FROM checkpoints"));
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

  addToTrail({ height, hash }: BlockId, parent: string): void {
    this.file.transaction(() => {
      this.file.run("REPLACE INTO trail VALUES (?, ?, ?)", hash, height, parent);
      this.file.run("DELETE FROM trail WHERE height < ?", height - TRAIL_BLOCKS);
    });
  }
}
