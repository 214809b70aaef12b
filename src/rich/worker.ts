/** One thread of the rich list. It decodes any piece of the snapshot, and sums the coins of its own share of addresses. */
import { BitcensusError } from "../base/errors.ts";
import { release } from "../base/memory.ts";
import { serveWorker } from "../base/worker.ts";
import { KEY_WORDS_MAX, keyWordsOf, readScriptKey } from "../bitcoin/address_key.ts";
import type { Network } from "../bitcoin/networks.ts";
import { scriptTypeOf } from "../bitcoin/script_type.ts";
import { type CoinVisitor, type DecodedPiece, SnapshotDecoder, type SnapshotPiece } from "../bitcoin/snapshot.ts";
import { CoinCounts, type CoinSums } from "../figures/coin_counts.ts";
import { type Ranked, Ranking } from "../figures/ranks.ts";
import { ScratchTally, type WorkSettings } from "../tally/scratch_tally.ts";
import { BALANCE, COINS, HOLDINGS, OLDEST_HEIGHT, rankHoldings, type RichHolder } from "./ranking.ts";

export const WORKER_URL: string = import.meta.url;
export const WORKER_NAME = "bitcensus-rich";

export interface RichWorkerSetup {
  readonly network: Network;
  readonly work: WorkSettings;
  readonly addressesMax: number;
  readonly threads: number;
  readonly thread: number;
  /** For `CoinCounts`. */
  readonly firstYounger: readonly number[];
}

export interface SharedPiece extends DecodedPiece {
  /** For each thread, a key and a record for each coin that it has yet to sum. */
  readonly shares: readonly Int32Array[];
  readonly transfer: ArrayBuffer[];
}

export interface RankedShare extends Ranked<RichHolder> {
  /** Of the pieces that this thread decoded. */
  readonly coins: CoinSums;
  readonly spills: number;
}

/** Deals coins out by address, each as a record of its own. */
class CoinDealer implements CoinVisitor {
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
    const thread = (key[1]! & 0xffff) * this.#shares.length >> 16, keyWords = keyWordsOf(key[0]!);
    const at = this.#lengths[thread]!, record = at + keyWords, end = this.#lengths[thread] = record + HOLDINGS.width;
    let share = this.#shares[thread]!;
    if (end > share.length) share = this.#shares[thread] = new Int32Array(share.buffer.transfer(8 * end));
    for (let word = 0; word < keyWords; word++) share[at + word] = key[word]!;
    share[record + BALANCE] = amount;
    share[record + BALANCE + 1] = amount / 2 ** 32;
    share[record + COINS] = 1;
    share[record + OLDEST_HEIGHT] = height;
  }

  /** Valid until the next coin. */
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
  #dealer!: CoinDealer;
  #decoder!: SnapshotDecoder;

  setUp(setup: RichWorkerSetup): void {
    const { network, work, addressesMax } = this.#setup = setup;
    this.#tally = new ScratchTally({ network, record: HOLDINGS, addressesMax }, work);
    this.#dealer = new CoinDealer(setup);
    this.#decoder = new SnapshotDecoder(this.#dealer);
  }

  decode(piece: SnapshotPiece & { transfer: ArrayBuffer[] }): SharedPiece {
    const decoded = this.#decoder.decode(piece), dealt = this.#dealer.take(), { thread } = this.#setup;
    release(piece.bytes);
    this.#add(dealt[thread]!);
    const shares = dealt.map((records, owner) => records.slice(0, owner === thread ? 0 : undefined));
    return { ...decoded, shares, transfer: [decoded.entries, ...shares].map(({ buffer }) => buffer as ArrayBuffer) };
  }

  sum({ records }: { records: Int32Array; transfer: ArrayBuffer[] }): void {
    this.#add(records);
    release(records);
  }

  /** A piece has fewer coins than a table has room for beyond its capacity. */
  #add(records: Int32Array): void {
    if (this.#tally.table.full) this.#tally.spill();
    this.#tally.table.merge(records);
  }

  async rank(top: number): Promise<RankedShare> {
    const ranking = new Ranking<RichHolder>(top);
    for await (const table of this.#tally.tables({ signal: this.#stop.signal })) {
      rankHoldings(table, this.#setup.network, ranking);
    }
    return { ...ranking.result(), coins: this.#dealer.counts.sums, spills: this.#tally.spills };
  }

  stop(): void {
    this.#stop.abort(new BitcensusError("The rich list was stopped"));
  }
}

serveWorker(WORKER_NAME, () => new RichWorker());
