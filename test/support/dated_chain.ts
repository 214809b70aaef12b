/** A simulated chain that spans years, and keeps its blocks in the shape that `replay` takes. */
import { bech32, bech32m, createBase58check } from "@scure/base";
import { hash } from "node:crypto";
import { SimulatedChain } from "../../src/sim/chain.ts";
import { SimulatedNode } from "../../src/sim/node.ts";
import { SeededRandom } from "../../src/sim/random.ts";

const base58 = createBase58check((bytes) => hash("sha256", bytes, "buffer"));
const segwit = (type: string, version: number, program: Uint8Array) => ({
  type,
  script: Uint8Array.of(version && 0x50 + version, program.length, ...program),
  address: (version ? bech32m : bech32).encode("bcrt", [version, ...bech32.toWords(program)]),
});
const key = (random: SeededRandom) => [33, 2, ...random.bytes(32)];

/** Scripts of each type that Core has a name for. */
export const PAYEES = {
  pubkeyhash(random: SeededRandom, digest = random.bytes(20)) {
    const address = base58.encode(Uint8Array.of(111, ...digest));
    return { type: "pubkeyhash", script: Uint8Array.of(0x76, 0xa9, 20, ...digest, 0x88, 0xac), address };
  },
  scripthash(random: SeededRandom, digest = random.bytes(20)) {
    return {
      type: "scripthash",
      script: Uint8Array.of(0xa9, 20, ...digest, 0x87),
      address: base58.encode(Uint8Array.of(196, ...digest)),
    };
  },
  keyhash: (random: SeededRandom) => segwit("witness_v0_keyhash", 0, random.bytes(20)),
  witnessScript: (random: SeededRandom) => segwit("witness_v0_scripthash", 0, random.bytes(32)),
  taproot: (random: SeededRandom) => segwit("witness_v1_taproot", 1, random.bytes(32)),
  future: (random: SeededRandom) =>
    segwit("witness_unknown", 1 + random.below(3), random.bytes(random.pick([2, 20, 40]))),
  anchor: () => segwit("anchor", 1, Uint8Array.of(0x4e, 0x73)),
  pubkey: (random: SeededRandom) => ({ type: "pubkey", script: Uint8Array.of(...key(random), 0xac) }),
  multisig: (random: SeededRandom) => ({
    type: "multisig",
    script: Uint8Array.of(0x51, ...key(random), ...key(random), 0x52, 0xae),
  }),
  other: () => ({ type: "nonstandard", script: Uint8Array.of(0x51) }),
};
const UNSPENDABLE = [Uint8Array.of(0x6a, 1, 7), new Uint8Array(10_001).fill(0x51)].map((script) => ({ script }));
const HOUR = 3600;
/** Mostly several blocks a day; now and then days, or years, with none. */
const GAPS = [2, 3, 5, 6, 7, 9, 11, 14, 20, 30, 100, 900, 12_000];

const GENESIS = {
  version: 1,
  bits: 0x207fffff,
  coinbaseScript: "04ffff001d010445" +
    new TextEncoder().encode("The Times 03/Jan/2009 Chancellor on brink of second bailout for banks").toHex(),
};

export class DatedChain {
  readonly chain = new SimulatedChain();
  readonly blocks = [{ hash: this.chain.blocks[0].hash, time: 1_296_688_602, size: 285, transactions: [], ...GENESIS }];
  #time = Date.UTC(2012, 0, 1) / 1000;
  readonly #used = [];

  /** `outputs` are payees with a `value`. */
  add(transactions, time = this.#time += HOUR, header = {}) {
    const before = this.chain.coins.length, { hash, block, verbose } = this.chain.add(transactions, time, header);
    const { tx, version, bits } = verbose();
    const made = this.chain.coins.splice(before), idOf = ({ txid, index }) => `${txid.toReversed().toHex()}:${index}`;
    this.chain.coins.push(...made.filter(({ script }) => script[0] !== 0x6a && script.length <= 10_000));
    let next = 0;
    const plain = transactions.map(({ inputs, outputs, witness }, index) => ({
      weight: tx[index].weight,
      hasWitness: witness !== undefined,
      inputs: inputs.map(idOf),
      outputs: outputs.map((output) => ({ ...output, id: idOf(made[next++]), hex: output.script.toHex() })),
    }));
    const overhead = block.length - tx.reduce((sum, { hex }) => sum + hex.length / 2, 0);
    this.blocks.push({
      hash,
      time,
      version,
      bits: parseInt(bits, 16),
      size: block.length,
      weight: tx.reduce((sum, { weight }) => sum + weight, 4 * overhead),
      coinbaseScript: transactions[0].script?.toHex() ?? "",
      transactions: plain,
    });
  }

  /** With fees, rewards that go unclaimed, zero amounts, burnt coins, reuse, and times that step back. */
  grow(count: number, seed: number, gaps = GAPS) {
    const random = new SeededRandom(seed), { coins } = this.chain;
    const payee = () => {
      if (this.#used.length > 0 && random.below(3) === 0) return random.pick(this.#used);
      return this.#used[this.#used.push(random.pick(Object.values(PAYEES))(random)) - 1];
    };
    for (let block = 0; block < count; block++) {
      const payments = Array.from({ length: Math.min(coins.length >> 1, random.below(7)) }, () => {
        const inputs = Array.from({ length: 1 + random.below(2) }, () => this.chain.take(random.below(coins.length)));
        const left = Math.floor(inputs.reduce((sum, { value }) => sum + value, 0) * 0.99);
        const paid = random.below(8) === 0 ? 0 : Math.floor(left * random.fraction() ** 9);
        const first = random.below(12) === 0 ? random.pick(UNSPENDABLE) : payee();
        return { inputs, outputs: [{ ...first, value: paid }, { ...payee(), value: left - paid }] };
      });
      this.#time += HOUR * random.pick(gaps);
      const coinbase = { inputs: [], outputs: [{ ...payee(), value: 50e8 - random.below(2) * 1e8 }] };
      this.add([coinbase, ...payments], this.#time - random.below(2) * 3 * HOUR);
    }
    return this;
  }
}

/** A node that knows all of these chains, and is on the first. */
export const nodeOf = (...chains: DatedChain[]) =>
  new SimulatedNode(chains.flatMap(({ chain }) => chain.blocks), chains[0].chain.hashes);
