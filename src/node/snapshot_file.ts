import { setImmediate } from "node:timers/promises";
import { BitcensusError, DecodeError, messageOf } from "../base/errors.ts";
import { readFully } from "../base/files.ts";
import type { Reporter } from "../base/reporter.ts";
import { type Network, networkByMagic } from "../bitcoin/networks.ts";
import {
  type CoinVisitor,
  decodeSnapshotHeader,
  SNAPSHOT_HEADER_BYTES,
  SnapshotDecoder,
  type SnapshotHeader,
  type SnapshotTotals,
} from "../bitcoin/snapshot.ts";

const PIECE_BYTES = 2 ** 21;

/** A `dumptxoutset` file. It is read once, from start to end. */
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
      this.header = decodeSnapshotHeader(bytes.subarray(0, readFully(this.#file, bytes)));
    } catch (cause) {
      const Failure = cause instanceof DecodeError ? DecodeError : BitcensusError;
      throw new Failure(`Cannot read ${path}. ${messageOf(cause)}`, { cause });
    }
    this.network = networkByMagic(this.header.magic);
    resources.move();
  }

  expectNetwork({ id, magic }: Network): void {
    if (this.header.magic !== magic) {
      throw new BitcensusError(`${this.path} is a snapshot of ${this.network.id}, not of ${id}`);
    }
  }

  async read(
    visitor: CoinVisitor,
    { signal, reporter }: { signal: AbortSignal; reporter: Reporter },
  ): Promise<SnapshotTotals> {
    const decoder = new SnapshotDecoder(this.header, visitor);
    const piece = new Uint8Array(PIECE_BYTES);
    try {
      for (let kept = 0;;) {
        const length = kept + readFully(this.#file, piece.subarray(kept));
        const used = decoder.consume(piece.subarray(0, length), length < piece.length);
        if (length < piece.length) return decoder.finish();
        piece.copyWithin(0, used);
        kept = length - used;
        reporter.progress({ phase: "snapshot", done: decoder.coins, total: this.header.coinCount, unit: "coins" });
        // Lets a signal through.
        await setImmediate();
        signal.throwIfAborted();
      }
    } catch (cause) {
      if (!(cause instanceof DecodeError)) throw cause;
      throw new DecodeError(`Cannot read ${this.path}. ${cause.message}. Have the node write it again`, { cause });
    }
  }

  [Symbol.dispose](): void {
    this.#file.close();
  }
}
