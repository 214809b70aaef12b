/** One thread of the rich list. It decodes any piece of the snapshot, and sums the coins of its own share of addresses. */
import { BitcensusError } from "../base/errors.ts";
import { release } from "../base/memory.ts";
import { serveWorker } from "../base/worker.ts";
import { KEY_WORDS_MAX, keyWordsOf, readScriptKey } from "../bitcoin/address_key.ts";
import type { Network } from "../bitcoin/networks.ts";
import { scriptTypeOf } from "../bitcoin/script_type.ts";
import { type CoinVisitor, type DecodedPiece, SnapshotDecoder, type SnapshotPiece } from "../bitcoin/snapshot.ts";
import { CoinCounts, type CoinSums } from "../figures/coin_counts.ts";
import { Ranking, type RankingResult } from "../figures/ranks.ts";
import { ScratchTally, type WorkSettings } from "../tally/scratch_tally.ts";
import { BALANCE_AT, COINS_AT, HOLDINGS, OLDEST_HEIGHT_AT, rankHoldings, type RichHolder } from "./ranking.ts";

export const WORKER_URL: string = import.meta.url;
export const WORKER_NAME = "bitcensus-rich";

export interface RichWorkerSetup {
  readonly network: Network;
  readonly work: WorkSettings;
  readonly addressesMax: number;
  readonly threads: number;
  readonly thread: number;
  /** Gives, for each age band, the first height whose coins are too young for it. */
  readonly firstYounger: readonly number[];
}

export interface PartitionedPiece extends DecodedPiece {
  /** Holds, for each thread, a key and a record for each coin that it has yet to sum. */
  readonly shares: readonly Int32Array[];
  readonly transfer: ArrayBuffer[];
}

export interface RankedShare extends RankingResult<RichHolder> {
  /** These sums cover the pieces that this thread decoded. */
  readonly coins: CoinSums;
  readonly spills: number;
}

/** Assigns each coin to a thread by its address, and writes it as a record for that thread to sum. */
class CoinPartitioner implements CoinVisitor {
  readonly counts: CoinCounts;
  readonly #key = new Int32Array(KEY_WORDS_MAX);
  readonly #shares: Int32Array<ArrayBuffer>[];
  readonly #lengths: Int32Array;

  constructor({ threads, firstYounger }: RichWorkerSetup) {
    this.counts = new CoinCounts(firstYounger);
    this.#shares = Array.from({ length: threads }, () => new Int32Array(0));
    this.#lengths = new Int32Array(threads);
  }

  coin(amount: number, height: number, view: DataView, scriptAt: number, scriptLength: number): void {
    const key = this.#key;
    this.counts.add(1, amount, scriptTypeOf(view, scriptAt, scriptLength), height);
    if (!readScriptKey(key, 0, view, scriptAt, scriptLength)) return;
    const thread = (key[1]! & 0xffff) * this.#shares.length >> 16;
    const keyWords = keyWordsOf(key[0]!);
    const at = this.#lengths[thread]!;
    const record = at + keyWords;
    const end = record + HOLDINGS.width;
    this.#lengths[thread] = end;
    let share = this.#shares[thread]!;
    if (end > share.length) {
      share = new Int32Array(share.buffer.transfer(8 * end));
      this.#shares[thread] = share;
    }
    for (let word = 0; word < keyWords; word++) share[at + word] = key[word]!;
    share[record + BALANCE_AT] = amount;
    share[record + BALANCE_AT + 1] = amount / 2 ** 32;
    share[record + COINS_AT] = 1;
    share[record + OLDEST_HEIGHT_AT] = height;
  }

  /** Returns each thread's records since the last call. The next coin overwrites them. */
  take(): Int32Array[] {
    const shares = this.#shares.map((share, thread) => share.subarray(0, this.#lengths[thread]));
    this.#lengths.fill(0);
    return shares;
  }
}

export class RichWorker {
  readonly #stop = new AbortController();
  #setup!: RichWorkerSetup;
  #tally!: ScratchTally;
  #partitioner!: CoinPartitioner;
  #decoder!: SnapshotDecoder;

  setUp(setup: RichWorkerSetup): void {
    const { network, work, addressesMax } = setup;
    this.#setup = setup;
    this.#tally = new ScratchTally({ network, record: HOLDINGS, addressesMax }, work);
    this.#partitioner = new CoinPartitioner(setup);
    this.#decoder = new SnapshotDecoder(this.#partitioner);
  }

  decode(piece: SnapshotPiece & { transfer: ArrayBuffer[] }): PartitionedPiece {
    const decoded = this.#decoder.decode(piece);
    const partitions = this.#partitioner.take();
    const { thread } = this.#setup;
    release(piece.bytes);
    this.#add(partitions[thread]!);
    const shares = partitions.map((records, owner) => records.slice(0, owner === thread ? 0 : undefined));
    return { ...decoded, shares, transfer: [decoded.entries, ...shares].map(({ buffer }) => buffer as ArrayBuffer) };
  }

  sum({ records }: { records: Int32Array; transfer: ArrayBuffer[] }): void {
    this.#add(records);
    release(records);
  }

  /** One check is enough, since a piece has fewer coins than a table has room for beyond its capacity. */
  #add(records: Int32Array): void {
    if (this.#tally.table.full) this.#tally.spill();
    this.#tally.table.merge(records);
  }

  async rank(top: number): Promise<RankedShare> {
    const ranking = new Ranking<RichHolder>(top);
    for await (const table of this.#tally.tables({ signal: this.#stop.signal })) {
      rankHoldings(table, this.#setup.network, ranking);
    }
    return { ...ranking.result(), coins: this.#partitioner.counts.sums, spills: this.#tally.spills };
  }

  stop(): void {
    this.#stop.abort(new BitcensusError("The rich list was stopped"));
  }
}

serveWorker(WORKER_NAME, () => new RichWorker());
