import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { removeIfPresent } from "../../base/files.ts";
import { readHeader } from "../../bitcoin/block.ts";
import { BLOCKS, listRecords, UNDOS } from "../../bitcoin/block_file.ts";
import { SqliteFile } from "../../state/sqlite_file.ts";
import { blockFileNumbers } from "../blocks_folder.ts";
import { type BlockFiles, MaskedFile } from "./masked_file.ts";

/** Where a block lies, and how to find its undo record. */
export interface BlockPlace {
  readonly file: number;
  readonly offset: number;
  readonly length: number;
  readonly sure: boolean;
  /** How many of its file's blocks were asked for before it. Undo records are in much the same order. */
  readonly turn: number;
  /** How many records the rev file had when it was listed. A later one may be that of a sibling not seen here. */
  readonly undoRecords: number;
}

type PlaceRow = Pick<BlockPlace, "file" | "offset" | "length"> & { readonly sure: number };

/** Finds blocks by hash without Core's own index, which the node keeps locked. Files are listed as they are needed. */
export class BlockCatalog implements Disposable {
  readonly #files: BlockFiles;
  /** On disk, because any number of blocks can be waiting for their turn. */
  readonly #places: SqliteFile;
  readonly #unlisted: number[];
  readonly #listed = new Map<number, { turns: number; readonly undoRecords: number }>();

  constructor(files: BlockFiles, { workFolder, newestFirst }: { workFolder: string; newestFirst: boolean }) {
    this.#files = files;
    this.#unlisted = blockFileNumbers(files.folder);
    if (newestFirst) this.#unlisted.reverse();
    this.#places = new SqliteFile(join(workFolder, "catalog.sqlite"));
    this.#places.exec(`PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; BEGIN; CREATE TABLE places (
      hash BLOB PRIMARY KEY, file INTEGER, offset INTEGER, length INTEGER, sure INTEGER, twin INTEGER) WITHOUT ROWID`);
  }

  /** Ask in the chain's order. Undefined if the block is missing, or its undo record cannot be told from another's. */
  async place(hash: string, signal: AbortSignal): Promise<BlockPlace | undefined> {
    for (;;) {
      const row = this.#places.get<PlaceRow & { twin: number }>(
        "DELETE FROM places WHERE hash = unhex(?) RETURNING file, offset, length, sure, twin",
        hash,
      );
      if (row !== undefined) {
        const { file, offset, length, sure, twin } = row;
        const listed = this.#listed.get(file)!;
        const turn = listed.turns++;
        return twin ? undefined : { file, offset, length, sure: sure === 1, turn, undoRecords: listed.undoRecords };
      }
      if (this.#unlisted.length === 0) return undefined;
      this.#list(this.#unlisted.shift()!);
      // Lets a signal through.
      await setImmediate();
      signal.throwIfAborted();
    }
  }

  [Symbol.dispose](): void {
    this.#places[Symbol.dispose]();
    removeIfPresent(this.#places.path);
  }

  #list(number: number): void {
    const { magic } = this.#files;
    using undos = new MaskedFile(this.#files, UNDOS, number);
    this.#listed.set(number, { turns: 0, undoRecords: listRecords(undos, magic, UNDOS).reduce((sum) => sum + 1, 0) });
    using blocks = new MaskedFile(this.#files, BLOCKS, number);
    // An undo record names only the parent, so siblings with as many transactions could pass for each other.
    const hashesByShape = new Map<string, string>();
    const twins = new Set<string>();
    for (const { offset, length, count, head, sure } of listRecords(blocks, magic, BLOCKS)) {
      const { hash, parent } = readHeader(head);
      const sibling = hashesByShape.getOrInsert(parent + count, hash);
      if (sibling !== hash && count > 1) twins.add(sibling).add(hash);
      this.#places.run(
        `INSERT INTO places VALUES (unhex(?1), ?2, ?3, ?4, ?5, 0)
           ON CONFLICT DO UPDATE SET file = ?2, offset = ?3, length = ?4, sure = ?5 WHERE NOT sure`,
        ...[hash, number, offset, length, Number(sure)],
      );
    }
    for (const hash of twins) this.#places.run("UPDATE places SET twin = 1 WHERE hash = unhex(?)", hash);
  }
}
