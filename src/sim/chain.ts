import { sum } from "../base/counts.ts";
import { DAY_MS } from "../base/days.ts";
import { HEADER_BYTES, readHeader } from "../bitcoin/block.ts";
import { ByteReader, ByteWriter, concat, hashFromHex, hashToHex, sha256d, viewOf } from "../bitcoin/bytes.ts";
import type { SimulatedBlock } from "./node.ts";
import type { SeededRandom } from "./random.ts";

/** A node's network is identified by its genesis block, so this is regtest's real one. Its output cannot be spent. */
const GENESIS_BLOCK = Uint8Array.fromHex(
  "01000000" + "00".repeat(32) + "3ba3edfd7a7b12b27ac72c3e67768f617fc81bc3888a51323a9fb8aa4b1e5e4a" +
    "dae5494dffff7f2002000000" +
    "0101000000010000000000000000000000000000000000000000000000000000000000000000ffffffff4d04ffff001d01044554" +
    "68652054696d65732030332f4a616e2f32303039204368616e63656c6c6f72206f6e206272696e6b206f66207365636f6e642062" +
    "61696c6f757420666f722062616e6b73ffffffff0100f2052a01000000434104678afdb0fe5548271967f1a67130b7105cd6a828" +
    "e03909a67962e0ea1f61deb649f6bc3f4cef38c4f35504e51ec112de5c384df7ba0b8d578a4c702b6bf11d5fac00000000",
);
const FIRST_BLOCK_TIME = Date.UTC(2023, 0, 1) / 1000;
const BLOCK_SECONDS = 3 * DAY_MS / 1000;
export const SUBSIDY = 50e8;
const BUSY_ADDRESSES = 30;
const FEE = { min: 150, spread: 3000 };

export interface Output {
  readonly value: number;
  readonly script: Uint8Array;
}

export interface Coin extends Output {
  readonly txid: Uint8Array;
  readonly index: number;
  readonly height: number;
  readonly coinbase: boolean;
}

export interface Transaction {
  readonly inputs: readonly Coin[];
  readonly outputs: readonly Output[];
  /** Each input gets this script, and this as the one item of its witness. */
  readonly script?: Uint8Array;
  readonly witness?: Uint8Array;
}

export interface HeaderFields {
  readonly version?: number;
  readonly bits?: number;
}

/** Gives, for each common kind of script, the bytes before its hash, the hash's length, and the bytes after it. */
export const SCRIPT_FORMS = {
  p2pkh: [[0x76, 0xa9, 20], 20, [0x88, 0xac]],
  p2sh: [[0xa9, 20], 20, [0x87]],
  p2wpkh: [[0, 20], 20, []],
  p2wsh: [[0, 32], 32, []],
  p2tr: [[0x51, 32], 32, []],
} as const;
export type ScriptKind = keyof typeof SCRIPT_FORMS;
const SCRIPT_KINDS = Object.keys(SCRIPT_FORMS) as ScriptKind[];

export function randomScript(random: SeededRandom, kind: ScriptKind = random.pick(SCRIPT_KINDS)): Uint8Array {
  const [before, length, after] = SCRIPT_FORMS[kind];
  return Uint8Array.of(...before, ...random.bytes(length), ...after);
}

function writeOutputs(writer: ByteWriter, outputs: readonly Output[]): ByteWriter {
  writer.compactSize(outputs.length);
  for (const { value, script } of outputs) writer.uint64(value).sized(script);
  return writer;
}

/** This shares no code with the merkle check of real blocks, so that each tests the other. */
export function merkleRoot(level: readonly Uint8Array[]): Uint8Array {
  if (level.length <= 1) return level[0]!;
  return merkleRoot(level.flatMap((left, at) => at % 2 ? [] : [sha256d(concat([left, level[at + 1] ?? left]))]));
}

/** Returns the transaction as a block has it, and without its witnesses. `height` makes each coinbase's txid unique. */
function serialize(
  { inputs, outputs, script, witness }: Transaction,
  height: number,
): Record<"whole" | "stripped", Uint8Array> {
  const outpoints = inputs.length === 0 ? [{ txid: new Uint8Array(32), index: -1 }] : inputs;
  const writer = new ByteWriter().compactSize(outpoints.length);
  for (const { txid, index } of outpoints) writer.bytes(txid).uint32(index).sized(script ?? []).uint32(height);
  const body = writeOutputs(writer, outputs).finish();
  const stripped = new ByteWriter().uint32(2).bytes(body).uint32(0).finish();
  if (witness === undefined) return { whole: stripped, stripped };
  const whole = new ByteWriter().uint32(2).uint8(0).uint8(1).bytes(body);
  outpoints.forEach(() => whole.compactSize(1).sized(witness));
  return { whole: whole.uint32(0).finish(), stripped };
}

interface TransactionInBlock {
  readonly length: number;
  readonly weight?: number;
  readonly inputs: readonly Coin[];
}

