/** What a block does to the UTXO set. */
import { type BlockBytes, type OutputVisitor, walkBlock } from "./block.ts";
import type { Network } from "./networks.ts";
import { isUnspendable, scriptTypeOf } from "./script_type.ts";

export interface CoinSink {
  /** `count` is 1 for a coin that is made, and -1 for one that is spent. `height` is its block's, or 0 if unknown. */
  add(count: number, amount: number, type: number, height: number): void;
}

class CoinWalker implements OutputVisitor {
  fees = 0;
  readonly #sink: CoinSink;
  readonly #height: number;
  readonly #overwritten: number | undefined;
  readonly #spentHeights: ArrayLike<number> | undefined;
  #transactions = 0;
  #spent = 0;

  constructor(sink: CoinSink, { spentHeights }: BlockBytes, height: number, overwritten: number | undefined) {
    this.#sink = sink;
    this.#height = height;
    this.#overwritten = overwritten;
    this.#spentHeights = spentHeights;
  }

  beginTransaction(): void {
    this.#transactions++;
  }

  output(view: DataView, valueAt: number, scriptAt: number, scriptLength: number, spent: boolean): void {
    const amount = view.getUint32(valueAt + 4, true) * 2 ** 32 + view.getUint32(valueAt, true);
    if (this.#transactions > 1) this.fees += spent ? amount : -amount;
    if (!spent && isUnspendable(view, scriptAt, scriptLength)) return;
    const type = scriptTypeOf(view, scriptAt, scriptLength);
    if (spent) return this.#sink.add(-1, amount, type, this.#spentHeights?.[this.#spent++] ?? 0);
    this.#sink.add(1, amount, type, this.#height);
    if (this.#overwritten !== undefined && this.#transactions === 1) {
      this.#sink.add(-1, amount, type, this.#overwritten);
    }
  }
}

/** The block must not be the genesis block, whose output is no coin. `transactions` leaves out the coinbase. */
export function walkCoins(
  block: BlockBytes & { readonly height: number },
  network: Network,
  sink: CoinSink,
): { transactions: number; fees: number } {
  const walker = new CoinWalker(sink, block, block.height, network.repeatedCoinbases?.[block.height]);
  return { transactions: walkBlock(block, walker) - 1, fees: walker.fees };
}
