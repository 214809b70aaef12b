/** Lists the changes that a block makes to the UTXO set, and the totals of each of its transactions. */
import {
  BLOCK_BYTES_MAX,
  type BlockBytes,
  type OutputVisitor,
  TRANSACTION_BYTES_MIN,
  walkBlock,
  weightOf,
} from "./block.ts";
import type { Network } from "./networks.ts";
import { isUnspendable, scriptTypeOf, startsWithOpReturn } from "./script_type.ts";

/** An output takes at least nine bytes, and an output of a repeated coinbase (BIP30) is listed twice. */
const COINS_MAX = 2 * Math.ceil(BLOCK_BYTES_MAX / 9);
const TRANSACTIONS_MAX = Math.ceil(BLOCK_BYTES_MAX / TRANSACTION_BYTES_MIN);

/** Each field is an array, with an entry for each transaction of a block. The coinbase has index 0. */
export class TransactionTotals {
  count = 0;
  readonly inputSat: Float64Array = new Float64Array(TRANSACTIONS_MAX);
  /** The sum includes unspendable outputs. */
  readonly outputSat: Float64Array = new Float64Array(TRANSACTIONS_MAX);
  readonly weight: Int32Array = new Int32Array(TRANSACTIONS_MAX);
  readonly witnessBytes: Int32Array = new Int32Array(TRANSACTIONS_MAX);
}

/** Lists the outputs that one block creates and spends, in order. Each field is an array, so a coin needs no object. */
export class CoinChanges implements OutputVisitor {
  count = 0;
  /** The coinbase's input spends no coin, and is not counted. */
  inputCount = 0;
  outputCount = 0;
  /** Lists the length of each script that starts with `OP_RETURN`. */
  readonly opReturnLengths: number[] = [];
  readonly transactions: TransactionTotals = new TransactionTotals();
  /** This is 1 for a coin that is created, -1 for one that is spent or overwritten, and 0 for an unspendable output. */
  readonly sign: Int8Array = new Int8Array(COINS_MAX);
  /** Amounts are in satoshis. */
  readonly amount: Float64Array = new Float64Array(COINS_MAX);
  /** Each value is an index into `SCRIPT_TYPES`. */
  readonly scriptType: Uint8Array = new Uint8Array(COINS_MAX);
  /** Gives the height of the block that created the coin, or 0 if the source does not say. */
  readonly height: Int32Array = new Int32Array(COINS_MAX);
  /** Gives the index in this block of the transaction that creates or spends the coin. The coinbase has index 0. */
  readonly transaction: Int32Array = new Int32Array(COINS_MAX);
  readonly #network: Network;
  #blockHeight = 0;
  #overwrittenHeight: number | undefined;
  #spentHeights: ArrayLike<number> | undefined;

  constructor(network: Network) {
    this.#network = network;
  }

  /** The block must not be the genesis block, whose output is not in the UTXO set. */
  read(block: BlockBytes & { readonly height: number }): this {
    this.count = 0;
    this.inputCount = 0;
    this.outputCount = 0;
    this.opReturnLengths.length = 0;
    this.transactions.count = 0;
    this.#blockHeight = block.height;
    this.#overwrittenHeight = this.#network.repeatedCoinbases?.[block.height];
    this.#spentHeights = block.spentHeights;
    walkBlock(block, this);
    return this;
  }

  /** A coin that a coinbase overwrites is gone, but was not spent. */
  isSpent(coin: number): boolean {
    return this.sign[coin]! < 0 && this.transaction[coin] !== 0;
  }

  beginTransaction(): void {
    const { transactions } = this;
    transactions.inputSat[transactions.count] = 0;
    transactions.outputSat[transactions.count] = 0;
    transactions.count++;
  }

  transactionSize(bytes: number, witnessBytes: number): void {
    const { transactions } = this;
    transactions.weight[transactions.count - 1] = weightOf(bytes, witnessBytes);
    transactions.witnessBytes[transactions.count - 1] = witnessBytes;
  }

  output(view: DataView, valueAt: number, scriptAt: number, scriptLength: number, spent: boolean): void {
    const { transactions } = this;
    const amount = view.getUint32(valueAt + 4, true) * 2 ** 32 + view.getUint32(valueAt, true);
    const type = scriptTypeOf(view, scriptAt, scriptLength);
    if (spent) {
      transactions.inputSat[transactions.count - 1]! += amount;
      this.#push(-1, amount, type, this.#spentHeights?.[this.inputCount] ?? 0);
      this.inputCount++;
      return;
    }
    transactions.outputSat[transactions.count - 1]! += amount;
    this.outputCount++;
    if (isUnspendable(view, scriptAt, scriptLength)) {
      if (startsWithOpReturn(view, scriptAt, scriptLength)) this.opReturnLengths.push(scriptLength);
      return this.#push(0, amount, type, this.#blockHeight);
    }
    this.#push(1, amount, type, this.#blockHeight);
    if (this.#overwrittenHeight !== undefined && transactions.count === 1) {
      this.#push(-1, amount, type, this.#overwrittenHeight);
    }
  }

  #push(sign: number, amount: number, scriptType: number, height: number): void {
    const coin = this.count++;
    this.sign[coin] = sign;
    this.amount[coin] = amount;
    this.scriptType[coin] = scriptType;
    this.height[coin] = height;
    this.transaction[coin] = this.transactions.count - 1;
  }
}
