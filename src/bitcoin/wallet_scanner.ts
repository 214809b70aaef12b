/** Finds a wallet's transactions in blocks, and keeps the coins that they leave. Blocks must come oldest first. */
import { type BlockBytes, OUTPOINT_BYTES, type OutputVisitor, type RawBlock, txidAt, walkBlock } from "./block.ts";
import { ByteWriter, equalBytes, hashToHex, viewOf } from "./bytes.ts";

const PREFIX_BYTES = 4;

/** Says what a block is known to do to one address. The transactions that are found must add up to it. */
export interface ExpectedChange {
  readonly address: string;
  readonly script: Uint8Array;
  readonly received: bigint;
  readonly sent: bigint;
  readonly txCount: number;
}

export interface FoundTransaction {
  readonly txid: string;
  readonly received: bigint;
  readonly sent: bigint;
  /** The fee is null unless every input is the wallet's. */
  readonly fee: bigint | null;
  readonly isCoinbase: boolean;
}

export interface FoundCoin {
  readonly txid: string;
  readonly vout: number;
  readonly address: string;
  readonly value: bigint;
  readonly height: number;
}

interface Payment {
  readonly address: string;
  readonly value: bigint;
}

/** Holds the wallet's part in one transaction. */
interface Match {
  readonly txid: Uint8Array;
  readonly isCoinbase: boolean;
  readonly inputs: Payment[];
  readonly outputs: Payment[];
  /** These two count the whole transaction, and not only the wallet's part. */
  inputCount: number;
  outputsValue: number;
}

const valueOf = (payments: readonly Payment[]): bigint => payments.reduce((total, { value }) => total + value, 0n);

/** The middle of an address's script lies in its hash or key, so these bytes rule out nearly every other script. */
function middleOf(view: DataView, scriptAt: number, scriptLength: number): number {
  return view.getInt32(scriptAt + (scriptLength - PREFIX_BYTES >> 1));
}

function bytesAt(view: DataView, at: number, length: number): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset + at, length);
}

/** Maps outpoints to coins. Most lookups miss, and their txid's first bytes tell so without making a string. */
class CoinSet {
  readonly byOutpoint = new Map<string, FoundCoin>();
  readonly #prefixes = new Set<number>();

  add(outpoint: string, coin: FoundCoin): void {
    this.byOutpoint.set(outpoint, coin);
    this.#prefixes.add(parseInt(outpoint.slice(0, 2 * PREFIX_BYTES), 16) | 0);
  }

  at(view: DataView, outpointAt: number): FoundCoin | undefined {
    if (!this.#prefixes.has(view.getInt32(outpointAt))) return undefined;
    return this.byOutpoint.get(bytesAt(view, outpointAt, OUTPOINT_BYTES).toHex());
  }
}

/** Collects the wallet's part in one block. It changes no coin of the wallet, since the block may be read again. */
class BlockMatcher implements OutputVisitor {
  readonly matches: Match[] = [];
  readonly created = new CoinSet();
  readonly spentOutpoints: string[] = [];
  readonly #bytes: BlockBytes | RawBlock;
  readonly #height: number;
  readonly #earlier: CoinSet;
  readonly #byMiddle: Map<number, ExpectedChange[]>;
  #position = -1;
  #transactionAt = 0;
  #inputCount = 0;
  #outputCount = 0;
  #outputsValue = 0;
  #match: Match | undefined;

  constructor(bytes: BlockBytes | RawBlock, height: number, changes: readonly ExpectedChange[], earlier: CoinSet) {
    this.#bytes = bytes;
    this.#height = height;
    this.#earlier = earlier;
    this.#byMiddle = Map.groupBy(changes, ({ script }) => middleOf(viewOf(script), 0, script.length));
    walkBlock(bytes, this);
    this.#endTransaction();
  }

  beginTransaction(transactionAt: number): void {
    this.#endTransaction();
    this.#position++;
    this.#transactionAt = transactionAt;
    this.#inputCount = 0;
    this.#outputCount = 0;
    this.#outputsValue = 0;
  }

