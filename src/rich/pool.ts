import { join } from "node:path";
import { abortable } from "../base/abort.ts";
import { removeIfPresent } from "../base/files.ts";
import type { Reporter } from "../base/reporter.ts";
import { WorkerThread } from "../base/worker.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { DecodedPiece, SnapshotPiece, SnapshotTotals } from "../bitcoin/snapshot.ts";
import type { SnapshotFile } from "../node/utxo/snapshot_file.ts";
import type { WorkSettings } from "../tally/scratch_tally.ts";
import { memoryPerThread } from "../tally/threads.ts";
import { type RankedShare, type RichWorker, WORKER_NAME, WORKER_URL } from "./worker.ts";

const PIECES_PER_THREAD = 3;

/** The threads that sum a snapshot. Each address belongs to one of them, so their sums need no merging. */
export class RichPool implements AsyncDisposable {
  readonly #file: SnapshotFile;
  readonly #folder: string;
  readonly #threads: readonly WorkerThread<RichWorker>[];
  readonly #ready: Promise<unknown>;
  #piecesSent = 0;

  constructor(
    network: Network,
    file: SnapshotFile,
    { workers, bucketFolder, memoryBytes, minFreeBytes, firstYounger }: WorkSettings & {
      workers: number;
      firstYounger: readonly number[];
    },
  ) {
    this.#file = file;
    this.#folder = bucketFolder;
    removeIfPresent(bucketFolder);
    this.#threads = Array.from({ length: workers }, () => new WorkerThread(WORKER_URL, WORKER_NAME, () => {}));
    this.#ready = Promise.all(this.#threads.map((worker, thread) =>
      worker.call("setUp", {
        network,
        work: {
          bucketFolder: join(bucketFolder, `${thread}`),
          memoryBytes: memoryPerThread(memoryBytes, workers),
          minFreeBytes,
        },
        addressesMax: file.header.coinCount / workers,
        threads: workers,
        thread,
        firstYounger,
      })
    ));
  }

  async sum({ signal, reporter }: { signal: AbortSignal; reporter: Reporter }): Promise<SnapshotTotals> {
    await this.#ready;
    const piecesAtOnce = PIECES_PER_THREAD * this.#threads.length;
    return await this.#file.read((piece) => this.#sumPiece(piece), { signal, reporter, piecesAtOnce });
  }

  rank(top: number, signal: AbortSignal): Promise<RankedShare[]> {
    return abortable(Promise.all(this.#threads.map((thread) => thread.call("rank", top))), signal);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled(this.#threads.map((thread) => thread.call("stop")));
    await Promise.all(this.#threads.map((thread) => thread.close()));
    removeIfPresent(this.#folder);
  }

  async #sumPiece(piece: SnapshotPiece): Promise<DecodedPiece> {
    const thread = this.#threads[this.#piecesSent++ % this.#threads.length]!;
    const decoded = await thread.call("decode", { ...piece, transfer: [piece.bytes.buffer as ArrayBuffer] });
    await Promise.all(
      decoded.shares.map((records, owner) =>
        records.length > 0 && this.#threads[owner]!.call("sum", { records, transfer: [records.buffer as ArrayBuffer] })
      ),
    );
    return decoded;
  }
}
