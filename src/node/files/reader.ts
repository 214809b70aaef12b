import { DecodeError } from "../../base/errors.ts";
import { type BlockBytes, HEADER_BYTES } from "../../bitcoin/block.ts";
import { BLOCKS, listRecords, UNDO_RECORDS } from "../../bitcoin/block_file.ts";
import { ByteReader } from "../../bitcoin/bytes.ts";
import { checkMerkleRoot } from "../../bitcoin/merkle.ts";
import { UNDO_CHECKSUM_BYTES, UndoDecoder, undoMatchesParent } from "../../bitcoin/undo.ts";
import type { BlockLocation } from "./catalog.ts";
import { type BlockFiles, MaskedFile, ReadBuffer } from "./masked_file.ts";

/** Consecutive blocks can be spread over this many files, when they arrived out of order. */
const OPEN_PAIRS_MAX = 16;
/** After a search of a whole file fails, later searches look only this far each way, to avoid quadratic time. */
const NEARBY_RECORDS = 64;
const NO_UNDO = Uint8Array.of(0);

interface BlkRevPair {
  readonly blocks: MaskedFile;
  readonly undos: MaskedFile;
  /** Each undo record has three entries here: its offset, its length and its number of transactions. */
  readonly records: Uint32Array;
  /** The drift is the last match's index minus its block's `ordinal`, and corrects the next guess. */
  drift: number;
  searchRadius: number;
}

/** Reads blocks, and pairs each with its undo record. */
export class BlockFileReader implements Disposable {
  /** This counts the undo records that have been hashed in search of a match. */
  trials = 0;
  readonly #files: BlockFiles;
  readonly #pairs = new Map<number, BlkRevPair>();
  readonly #buffers = { blocks: new ReadBuffer(), undos: new ReadBuffer() };
  readonly #decoder = new UndoDecoder();

  constructor(files: BlockFiles) {
    this.#files = files;
  }

  /**
   * The bytes are valid until the next call. Returns undefined if the block or its undo record is missing, or fails its
   * merkle root or checksum.
   */
  read(place: BlockLocation): BlockBytes | undefined {
    const pair = this.#pairFor(place.file);
    const block = pair.blocks.read(place.offset, place.length);
    try {
      checkMerkleRoot(block);
      const spendingTransactions = new ByteReader(block.subarray(HEADER_BYTES), "the block").compactSize() - 1;
      const undo = spendingTransactions === 0
        ? NO_UNDO
        : this.#findUndo(pair, place, { parent: block.subarray(4, 36), spendingTransactions });
      return undo && { block, spent: this.#decoder.spentOutputs(undo), spentHeights: this.#decoder.heights };
    } catch (error) {
      if (error instanceof DecodeError) return undefined;
      throw error;
    }
  }

  [Symbol.dispose](): void {
    for (const number of this.#pairs.keys()) this.#close(number);
  }

  /** Finds a block's undo record, searching outwards from the position that the order of blocks predicts. */
  #findUndo(
    pair: BlkRevPair,
    { ordinal, undoRecords }: BlockLocation,
    { parent, spendingTransactions }: { parent: Uint8Array; spendingTransactions: number },
  ): Uint8Array | undefined {
    const { records } = pair;
    const count = Math.min(undoRecords, records.length / 3);
    const guess = Math.max(0, Math.min(count - 1, ordinal + pair.drift));
    for (let step = 0; step < 2 * Math.min(count, pair.searchRadius); step++) {
      const index = guess + (step % 2 ? (step + 1) / 2 : -step / 2);
      if (index >= count || index < 0 || records[3 * index + 2] !== spendingTransactions) continue;
      const record = pair.undos.read(records[3 * index]!, records[3 * index + 1]!);
      this.trials++;
      if (!undoMatchesParent(record, parent)) continue;
      pair.drift = index - ordinal;
      return record.subarray(0, -UNDO_CHECKSUM_BYTES);
    }
    pair.searchRadius = NEARBY_RECORDS;
    return undefined;
  }

  #pairFor(number: number): BlkRevPair {
    const pair = this.#pairs.get(number) ?? this.#open(number);
    this.#pairs.delete(number);
    if (this.#pairs.size === OPEN_PAIRS_MAX) this.#close(this.#pairs.keys().next().value!);
    this.#pairs.set(number, pair);
    return pair;
  }

  #open(number: number): BlkRevPair {
    using files = new DisposableStack();
    const blocks = files.use(new MaskedFile(this.#files, BLOCKS, number, this.#buffers.blocks));
    const undos = files.use(new MaskedFile(this.#files, UNDO_RECORDS, number, this.#buffers.undos));
    const listed = listRecords(undos, this.#files.magic, UNDO_RECORDS);
    const records = Uint32Array.from(listed.flatMap(({ offset, length, count }) => [offset, length, count]));
    files.move();
    return { blocks, undos, records, drift: 0, searchRadius: Infinity };
  }

  #close(number: number): void {
    const { blocks, undos } = this.#pairs.get(number)!;
    this.#pairs.delete(number);
    for (const file of [blocks, undos]) file[Symbol.dispose]();
  }
}