  input(view: DataView, outpointAt: number): void {
    this.#inputCount++;
    const coin = this.#earlier.at(view, outpointAt) ?? this.created.at(view, outpointAt);
    if (coin === undefined) return;
    this.spentOutpoints.push(bytesAt(view, outpointAt, OUTPOINT_BYTES).toHex());
    if (this.#bytes.spent === undefined) this.#currentMatch().inputs.push(coin);
  }

  output(view: DataView, valueAt: number, scriptAt: number, scriptLength: number, spent: boolean): void {
    const vout = this.#outputCount;
    if (!spent) {
      this.#outputCount++;
      this.#outputsValue += view.getUint32(valueAt + 4, true) * 2 ** 32 + view.getUint32(valueAt, true);
    }
    if (scriptLength < PREFIX_BYTES) return;
    const address = this.#byMiddle.get(middleOf(view, scriptAt, scriptLength))
      ?.find(({ script }) => equalBytes(script, bytesAt(view, scriptAt, scriptLength)))?.address;
    if (address === undefined) return;
    const { txid, inputs, outputs } = this.#currentMatch();
    const value = view.getBigInt64(valueAt, true);
    (spent ? inputs : outputs).push({ address, value });
    if (spent) return;
    const outpoint = new ByteWriter().bytes(txid).uint32(vout).finish().toHex();
    this.created.add(outpoint, { txid: hashToHex(txid), vout, address, value, height: this.#height });
  }

  #currentMatch(): Match {
    this.#match ??= {
      txid: txidAt(this.#bytes.block, this.#transactionAt),
      isCoinbase: this.#position === 0,
      inputs: [],
      outputs: [],
      inputCount: 0,
      outputsValue: 0,
    };
    return this.#match;
  }

  #endTransaction(): void {
    if (this.#match === undefined) return;
    this.matches.push({ ...this.#match, inputCount: this.#inputCount, outputsValue: this.#outputsValue });
    this.#match = undefined;
  }
}

function addsUp(matches: readonly Match[], changes: readonly ExpectedChange[]): boolean {
  const left = new Map(changes.map((change) => [change.address, { ...change }]));
  for (const { inputs, outputs } of matches) {
    const touched = new Set([...inputs, ...outputs].map(({ address }) => address));
    if (!touched.isSubsetOf(left)) return false;
    for (const address of touched) left.get(address)!.txCount--;
    for (const { address, value } of inputs) left.get(address)!.sent -= value;
    for (const { address, value } of outputs) left.get(address)!.received -= value;
  }
  return left.values().every(({ received, sent, txCount }) => received === 0n && sent === 0n && txCount === 0);
}

/** An input that looks like a stranger's may be an unseen coin of no value, which the sums cannot reveal. */
function mayBeAllOwn({ isCoinbase, inputs, inputCount, outputsValue }: Match): boolean {
  return !isCoinbase && inputs.length < inputCount && valueOf(inputs) >= outputsValue;
}

function transactionOf({ txid, isCoinbase, inputs, outputs, inputCount, outputsValue }: Match): FoundTransaction {
  const sent = valueOf(inputs);
  const fee = inputs.length === inputCount ? sent - BigInt(outputsValue) : null;
  return { txid: hashToHex(txid), received: valueOf(outputs), sent, fee, isCoinbase };
}

export class WalletScanner {
  readonly #coins = new CoinSet();
  readonly #seesEveryCoin: boolean;

  /** `seesEveryCoin` says that the blocks to come spend no coin of the wallet that they do not also create. */
  constructor(seesEveryCoin: boolean) {
    this.#seesEveryCoin = seesEveryCoin;
  }

  /** These are the unspent coins that were created in the blocks so far, oldest first. */
  get coins(): ReadonlyMap<string, FoundCoin> {
    return this.#coins.byOutpoint;
  }

  /**
   * Returns the wallet's transactions in the block's order, or undefined if they do not add up to `changes`. A raw
   * block's inputs are matched against the coins seen so far, so it may be scanned again with its spent outputs.
   */
  scan(
    bytes: BlockBytes | RawBlock,
    height: number,
    changes: readonly ExpectedChange[],
  ): FoundTransaction[] | undefined {
    const { matches, created, spentOutpoints } = new BlockMatcher(bytes, height, changes, this.#coins);
    if (!addsUp(matches, changes)) return undefined;
    if (bytes.spent === undefined && !this.#seesEveryCoin && matches.some(mayBeAllOwn)) return undefined;
    for (const [outpoint, coin] of created.byOutpoint) {
      // Two early coinbases repeat a txid (BIP30). A balance counts both of each, so the coins must too.
      const repeated = this.coins.get(outpoint);
      if (repeated !== undefined) this.#coins.add(`${outpoint} ${repeated.height}`, repeated);
      this.#coins.add(outpoint, coin);
    }
    for (const outpoint of spentOutpoints) this.#coins.byOutpoint.delete(outpoint);
    return matches.map(transactionOf);
  }
}
