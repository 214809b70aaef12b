import { readHeader } from "../bitcoin/block.ts";
import { ByteWriter, concat, hashFromHex, sha256d } from "../bitcoin/bytes.ts";
import type { SimulatedBlock } from "./node.ts";
import type { SeededRandom } from "./random.ts";

/** The header of regtest's first block, which is how a node's network is told. */
const GENESIS_HEADER = Uint8Array.fromHex(
  "01000000" + "00".repeat(32) + "3ba3edfd7a7b12b27ac72c3e67768f617fc81bc3888a51323a9fb8aa4b1e5e4a" +
    "dae5494dffff7f2002000000",
);
const FIRST_BLOCK_TIME = Date.UTC(2024, 0, 1) / 1000;
const BLOCK_SECONDS = 86_400;
export const SUBSIDY = 50e8;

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
}

/** Each common kind of address: what comes before its hash, the hash's length, and what follows. */
const SCRIPT_FORMS = {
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

/** A chain that is well formed but obeys no consensus rule: nothing is signed or mined. */
export class SimulatedChain {
  readonly blocks: SimulatedBlock[] = [];
  readonly coins: Coin[] = [];

  constructor() {
    this.add([{ inputs: [], outputs: [] }]);
  }

  get hashes(): string[] {
    return this.blocks.map(({ hash }) => hash);
  }

  /** Removes a coin from the set, to be spent. */
  take(position: number): Coin {
    const coin = this.coins[position]!;
    this.coins[position] = this.coins.at(-1)!;
    this.coins.pop();
    return coin;
  }

  /** The first transaction is the coinbase, and has no inputs. */
  add(transactions: readonly Transaction[]): SimulatedBlock {
    const height = this.blocks.length;
    const body = new ByteWriter().compactSize(transactions.length);
    const spent = new ByteWriter().compactSize(transactions.length);
    for (const { inputs, outputs } of transactions) {
      const coinbase = inputs.length === 0;
      const writer = new ByteWriter().uint32(2).compactSize(Math.max(1, inputs.length));
      for (const { txid, index } of coinbase ? [{ txid: new Uint8Array(32), index: -1 }] : inputs) {
        writer.bytes(txid).uint32(index).sized([]).uint32(height);
      }
      const bytes = writeOutputs(writer, outputs).uint32(0).finish();
      const txid = sha256d(bytes);
      outputs.forEach((output, index) => this.coins.push({ ...output, txid, index, height, coinbase }));
      body.bytes(bytes);
      writeOutputs(spent, inputs);
    }
    const header = height === 0
      ? GENESIS_HEADER
      : new ByteWriter().uint32(4).bytes(hashFromHex(this.blocks.at(-1)!.hash))
        .bytes(sha256d(body.finish())).uint32(FIRST_BLOCK_TIME + height * BLOCK_SECONDS).uint32(0x207fffff).uint32(0)
        .finish();
    const block = {
      height,
      hash: readHeader(header).hash,
      block: concat([header, body.finish()]),
      spent: spent.finish(),
    };
    this.blocks.push(block);
    return block;
  }

  /** Adds blocks of payments, some of them to a few busy addresses. */
  grow(blockCount: number, paymentsPerBlock: number, random: SeededRandom): this {
    const busy = Array.from({ length: 30 }, () => randomScript(random));
    const payee = (): Uint8Array => random.below(5) === 0 ? random.pick(busy) : randomScript(random);
    for (let count = 0; count < blockCount; count++) {
      const transactions: Transaction[] = [{ inputs: [], outputs: [{ value: SUBSIDY, script: payee() }] }];
      while (transactions.length <= paymentsPerBlock && this.coins.length > 0) {
        const coin = this.take(random.below(this.coins.length));
        const paid = Math.floor(coin.value * random.fraction() ** 3);
        transactions.push({
          inputs: [coin],
          outputs: [paid, coin.value - paid].map((value) => ({ value, script: payee() })),
        });
      }
      this.add(transactions);
    }
    return this;
  }
}