/** Returns the fields of `getblock HASH 3` that the index reads. */
function verboseBlock(block: Uint8Array, transactions: readonly TransactionInBlock[]): object {
  const view = viewOf(block);
  const reader = new ByteReader(block, "a simulated block");
  reader.skip(block.length - sum(transactions.map(({ length }) => length)));
  return {
    version: view.getInt32(0, true),
    previousblockhash: hashToHex(block.subarray(4, 36)),
    merkleroot: hashToHex(block.subarray(36, 68)),
    time: view.getUint32(68, true),
    bits: hashToHex(block.subarray(72, 76)),
    nonce: view.getUint32(76, true),
    size: block.length,
    tx: transactions.map(({ length, weight, inputs }) => ({
      hex: reader.take(length).toHex(),
      weight,
      vin: inputs.map(({ value, script, height }) => ({
        prevout: { value: value / 1e8, height, scriptPubKey: { hex: script.toHex() } },
      })),
    })),
  };
}

/** Builds a chain that is well formed but obeys no consensus rule: nothing is signed or mined. */
export class SimulatedChain {
  readonly blocks: SimulatedBlock[] = [
    {
      height: 0,
      hash: readHeader(GENESIS_BLOCK).hash,
      block: GENESIS_BLOCK,
      spent: Uint8Array.of(1, 0),
      verbose: () => verboseBlock(GENESIS_BLOCK, [{ length: GENESIS_BLOCK.length - HEADER_BYTES - 1, inputs: [] }]),
    },
  ];
  readonly coins: Coin[] = [];
  #busyScripts: readonly Uint8Array[] | undefined;

  get #nextTime(): number {
    return FIRST_BLOCK_TIME + this.blocks.length * BLOCK_SECONDS;
  }

  get hashes(): string[] {
    return this.blocks.map(({ hash }) => hash);
  }

  /** Removes a coin from the UTXO set and returns it, so that the caller can spend it. */
  take(position: number): Coin {
    const coin = this.coins[position]!;
    this.coins[position] = this.coins.at(-1)!;
    this.coins.pop();
    return coin;
  }

  /** Appends a block. The first transaction is the coinbase, and must have no inputs. */
  add(
    transactions: readonly Transaction[],
    time: number = this.#nextTime,
    { version = 4, bits = 0x207fffff }: HeaderFields = {},
  ): SimulatedBlock {
    const height = this.blocks.length;
    const body = new ByteWriter().compactSize(transactions.length);
    const spent = new ByteWriter().compactSize(transactions.length);
    const txids: Uint8Array[] = [];
    const parts: TransactionInBlock[] = [];
    for (const transaction of transactions) {
      const { inputs, outputs } = transaction;
      const coinbase = inputs.length === 0;
      const { whole, stripped } = serialize(transaction, height);
      const txid = sha256d(stripped);
      outputs.forEach((output, index) => this.coins.push({ ...output, txid, index, height, coinbase }));
      txids.push(txid);
      parts.push({ length: whole.length, weight: 3 * stripped.length + whole.length, inputs });
      body.bytes(whole);
      writeOutputs(spent, inputs);
    }
    const header = new ByteWriter().uint32(version).bytes(hashFromHex(this.blocks.at(-1)!.hash)).bytes(
      merkleRoot(txids),
    )
      .uint32(time).uint32(bits).uint32(0).finish();
    const block: SimulatedBlock = {
      height,
      hash: readHeader(header).hash,
      block: concat([header, body.finish()]),
      spent: spent.finish(),
      verbose: () => verboseBlock(block.block, parts),
    };
    this.blocks.push(block);
    return block;
  }

  /** Adds blocks of payments with fees, some of them to a few busy addresses. No block is dated after `timeMax`. */
  grow(blockCount: number, paymentsPerBlock: number, random: SeededRandom, timeMax = Infinity): this {
    this.#busyScripts ??= Array.from({ length: BUSY_ADDRESSES }, () => randomScript(random));
    const busy = this.#busyScripts;
    const payee = (): Uint8Array => random.below(5) === 0 ? random.pick(busy) : randomScript(random);
    for (let count = 0; count < blockCount; count++) {
      const payments: Transaction[] = [];
      let fees = 0;
      while (payments.length < paymentsPerBlock && this.coins.length > 0) {
        const coin = this.take(random.below(this.coins.length));
        const fee = Math.min(FEE.min + random.below(FEE.spread), Math.floor(coin.value / 2));
        const paid = Math.floor((coin.value - fee) * random.fraction() ** 3);
        const outputs = [paid, coin.value - fee - paid].map((value) => ({ value, script: payee() }));
        payments.push({ inputs: [coin], outputs });
        fees += fee;
      }
      const coinbase = { inputs: [], outputs: [{ value: SUBSIDY + fees, script: payee() }] };
      this.add([coinbase, ...payments], Math.min(timeMax, this.#nextTime));
    }
    return this;
  }
}
