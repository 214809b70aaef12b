/** Finds a wallet's addresses: those that were given, and those of its chains up to the gap limit. */
import * as z from "zod";
import { integer } from "../../base/options.ts";
import { EXTENDED_PUBLIC_KEYS } from "../../bitcoin/pasted.ts";
import type { Source } from "../../bitcoin/wallet_files/sources.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import { heightOf } from "../addresses/blocks.ts";
import { currentRows } from "../addresses/totals.ts";
import type { QuestionContext } from "../context.ts";
import { type IndexView, readIndex } from "../index/reader.ts";
import { checkLimit, GAP_LIMIT } from "../limits.ts";
import type { Moment } from "../moments.ts";
import { listOf } from "../schemas.ts";
import { classifySources, deriveMissing, type WalletChain } from "./sources.ts";

export const WALLET_OPTIONS = {
  gapLimit: integer("stop deriving after this many unused addresses in a row", {
    fallback: GAP_LIMIT.default,
    min: 1,
    max: GAP_LIMIT.max,
  }),
};
export const WARNINGS = { warnings: listOf(z.string()).describe("why this may not be the wallet that was meant") };

const PAY_TO_KEY_WARNING = "combo() also covers coins that were paid to a bare public key. " +
  "Those have no address and are not counted, and the node's scantxoutset finds them";

/** Chains of the same extended keys are one wallet, whether they came in one descriptor or in two. */
function warningsOf(chains: readonly WalletChain[], used: ReadonlySet<string>): string[] {
  const wallets = Map.groupBy(chains, ({ chain }) => chain.descriptor.match(EXTENDED_PUBLIC_KEYS)?.join() ?? chain);
  return [...wallets.values()].flatMap((own) => {
    const name = wallets.size === 1 ? "The descriptor or key" : `Descriptor or key ${own[0]!.source + 1}`;
    const inUse = own.filter(({ addresses }) => addresses.some((address) => used.has(address)));
    if (inUse.length === 0) {
      // A wallet's file has chains for each script type, and most people use one.
      if (used.size > 0 && own.some(({ isExported }) => isExported)) return [];
      return `${name} has no used address. Check that its keys are the account's and not the root's, and their paths`;
    }
    const added = new Set(inUse.flatMap(({ chain }) => chain.added ? chain.role! : []));
    if (added.size === 0) return [];
    return `${name} does not name its ${[...added].join(" and ")} addresses, which have been used, and are counted. ` +
      "To name both chains, end each key with /<0;1>/*";
  });
}

/** Several questions may be asked of one wallet, and its addresses are derived only once. */
export class WalletAddresses {
  readonly given: readonly string[];
  readonly chains: readonly WalletChain[];
  readonly gapLimit: number;
  readonly #used = new Set<string>();
  /** Holds the rows that were read at one block of one build. An unused address has none. */
  #known = { version: "", rows: new Map<string, AddressRow | undefined>() };

  private constructor(given: readonly string[], chains: readonly WalletChain[], gapLimit: number) {
    this.given = given;
    this.chains = chains;
    this.gapLimit = gapLimit;
  }

  static ofAddress(address: string): WalletAddresses {
    return new WalletAddresses([address], [], GAP_LIMIT.default);
  }

  static async ofSources(
    context: QuestionContext,
    sources: readonly Source[],
    gapLimit = GAP_LIMIT.default,
  ): Promise<WalletAddresses> {
    const { addresses, chains } = await classifySources(context, sources, gapLimit);
    return new WalletAddresses(addresses, chains, gapLimit);
  }

  /** The warnings hold for the last read. */
  get warnings(): string[] {
    const missesPayToKey = this.chains.some(({ chain }) => chain.missesPayToKey);
    return [...warningsOf(this.chains, this.#used), ...missesPayToKey ? [PAY_TO_KEY_WARNING] : []];
  }

  /**
   * Gives `work` the current rows of the given addresses and of the chains' used ones, all as of one block. With
   * `history`, the index must have it, and `work` also gets the height of that moment.
   */
  async read<T extends object>(
    context: QuestionContext,
    history: { readonly at: Moment | undefined } | undefined,
    work: (view: IndexView, rows: readonly AddressRow[], height: number) => Promise<T>,
  ): Promise<T> {
    const { given, chains } = this;
    const read = <Result>(use: (view: IndexView, height: number) => Promise<Result>): Promise<Result> =>
      readIndex(
        context.index,
        async (view) => await use(view, history ? await heightOf(view, history.at) : view.tip.height),
        `index --full${history ? " --history" : ""}`,
      );
    // This empty read refuses what the index cannot answer, before any time is spent on deriving.
    if (chains.length > 0) await read(() => Promise.resolve(true));
    for (;;) {
      await this.#deriveToGap(context);
      const result = await read(async (view, height) => {
        const addresses = [...new Set([...given, ...chains.flatMap((chain) => chain.addresses)])];
        const known = await this.#lookUp(context, view, addresses);
        // If a new block has used an address in the gap, more must be derived first.
        if (chains.some(({ addresses, neededCount }) => addresses.length < neededCount)) return undefined;
        const rows = addresses.flatMap((address, position) =>
          known.get(address) ?? (position < given.length ? view.record.unused(address) : [])
        );
        return await work(view, rows, height);
      });
      if (result !== undefined) return result;
    }
  }

  /** Deriving is slow, so no read stays open during it. */
  async #deriveToGap(context: QuestionContext): Promise<void> {
    for (;;) {
      const derived = await deriveMissing(context, this.chains);
      if (derived.length === 0) return;
      await readIndex(context.index, (view) => this.#lookUp(context, view, derived), "index --full");
    }
  }

  async #lookUp(
    { index, limits }: QuestionContext,
    view: IndexView,
    addresses: readonly string[],
  ): Promise<ReadonlyMap<string, AddressRow | undefined>> {
    const version = `${view.tip.buildId} ${view.tip.hash}`;
    if (version !== this.#known.version) this.#known = { version, rows: new Map() };
    const { rows } = this.#known;
    for (const row of await currentRows(index.description, view, addresses.filter((address) => !rows.has(address)))) {
      rows.set(row.address, row.tx_count > 0 ? row : undefined);
      if (row.tx_count > 0) this.#used.add(row.address);
    }
    checkLimit(limits, "used addresses", this.#used.size, "Give fewer at once, or use the command line");
    for (const chain of this.chains) chain.noteUsed(this.#used);
    return rows;
  }
}
