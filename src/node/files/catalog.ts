import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { removeIfPresent } from "../../base/files.ts";
import { readHeader } from "../../bitcoin/block.ts";
import { BLOCKS, listRecords, UNDO_RECORDS } from "../../bitcoin/block_file.ts";
import { SqliteFile } from "../../state/sqlite_file.ts";
import { blockFileNumbers } from "../config/blocks_folder.ts";
import { type BlockFiles, MaskedFile } from "./masked_file.ts";

/** Says where a block lies in the blk files, and how to find its undo record. */
export interface BlockLocation {
  readonly file: number;
  readonly offset: number;
  readonly length: number;
  /**
   * The ordinal is the block's position among those requested from its file. Undo records are in roughly that order.
   */
  readonly ordinal: number;
  /**
   * The rev file had this many records when it was listed. Later ones may belong to a sibling block that was not
   * listed.
   */
  readonly undoRecords: number;
}

type PlaceRow = Pick<BlockLocation, "file" | "offset" | "length"> & { readonly ambiguous: number };

interface ListedBlock {
  readonly hash: string;
  readonly parent: string;
  readonly transactions: number;
}

/**
 * Returns the hashes of the blocks in one file that could be paired with the wrong undo record. A record identifies
 * only the parent and the transaction count, so it fits any sibling block with the same count.
 */
function ambiguousBlocks(blocks: readonly ListedBlock[], undoCounts: readonly number[]): Set<string> {
  const ambiguous = new Set<string>();
  const recordsByCount = Map.groupBy(undoCounts, (count) => count);
  for (const [count, group] of Map.groupBy(blocks, ({ transactions }) => transactions)) {
    // More undo records than blocks means that a damaged block was skipped. It may be a sibling of any of these.
    if (group.length < (recordsByCount.get(count)?.length ?? 0)) group.forEach(({ hash }) => ambiguous.add(hash));
    // Compare each half of the parent hash separately, to recognise a sibling whose header is partly damaged.
    const hashesByHalf = new Map<string, string>();
    for (const { hash, parent } of group) {
      for (const half of [parent.slice(0, 32), parent.slice(32)]) {
        const sibling = hashesByHalf.getOrInsert(half, hash);
        if (sibling !== hash) ambiguous.add(sibling).add(hash);
      }
    }
  }
  return ambiguous;
}

/** Finds blocks by hash without Core's own index, which the node keeps locked. Files are listed as they are needed. */
export class BlockCatalog implements Disposable {
  readonly #files: BlockFiles;
  /** The locations are kept on disk, because any number of blocks may be listed before they are requested. */
  readonly #places: SqliteFile;
  readonly #unlistedFiles: number[];
  readonly #listedFiles = new Map<number, { requested: number; readonly undoRecords: number }>();

  constructor(
    files: BlockFiles,
    { workFolder, newestFirst, filesMax = Infinity }: { workFolder: string; newestFirst: boolean; filesMax?: number },
  ) {
    this.#files = files;
    this.#unlistedFiles = blockFileNumbers(files.folder);
    if (newestFirst) this.#unlistedFiles.reverse();
    this.#unlistedFiles.splice(filesMax);
    // A killed run may have left its catalog behind.
    removeIfPresent(join(workFolder, "catalog.sqlite"));
    this.#places = new SqliteFile(join(workFolder, "catalog.sqlite"));
    this.#places.exec(`PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; BEGIN; CREATE TABLE places (
      hash BLOB PRIMARY KEY, file INTEGER, offset INTEGER, length INTEGER, trusted INTEGER, ambiguous INTEGER
    ) WITHOUT ROWID`);
  }

  /**
   * Locates a block. Calls must come in chain order. Returns undefined if the block is missing or its undo record is
   * ambiguous.
   */
  async place(hash: string, signal: AbortSignal): Promise<BlockLocation | undefined> {
    for (;;) {
      const row = this.#places.get<PlaceRow>(
        "DELETE FROM places WHERE hash = unhex(?) RETURNING file, offset, length, ambiguous",
        hash,
      );
      if (row !== undefined) {
        const { file, offset, length, ambiguous } = row;
        const listed = this.#listedFiles.get(file)!;
        const ordinal = listed.requested++;
        return ambiguous ? undefined : { file, offset, length, ordinal, undoRecords: listed.undoRecords };
      }
      if (this.#unlistedFiles.length === 0) return undefined;
      this.#listFile(this.#unlistedFiles.shift()!);
      // Yield to the event loop, so that signal handlers can run.
      await setImmediate();
      signal.throwIfAborted();
    }
  }

  [Symbol.dispose](): void {
    this.#places[Symbol.dispose]();
    removeIfPresent(this.#places.path);
  }

  #listFile(number: number): void {
    const { magic } = this.#files;
    using undos = new MaskedFile(this.#files, UNDO_RECORDS, number);
    const undoCounts = listRecords(undos, magic, UNDO_RECORDS).map(({ count }) => count + 1).toArray();
    this.#listedFiles.set(number, { requested: 0, undoRecords: undoCounts.length });
    using blocks = new MaskedFile(this.#files, BLOCKS, number);
    const spending: ListedBlock[] = [];
    for (const { offset, length, count, head, trusted } of listRecords(blocks, magic, BLOCKS)) {
      const { hash, parent } = readHeader(head);
      // A block with only a coinbase spends nothing, so its undo record is never read.
      if (count > 1) spending.push({ hash, parent, transactions: count });
      this.#places.run(
        `INSERT INTO places VALUES (unhex(?1), ?2, ?3, ?4, ?5, 0)
           ON CONFLICT DO UPDATE SET file = ?2, offset = ?3, length = ?4, trusted = ?5 WHERE NOT trusted`,
        hash,
        number,
        offset,
        length,
        Number(trusted),
      );
    }
    for (const hash of ambiguousBlocks(spending, undoCounts)) {
      this.#places.run("UPDATE places SET ambiguous = 1 WHERE hash = unhex(?)", hash);
    }
  }
}
