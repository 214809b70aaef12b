/** A made-up chain of ten years, with an address and a wallet that are as large as the server will answer for. */
import { parseAddress } from "../../src/bitcoin/address.ts";
import { deriveAddresses } from "../../src/bitcoin/descriptors/derivation.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { SERVER_LIMITS } from "../../src/queries/limits.ts";
import { type Output, randomScript, SimulatedChain, SUBSIDY, type Transaction } from "../../src/sim/chain.ts";
import { SeededRandom } from "../../src/sim/random.ts";
import { accountKey } from "../support/account_key.ts";

const BLOCKS_PER_DAY = 6;
/** The newest blocks are the ones that a list of transactions reads, so they are of mainnet's size. */
const FULL_BLOCKS = 100;
const PAYMENTS = { usual: 6, newest: 3000 };

export interface DecadeChain {
  readonly chain: SimulatedChain;
  /** It is paid in every block, and spends in every other one. */
  readonly busy: string;
  /** The used addresses of `wpkh(accountKey(1)/0/*)`. They have nearly the most transactions that a history may sum. */
  readonly used: readonly string[];
}

export function decadeChain(days: number): DecadeChain {
  const [chain, random, count] = [new SimulatedChain(), new SeededRandom(1), days * BLOCKS_PER_DAY];
  const ranges = [0, 9].map((step) => ({
    descriptor: `wpkh(${accountKey(1)}/${step}/*)`,
    first: 0,
    count: step ? 1 : SERVER_LIMITS["used addresses"],
  }));
  const [used, [busy]] = deriveAddresses(ranges, NETWORKS.regtest) as [string[], [string]];
  const [busyScript, ...scripts] = [busy, ...used].map((address) => parseAddress(address, NETWORKS.regtest).script);
  const paidPerBlock = Math.floor(SERVER_LIMITS.transactions / count);
  let paid = 0;
  for (let height = 1; height <= count; height++) {
    const dust = (): Output => ({ value: 1000, script: scripts[paid++ % scripts.length]! });
    const outputs = [{ value: SUBSIDY, script: randomScript(random) }, { value: 1e6, script: busyScript! }];
    const transactions: Transaction[] = [{
      inputs: [],
      outputs: [...outputs, ...Array.from({ length: paidPerBlock }, dust)],
    }];
    const payments = count - height < FULL_BLOCKS ? PAYMENTS.newest : PAYMENTS.usual;
    const own = height % 2 ? -1 : chain.coins.findLastIndex(({ script }) => script === busyScript);
    for (let made = 0; made < Math.min(payments, height - 1); made++) {
      const place = made === 0 && own >= 0 ? own : random.below(chain.coins.length);
      if (chain.coins[place]!.value === 1000) continue;
      const coin = chain.take(place), part = Math.floor(coin.value * random.fraction());
      transactions.push({
        inputs: [coin],
        outputs: [part, coin.value - part].map((value) => ({ value, script: randomScript(random) })),
      });
    }
    chain.add(transactions, Date.UTC(2016, 0) / 1000 + height * 86_400 / BLOCKS_PER_DAY);
  }
  return { chain, busy, used };
}
