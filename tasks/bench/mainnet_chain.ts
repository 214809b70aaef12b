/** Generates block files shaped like mainnet's, at a fraction of its length. Nothing in them is signed or mined. */
import { HEADER_BYTES, readHeader } from "../../src/bitcoin/block.ts";
import { ByteWriter, hashFromHex, viewOf } from "../../src/bitcoin/bytes.ts";
import { merkleRootOf } from "../../src/bitcoin/merkle.ts";
import { SCRIPT_FORMS, type ScriptKind, SimulatedChain, SUBSIDY } from "../../src/sim/chain.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { writePackedOutput, writeVarint } from "../../src/sim/snapshot_writer.ts";
import { BlockFileWriter } from "./block_file_writer.ts";

type Kind = ScriptKind | "p2pk" | "data";

interface Era {
  readonly blocks: number;
  readonly transactions: number;
  /** Of the outputs, in hundredths. */
  readonly shares: Partial<Record<Kind, number>>;
  /** For a transaction, beyond its signatures. */
  readonly witnessBytes?: number;
}

/** Mainnet in steps of two years from 2009. The figures are rough ones, made to add up to its totals. */
const ERAS: readonly Era[] = [
  { blocks: 100e3, transactions: 0.2e6, shares: { p2pk: 50, p2pkh: 50 } },
  { blocks: 114e3, transactions: 10e6, shares: { p2pk: 1, p2pkh: 99 } },
  { blocks: 122e3, transactions: 45e6, shares: { p2pkh: 99, p2sh: 1 } },
  { blocks: 109e3, transactions: 128e6, shares: { p2pkh: 88, p2sh: 11, data: 1 } },
  { blocks: 110e3, transactions: 185e6, shares: { p2pkh: 67, p2sh: 28, p2wpkh: 2, data: 3 } },
  { blocks: 108e3, transactions: 232e6, shares: { p2pkh: 42, p2sh: 38, p2wpkh: 12, p2wsh: 2, data: 6 } },
  { blocks: 106e3, transactions: 191e6, shares: { p2pkh: 28, p2sh: 34, p2wpkh: 33, p2wsh: 3, p2tr: 1, data: 1 } },
  {
    blocks: 107e3,
    transactions: 345e6,
    shares: { p2pkh: 10, p2sh: 13, p2wpkh: 42, p2wsh: 2, p2tr: 21, data: 12 },
    witnessBytes: 280,
  },
  {
    blocks: 84e3,
    transactions: 250e6,
    shares: { p2pkh: 7, p2sh: 6, p2wpkh: 55, p2wsh: 3, p2tr: 17, data: 12 },
    witnessBytes: 280,
  },
];

export const MAINNET = { addresses: 1.5e9, transactions: ERAS.reduce((sum, era) => sum + era.transactions, 0) };

const INPUT_COUNTS = [1, 1, 1, 1, 1, 1, 1, 2, 3, 8];
const OUTPUT_COUNTS = [1, 1, 2, 2, 2, 2, 2, 2, 3, 6];
const NEW_ADDRESS_SHARE = 0.5;
/** What spending each kind takes: bytes of input script, and of witness. */
const SPENDING: Readonly<Record<Kind, readonly [number, number]>> = {
  p2pk: [72, 0],
  p2pkh: [107, 0],
  p2sh: [110, 130],
  p2wpkh: [0, 106],
  p2wsh: [0, 250],
  p2tr: [0, 64],
  data: [0, 0],
};
const FORMS = { ...SCRIPT_FORMS, p2pk: [[33, 2], 32, [0xac]], data: [[0x6a, 20], 20, []] } as const;
const KINDS = Object.keys(FORMS) as Kind[];
const SCRIPTS = KINDS.map((kind) => {
  const [before, length, after] = FORMS[kind];
  return viewOf(Uint8Array.of(...before, ...new Uint8Array(length), ...after));
});
/** A coin is its value, its address (a number and a kind) and its height. */
const COIN_FIELDS = 3;

/** Valid until the next call. */
function scriptOf(address: number): Uint8Array {
  const view = SCRIPTS[address % KINDS.length]!, [before, length] = FORMS[KINDS[address % KINDS.length]!];
  const random = new SeededRandom(Math.imul(address, 0x2545f491));
  for (let at = 0; at < length; at += 4) view.setUint32(before.length + at, random.uint32());
  return new Uint8Array(view.buffer);
}

class Economy {
  readonly #random = new SeededRandom(1);
  /** Stands in for outpoints and signatures, which the index does not read. */
  readonly #noise = this.#random.bytes(4096);
  /** Roughly oldest first. */
  readonly #coins: number[] = [];
  readonly #addressCounts = KINDS.map(() => 0);
  #kinds: number[] = [];
  #witnessBytes = 0;

  enter({ shares, witnessBytes = 0 }: Era): void {
    this.#kinds = Object.entries(shares).flatMap(([kind, share]) => new Array(share).fill(KINDS.indexOf(kind as Kind)));
    this.#witnessBytes = witnessBytes;
  }

