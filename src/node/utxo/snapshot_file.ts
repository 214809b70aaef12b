import { setImmediate } from "node:timers/promises";
import { BitcensusError, DecodeError, messageOf } from "../../base/errors.ts";
import { readFully } from "../../base/files.ts";
import type { Reporter } from "../../base/reporter.ts";
import { fileError } from "../../base/system_errors.ts";
import { type Network, networkByMagic } from "../../bitcoin/networks.ts";
import {
  type DecodedPiece,
  decodeSnapshotHeader,
  measureWholeTransactions,
  SNAPSHOT_HEADER_BYTES,
  type SnapshotHeader,
  type SnapshotPiece,
  SnapshotSum,
  type SnapshotTotals,
  TRANSACTION_BYTES_MAX,
} from "../../bitcoin/snapshot.ts";

const PIECE_BYTES = 2 ** 19;

/** Reads a `dumptxoutset` file once, from start to end. */
export class SnapshotFile implements Disposable {
  readonly path: string;
  readonly header: SnapshotHeader;
  readonly network: Network;
  readonly #file: Deno.FsFile;

  constructor(path: string) {
    this.path = path;
    using resources = new DisposableStack();
    const bytes = new Uint8Array(SNAPSHOT_HEADER_BYTES);
    try {
      this.#file = resources.use(Deno.openSync(path));
      this.header = decodeSnapshotHeader(bytes.subarray(0, readFully(this.#file, path, bytes)));
    } catch (cause) {
      if (cause instanceof DecodeError) throw new DecodeError(`Cannot read ${path}. ${cause.message}`, { cause });
      throw fileError("read", path, cause);
    }
    this.network = networkByMagic(this.header.magic);
    resources.move();
  }

  expectNetwork({ id, magic }: Network): void {
    if (this.header.magic !== magic) {
      throw new BitcensusError(`${this.path} is a snapshot of ${this.network.id}, not of ${id}`);
    }
  }

  /** Decodes the whole file and returns its totals. Up to `piecesAtOnce` calls of `decode` run at the same time. */
  async read(
    decode: (piece: SnapshotPiece) => DecodedPiece | Promise<DecodedPiece>,
    { signal, reporter, piecesAtOnce = 1 }: { signal: AbortSignal; reporter: Reporter; piecesAtOnce?: number },
  ): Promise<SnapshotTotals> {
    const sum = new SnapshotSum();
    const pending: Promise<DecodedPiece>[] = [];
    try {
      for (const piece of this.#pieces()) {
        pending.push(Promise.try(decode, piece));
        // A failure is reported when its piece is awaited.
        pending.at(-1)!.catch(() => {});
        while (pending.length >= (piece.last ? 1 : piecesAtOnce)) sum.add(await pending.shift()!);
        reporter.progress({ phase: "snapshot", done: sum.coins, total: this.header.coinCount, unit: "coins" });
        // Yield to the event loop, so that signal handlers can run.
        await setImmediate();
        signal.throwIfAborted();
      }
      return sum.finish();
    } catch (cause) {
      // The error is recognised by its name, because it may come from another thread.
      if ((cause as Error).name !== "DecodeError") throw cause;
      throw new DecodeError(`Cannot read ${this.path}. ${messageOf(cause)}. Have the node write it again`, { cause });
    }
  }

  *#pieces(): Generator<SnapshotPiece> {
    const buffer = new Uint8Array(TRANSACTION_BYTES_MAX + PIECE_BYTES);
    let filled = 0;
    let position = SNAPSHOT_HEADER_BYTES;
    let coinsLeft = this.header.coinCount;
    for (;;) {
      const count = readFully(this.#file, this.path, buffer.subarray(filled, filled + PIECE_BYTES));
      filled += count;
      // A short read means that the file has ended, or that damage has filled the buffer. Decoding then reports the
      // damage.
      if (count < PIECE_BYTES) return yield { bytes: buffer.slice(0, filled), position, coinsLeft, last: true };
      const { length, coins } = measureWholeTransactions(buffer.subarray(0, filled));
      if (length === 0) continue;
      yield { bytes: buffer.slice(0, length), position, coinsLeft, last: false };
      buffer.copyWithin(0, length, filled);
      filled -= length;
      position += length;
      coinsLeft -= coins;
    }
  }

  [Symbol.dispose](): void {
    this.#file.close();
  }
}
