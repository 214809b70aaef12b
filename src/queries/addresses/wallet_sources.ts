/** Sorts what was given into addresses and descriptors, and derives a descriptor's addresses up to its gap limit. */
import { UsageError } from "../../base/errors.ts";
import { grouped } from "../../base/text.ts";
import { parseAddress } from "../../bitcoin/address.ts";
import type { Chain } from "../../bitcoin/descriptors.ts";
import { isSecret, isWallet, SECRET_REFUSAL } from "../../bitcoin/pasted.ts";
import type { AddressContext } from "./context.ts";
import { checkLimit } from "./limits.ts";

const DESCRIPTOR_LENGTH_MAX = 8000;
/** For each chain. It is about a tenth of a second's work, after which another question may have a turn. */
const KEYS_PER_CALL = 1000;
const CHAINS_PER_CALL = 8;

/** An address, a descriptor or an extended public key. */
export interface Source {
  readonly text: string;
  /** For errors, such as "Line 3". */
  readonly place?: string;
}

export class WalletChain {
  readonly chain: Chain;
  /** Which of the descriptors and keys it is from, from 0. */
  readonly source: number;
  readonly addresses: string[] = [];
  /** How many addresses it is known to need. */
  wanted: number;
  readonly #gapLimit: number;

  constructor(chain: Chain, source: number, gapLimit: number) {
    this.chain = chain;
    this.source = source;
    this.#gapLimit = gapLimit;
    this.wanted = chain.ranged ? gapLimit : 1;
  }

  /** Makes it want a whole gap after the last address that is used. */
  noteUsed(used: ReadonlySet<string>): void {
    if (!this.chain.ranged) return;
    const last = this.addresses.findLastIndex((address) => used.has(address));
    this.wanted = Math.max(this.wanted, last + 1 + this.#gapLimit);
  }
}

function checkDerivations({ limits }: AddressContext, chains: readonly WalletChain[]): void {
  const keys = chains.reduce((sum, { chain, wanted }) => sum + chain.keys * wanted, 0);
  checkLimit(limits, "derivations", keys, "Give fewer descriptors, or a smaller gap limit");
}

/** Each address and chain comes once. No error repeats a descriptor. */
export async function sortSources(
  context: AddressContext,
  sources: readonly Source[],
  gapLimit: number,
): Promise<{ addresses: string[]; chains: WalletChain[] }> {
  const { limits, network, worker } = context;
  if (sources.length === 0) throw new UsageError("Give an address, a descriptor or an extended public key");
  checkLimit(limits, "addresses", sources.length, "Give fewer at once");
  const [addresses, chains] = [new Set<string>(), new Map<string, WalletChain>()];
  let descriptors = 0;
  for (const { text, place } of sources) {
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
      throw error instanceof UsageError && place !== undefined ? new UsageError(`${place}: ${error.message}`) : error;
    }
  }
  return { addresses: [...addresses], chains: [...chains.values()].sort((a, b) => a.source - b.source) };
}

/** Derives what each chain wants and lacks, and returns those addresses. */
export async function deriveWanted(context: AddressContext, chains: readonly WalletChain[]): Promise<string[]> {
  const { worker, network, signal } = context, derived: string[] = [];
  checkDerivations(context, chains);
  for (;;) {
    const lacking = chains.filter(({ addresses, wanted }) => addresses.length < wanted).slice(0, CHAINS_PER_CALL);
    if (lacking.length === 0) return derived;
    signal.throwIfAborted();
    const ranges = lacking.map(({ chain: { descriptor, keys }, addresses: { length: first }, wanted }) => (
      { descriptor, first, count: Math.min(wanted - first, Math.ceil(KEYS_PER_CALL / keys)) }
    ));
    for (const [at, more] of (await worker.call("derive", { ranges, network })).entries()) {
      lacking[at]!.addresses.push(...more);
      derived.push(...more);
    }
  }
}