  /** The block's transactions, and its undo data. */
  block(height: number, wanted: number): { transactions: Uint8Array; count: number; undo: Uint8Array } {
    const [body, undo] = [new ByteWriter(), new ByteWriter()];
    let [count, fees] = [1, 0];
    for (; count < wanted && this.#coins.length > 0; count++) fees += this.#payment(body, undo, height);
    const coinbase = new ByteWriter().uint32(2).uint8(1).bytes(new Uint8Array(36)).uint8(4).uint32(height).uint32(-1);
    this.#pay(coinbase.uint8(1), SUBSIDY + fees, height);
    return {
      transactions: coinbase.uint32(0).bytes(body.finish()).finish(),
      count,
      undo: new ByteWriter().compactSize(count - 1).bytes(undo.finish()).finish(),
    };
  }

  /** Returns its fee. */
  #payment(body: ByteWriter, undo: ByteWriter, height: number): number {
    const random = this.#random;
    const inputs = Array.from(
      { length: Math.min(random.pick(INPUT_COUNTS), this.#coins.length / COIN_FIELDS) },
      () => this.#takeCoin(),
    );
    const costs = inputs.map(([, address]) => SPENDING[KINDS[address! % KINDS.length]!]);
    const hasWitness = costs.some(([, witness]) => witness > 0);
    body.uint32(2);
    if (hasWitness) body.uint16(0x100);
    body.compactSize(inputs.length);
    undo.compactSize(inputs.length);
    inputs.forEach(([value, address, made], index) => {
      body.uint32(random.uint32()).bytes(this.#filler(32)).sized(this.#filler(costs[index]![0])).uint32(-1);
      writePackedOutput(writeVarint(undo, BigInt(2 * made!)).uint8(0), { value: value!, script: scriptOf(address!) });
    });
    let left = inputs.reduce((sum, [value]) => sum + value!, 0);
    const fee = Math.min(left >> 4 & 0xffff, random.below(10_000)), outputs = random.pick(OUTPUT_COUNTS);
    left -= fee;
    body.compactSize(outputs);
    for (let output = 1; output < outputs; output++) {
      left -= this.#pay(body, Math.floor(left * random.fraction()), height, true);
    }
    this.#pay(body, left, height);
    for (const [index, [, witness]] of hasWitness ? costs.entries() : []) {
      body.uint8(1).sized(this.#filler(witness + (index === 0 ? this.#witnessBytes : 0)));
    }
    body.uint32(0);
    return fee;
  }

  /** Returns what it paid, which is nothing for an output that only carries data. */
  #pay(body: ByteWriter, value: number, height: number, mayBeData = false): number {
    const random = this.#random, kind = random.pick(this.#kinds);
    if (KINDS[kind] === "data") {
      if (!mayBeData) return this.#pay(body, value, height);
      body.uint64(0).sized(scriptOf(kind));
      return 0;
    }
    // An address that is used again is a recent one or, as often, one of the few that are always busy.
    const known = this.#addressCounts[kind]!, rank = Math.floor(known ** random.fraction()) - 1;
    const isNew = known === 0 || random.fraction() < NEW_ADDRESS_SHARE;
    const number = isNew ? this.#addressCounts[kind]!++ : random.below(2) === 0 ? rank : known - 1 - rank;
    body.uint64(value).sized(scriptOf(number * KINDS.length + kind));
    this.#coins.push(value, number * KINDS.length + kind, height);
    return value;
  }

  /** Young coins are spent most: each tenfold step in age, from 500 coins on, is as likely as any other. */
  #takeCoin(): number[] {
    const coins = this.#coins, count = coins.length / COIN_FIELDS, youngest = Math.min(500, count);
    const age = Math.min(count - 1, Math.floor(youngest * ((count / youngest + 1) ** this.#random.fraction() - 1)));
    const at = (count - 1 - age) * COIN_FIELDS, coin = coins.slice(at, at + COIN_FIELDS);
    for (let field = COIN_FIELDS - 1; field >= 0; field--) coins[at + field] = coins.at(field - COIN_FIELDS)!;
    coins.length -= COIN_FIELDS;
    return coin;
  }

  #filler(length: number): Uint8Array {
    return this.#noise.subarray(0, length);
  }
}

/** Writes a regtest node's `blocks` folder, with `fraction` of each era's blocks at their full size, over as many years. */
export function generateChain(folder: string, fraction: number): void {
  const [genesis] = new SimulatedChain().blocks, economy = new Economy();
  using files = new BlockFileWriter(folder);
  files.add(genesis!.block, undefined);
  let [parent, height] = [genesis!.hash, 1];
  for (const era of ERAS) {
    economy.enter(era);
    for (const end = height + Math.ceil(fraction * era.blocks); height < end; height++) {
      const { transactions, count, undo } = economy.block(height, Math.round(era.transactions / era.blocks));
      const block = new ByteWriter().uint32(4).bytes(hashFromHex(parent)).bytes(new Uint8Array(32))
        .uint32(1.3e9 + 570 / fraction * height).uint32(0x207fffff).uint32(0).compactSize(count).bytes(transactions)
        .finish();
      block.set(merkleRootOf(block), 36);
      files.add(block, undo);
      parent = readHeader(block.subarray(0, HEADER_BYTES)).hash;
    }
  }
}
