/** Separates addresses from descriptors, and derives a descriptor's addresses up to its gap limit. */
import { sum } from "../../base/counts.ts";
import { UsageError } from "../../base/errors.ts";
import { grouped } from "../../base/text.ts";
import { parseAddress } from "../../bitcoin/address.ts";
import type { Chain } from "../../bitcoin/descriptors.ts";
import { isSecret, isWallet, SECRET_REFUSAL } from "../../bitcoin/pasted.ts";
import type { QuestionContext } from "../context.ts";
import { checkLimit } from "../limits.ts";

const DESCRIPTOR_LENGTH_MAX = 8000;
/** One call derives this many keys of each chain. That takes about 0.1 s, and then another request may have a turn. */
const KEYS_PER_CALL = 1000;
const CHAINS_PER_CALL = 8;

/** A source is an address, a descriptor or an extended public key. */
export interface Source {
  readonly text: string;
  /** Errors name the source by this, such as "Line 3". */
  readonly label?: string;
}

export class WalletChain {
  readonly chain: Chain;
  /** This is the index of the descriptor or key that the chain comes from. */
  readonly source: number;
  readonly addresses: string[] = [];
  /** The chain needs this many addresses, as far as is known yet. */
  neededCount: number;
  readonly #gapLimit: number;

  constructor(chain: Chain, source: number, gapLimit: number) {
    this.chain = chain;
    this.source = source;
    this.#gapLimit = gapLimit;
    this.neededCount = chain.ranged ? gapLimit : 1;
  }

  /** Extends the chain, so that a whole gap follows its last used address. */
  noteUsed(used: ReadonlySet<string>): void {
    if (!this.chain.ranged) return;
    const last = this.addresses.findLastIndex((address) => used.has(address));
    this.neededCount = Math.max(this.neededCount, last + 1 + this.#gapLimit);
  }
}

function checkDerivations({ limits }: QuestionContext, chains: readonly WalletChain[]): void {
  const keys = sum(chains.map(({ chain, neededCount }) => chain.keys * neededCount));
  checkLimit(limits, "derivations", keys, "Give fewer descriptors, or a smaller gap limit");
}

/** Returns each address and each chain once. No error repeats a descriptor. */
export async function classifySources(
  context: QuestionContext,
  sources: readonly Source[],
  gapLimit: number,
): Promise<{ addresses: string[]; chains: WalletChain[] }> {
  const { limits, network, worker } = context;
  if (sources.length === 0) throw new UsageError("Give an address, a descriptor or an extended public key");
  checkLimit(limits, "addresses", sources.length, "Give fewer at once");
  const addresses = new Set<string>();
  const chains = new Map<string, WalletChain>();
  let descriptors = 0;
  for (const { text, label } of sources) {
    try {
      if (text.length > DESCRIPTOR_LENGTH_MAX) {
        throw new UsageError(`It is longer than the limit of ${grouped(DESCRIPTOR_LENGTH_MAX)} characters`);
      }
      if (!isWallet(text)) {
        addresses.add(parseAddress(text, network).text);
        continue;
      }
      if (isSecret(text)) throw new UsageError(SECRET_REFUSAL);
      for (const chain of await worker.call("chains", { text, network })) {
        const known = chains.get(chain.descriptor)?.chain;
        if (known === undefined || known.added && !chain.added) {
          chains.set(chain.descriptor, new WalletChain(chain, descriptors, gapLimit));
        }
      }
      descriptors++;
      checkDerivations(context, [...chains.values()]);
    } catch (error) {
      throw error instanceof UsageError && label !== undefined ? new UsageError(`${label}: ${error.message}`) : error;
    }
  }
  return { addresses: [...addresses], chains: [...chains.values()].sort((a, b) => a.source - b.source) };
}

/** Derives the addresses that each chain still lacks, and returns them. */
export async function deriveMissing(context: QuestionContext, chains: readonly WalletChain[]): Promise<string[]> {
  const { worker, network, signal } = context;
  const derived: string[] = [];
  checkDerivations(context, chains);
  for (;;) {
    const lacking = chains.filter(({ addresses, neededCount }) => addresses.length < neededCount).slice(
      0,
      CHAINS_PER_CALL,
    );
    if (lacking.length === 0) return derived;
    signal.throwIfAborted();
    const ranges = lacking.map(({ chain: { descriptor, keys }, addresses: { length: first }, neededCount }) => (
      { descriptor, first, count: Math.min(neededCount - first, Math.ceil(KEYS_PER_CALL / keys)) }
    ));
    for (const [index, more] of (await worker.call("derive", { ranges, network })).entries()) {
      lacking[index]!.addresses.push(...more);
      derived.push(...more);
    }
  }
}
