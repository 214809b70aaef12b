/** A dated chain with what a plain one lacks: witnesses, all fee rates, data, tagged coinbases, versions and real bits. */
import { SeededRandom } from "../../src/sim/random.ts";
import { DatedChain, PAYEES } from "./dated_chain.ts";

const text = (value: string) => new TextEncoder().encode(value);
const MINER = PAYEES.keyhash(new SeededRandom(99));
export const POOLS = [
  { name: "Alpha", addresses: [], tags: ["/alpha/"] },
  { name: "<b>Fish</b>", addresses: [], tags: ["🐟", "a.c"] },
  { name: "=Quiet ", addresses: [` ${MINER.address}`], tags: [] },
];
/** Each coinbase's text, with the pool that it names. A tag is text and no pattern, and the list's order decides. */
const TAGS = [["x/ALPHA/y", "Alpha"], ["🐟/alpha/", "Alpha"], ["\u00ff🐟", "<b>Fish</b>"], ["abc", undefined], [
  "",
  undefined,
]];
/** The last two are no signals, since their top bits are not 001. */
const VERSIONS = [0x20000000, 0x20000002, 0x20000014, 0x2000e004, 0x3fffe000, 4, 0xe0000004 | 0];
/** Mainnet had these at heights 866,342, 757,739 and 210,000. The first is about 2^78 hashes. */
const BITS = [0x17030ecd, 0x1708f9ae, 0x1a04e0ea];
const HOURS = [1, 2, 4, 5, 7, 9, 13, 30];

export class VariedChain extends DatedChain {
  /** Names each block's pool in `POOLS`. */
  readonly pools = [undefined];
  #hour = Date.UTC(2016, 10, 20) / 3.6e6;
  readonly #payees = [];

  /** The blocks begin `days` after the last one. */
  vary(count: number, seed: number, days = 0) {
    const random = new SeededRandom(seed), { coins } = this.chain;
    const payee = () => {
      if (this.#payees.length > 0 && random.below(3) === 0) return random.pick(this.#payees);
      return this.#payees[this.#payees.push(random.pick(Object.values(PAYEES))(random)) - 1];
    };
    const data = () => ({ script: Uint8Array.of(0x6a, ...random.bytes(random.pick([0, 1, 82, 300]))), value: 0 });
    this.#hour += 24 * days;
    for (let block = 0; block < count; block++) {
      const payments = Array.from({ length: Math.min(coins.length >> 2, random.below(8)) }, () => {
        const inputs = Array.from({ length: 1 + random.below(3) }, () => this.chain.take(random.below(coins.length)));
        const value = inputs.reduce((sum, coin) => sum + coin.value, 0);
        const left = value - Math.min(value, Math.floor(10 ** (7 * random.fraction())) - 1);
        const paid = Math.floor(left * random.fraction());
        const outputs = [{ ...payee(), value: paid }, { ...payee(), value: left - paid }];
        const witness = random.below(2) ? random.bytes(random.pick([1, 71, 600])) : undefined;
        return { inputs, witness, outputs: random.below(4) ? outputs : [data(), ...outputs] };
      });
      const [tag, pool] = random.pick(TAGS), miner = random.below(4) ? payee() : MINER;
      const outputs = [{ ...MINER, value: 1 }, { ...miner, value: 12e8 }, data()];
      const coinbase = {
        inputs: [],
        script: Uint8Array.of(3, 0xe2, 0xff, 0xf0, ...text(tag)),
        witness: new Uint8Array(32),
        outputs,
      };
      this.#hour += random.pick(HOURS);
      this.pools.push(pool ?? (miner === MINER ? "=Quiet" : "unknown"));
      this.add([coinbase, ...payments], 3600 * this.#hour, { version: random.pick(VERSIONS), bits: random.pick(BITS) });
    }
    return this;
  }
}

/** It has coins that are years old, and its last blocks are in January 2023. */
export const variedStart = () => new VariedChain().vary(40, 1).vary(30, 2, 380).vary(50, 3, 1825);
