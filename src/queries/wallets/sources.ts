/** Separates addresses from descriptors, and derives a descriptor's addresses up to its gap limit. */
import { sum } from "../../base/counts.ts";
import { UsageError } from "../../base/errors.ts";
import { grouped } from "../../base/text.ts";
import { decodeAddress, parseAddress } from "../../bitcoin/address.ts";
import { equalBytes } from "../../bitcoin/bytes.ts";
import type { Chain } from "../../bitcoin/descriptors/chains.ts";
import { NETWORKS } from "../../bitcoin/networks.ts";
import { isSecret, isWallet, SECRET_REFUSAL } from "../../bitcoin/pasted.ts";
import { isWalletText, type Source, sourcesIn } from "../../bitcoin/wallet_files/sources.ts";
import type { QuestionContext } from "../context.ts";
import { checkLimit } from "../limits.ts";

const DESCRIPTOR_LENGTH_MAX = 100_000;
/** One call derives this many keys of each chain. That takes about 0.1 s, and then another request may have a turn. */
const KEYS_PER_CALL = 1000;
const CHAINS_PER_CALL = 8;

/** Reads an argument or a field, which holds either one address, however badly typed, or what a file may hold. */
export function sourcesInField(text: string, label?: string): Source[] {
  return isWalletText(text) ? sourcesIn(text, label) : [{ text, label }];
}

export class WalletChain {
  chain: Chain;
  /** This is the index of the descriptor or key that the chain comes from. */
  source: number;
  /** A wallet's own file vouches for the chain, so it is the one that was meant even if it is unused. */
  isExported = false;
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

  /** Several sources may give one chain. It belongs to the first that names it, and keeps what any of them says. */
  noteSource(chain: Chain, index: number, { firstAddress, addressCount }: Source): void {
    const { added, missesPayToKey } = this.chain;
    if (added && !chain.added) this.source = index;
    this.chain = { ...chain, added: added && chain.added, missesPayToKey: missesPayToKey || chain.missesPayToKey };
    this.isExported ||= (firstAddress ?? addressCount) !== undefined;
    if (chain.ranged) this.neededCount = Math.max(this.neededCount, (addressCount ?? 0) + this.#gapLimit);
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

/** A file that was edited or misread would otherwise look like an empty wallet. */
async function checkFirstAddress({ worker, network }: QuestionContext, chain: Chain, stated: string): Promise<void> {
  const ranges = [{ descriptor: chain.descriptor, first: 0, count: 1 }];
  const [derived] = await worker.call("derive", { ranges, network });
  // A file for the test networks may give its address in the form of another of them.
  const scripts = Object.values(NETWORKS).flatMap((each) => decodeAddress(stated, each)?.script ?? []);
  if (scripts.some((script) => equalBytes(script, parseAddress(derived![0]!, network).script))) return;
  throw new UsageError("The file's first address is not the one that its keys give. Export it from the wallet again");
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
  for (const source of sources) {
    const { text, label, firstAddress } = source;
    try {
      if (text.length > DESCRIPTOR_LENGTH_MAX) {
        throw new UsageError(`It is longer than the limit of ${grouped(DESCRIPTOR_LENGTH_MAX)} characters`);
      }
      if (!isWallet(text)) {
        addresses.add(parseAddress(text, network).text);
        continue;
      }
      if (isSecret(text)) throw new UsageError(SECRET_REFUSAL);
      const named = await worker.call("chains", { text, network });
      for (const chain of named) {
        chains.getOrInsertComputed(chain.descriptor, () => new WalletChain(chain, descriptors, gapLimit))
          .noteSource(chain, descriptors, source);
      }
      descriptors++;
      checkDerivations(context, [...chains.values()]);
      if (firstAddress !== undefined) await checkFirstAddress(context, named[0]!, firstAddress);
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
