/**
 * Several addresses, or a wallet's, as of one block. Only balances are summed: a transfer among the addresses would count
 * in a sum of what they received or sent.
 */
import { setImmediate } from "node:timers/promises";
import type { Chain } from "../../bitcoin/descriptors.ts";
import { EXTENDED_PUBLIC_KEYS } from "../../bitcoin/pasted.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import { type IndexView, readIndex } from "../index/reader.ts";
import { checkAnchor } from "../paging.ts";
import { allChanges, rowsOfEach } from "./changes.ts";
import type { AddressContext } from "./context.ts";
import { cursorText, type Page, type PageQuery, parseCursor } from "./history.ts";
import { checkLimit, GAP_LIMIT } from "./limits.ts";
import { heightOf, knownBlocksAt } from "./blocks.ts";
import { type AddressTotals, type AsOf, currentRows, datedTotals, inBatches } from "./totals.ts";
import { deriveWanted, sortSources, type Source, type WalletChain } from "./wallet_sources.ts";

const CHANGES_PER_TURN = 5000;

export interface WalletQuery extends PageQuery {
  readonly gapLimit?: number;
  /** Also give the balance over time. `limit` and `cursor` page that. */
  readonly history?: boolean;
}

export interface WalletAddress extends AddressTotals {
  /** Its chain's place in `chains`, and its own in that chain. Null for an address that was given. */
  readonly chain: number | null;
  readonly index: number | null;
}

export interface ChainSummary {
  /** Which of the descriptors and keys it is from, from 0. */
  readonly source: number;
  readonly script_type: string;
  readonly role: Chain["role"];
  /** It was not named, and was searched as one of the wallet's two usual chains. */
  readonly added: boolean;
  readonly checked_addresses: number;
  readonly used_addresses: number;
  readonly balance_sat: bigint;
}

export interface BalanceItem {
  readonly height: number;
  readonly time: string;
  /** What the block added to the balance, or took from it. */
  readonly net_sat: bigint;
  readonly balance_sat: bigint;
}

export interface Wallet extends AsOf {
  /** Each address counts once. */
  readonly balance_sat: bigint;
  readonly used_addresses: number;
  /** Those of the chains that have a used address. */
  readonly script_types: readonly string[];
  /** Null without a descriptor or a key. */
  readonly gap_limit: number | null;
  /** Reasons why the balance may not be the one that was meant. */
  readonly warnings: readonly string[];
  readonly chains: readonly ChainSummary[];
  /** The addresses that were given, and then the chains' used ones. */
  readonly items: readonly WalletAddress[];
  readonly history?: Page<BalanceItem>;
}

const balanceOf = (all: readonly AddressTotals[]): bigint => all.reduce((sum, each) => sum + each.balance_sat, 0n);
const isUsed = ({ tx_count }: AddressRow): boolean => tx_count > 0;

async function balancesOverTime(
  view: IndexView,
  rows: readonly AddressRow[],
  { height: lastHeight, limit = Infinity, cursor }: { height: number } & PageQuery,
): Promise<Page<BalanceItem>> {
  const start = parseCursor(cursor), [nets, from] = [new Map<number, bigint>(), Math.min(lastHeight, start.height)];
  await checkAnchor(view.tables, start.anchor);
  let [count, balance] = [0, 0n];
  await inBatches(rows, async (batch) => {
    const stored = await rowsOfEach(view, batch);
    for (const totals of batch) {
      for (const { height, received, sent } of allChanges(view.record, totals, stored.get(totals.address) ?? [])) {
        if (++count % CHANGES_PER_TURN === 0) await setImmediate();
        if (height > from) continue;
        nets.set(height, (nets.get(height) ?? 0n) + received - sent);
        balance += received - sent;
      }
    }
    return [];
  });
  const heights = [...Int32Array.from(nets.keys()).sort().reverse()], shown = heights.slice(0, limit);
  const blocks = await knownBlocksAt(view, shown);
  const items = shown.map((height) => {
    const item = { height, time: blocks.get(height)!.time, net_sat: nets.get(height)!, balance_sat: balance };
    balance -= item.net_sat;
    return item;
  });
  const height = heights[limit];
  return { items, next_cursor: height === undefined ? null : cursorText(start, { height }, shown[0]!, blocks) };
}

/** Chains of the same extended keys are one wallet, whether they came in one descriptor or in two. */
function warningsOf(chains: readonly WalletChain[], used: ReadonlySet<string>): string[] {
  const wallets = Map.groupBy(chains, ({ chain }) => chain.descriptor.match(EXTENDED_PUBLIC_KEYS)?.join() ?? chain);
  return [...wallets.values()].flatMap((own) => {
    const name = wallets.size === 1 ? "The descriptor or key" : `Descriptor or key ${own[0]!.source + 1}`;
    const inUse = own.filter(({ addresses }) => addresses.some((address) => used.has(address)));
    if (inUse.length === 0) {
      return `${name} has no used address. Check that its keys are the account's and not the root's, and their paths`;
    }
    const added = new Set(inUse.flatMap(({ chain }) => chain.added ? chain.role! : []));
    if (added.size === 0) return [];
    return `${name} does not name its ${[...added].join(" and ")} addresses, which have been used, and are counted. ` +
      "To name both chains, end each key with /<0;1>/*";
  });
}

/** Such as "2 wpkh receive, 1 wpkh change". */
export function usedChainWords(chains: readonly ChainSummary[]): string {
  return chains.filter(({ used_addresses }) => used_addresses > 0)
    .map(({ used_addresses, script_type, role }) => [used_addresses, script_type, role ?? []].flat().join(" ")).join(
      ", ",
    );
}

function summaryOf(
  given: readonly string[],
  chains: readonly WalletChain[],
  totals: readonly AddressTotals[],
): Pick<Wallet, "balance_sat" | "used_addresses" | "script_types" | "chains" | "items"> {
  const byAddress = new Map(totals.map((each) => [each.address, each]));
  const items = new Map<string, WalletAddress>(
    given.map((address) => [address, Object.assign(byAddress.get(address)!, { chain: null, index: null })]),
  );
  const summaries = chains.map(({ chain: { scriptType, role, added }, source, addresses }, chain) => {
    const used = addresses.flatMap((address, index) =>
      byAddress.get(address)?.used ? { ...byAddress.get(address)!, chain, index } : []
    );
    for (const item of used) items.set(item.address, item);
    return {
      source,
      script_type: scriptType,
      role,
      added,
      checked_addresses: addresses.length,
      used_addresses: used.length,
      balance_sat: balanceOf(used),
    };
  });
  return {
    balance_sat: balanceOf(totals),
    used_addresses: totals.filter(({ used }) => used).length,
    script_types: [...new Set(summaries.flatMap((chain) => chain.used_addresses > 0 ? chain.script_type : []))],
    chains: summaries,
    items: [...items.values()],
  };
}

export async function readWallet(
  context: AddressContext,
  sources: readonly Source[],
  query: WalletQuery,
): Promise<Wallet> {
  const { reader, limits } = context, { at, history, gapLimit = GAP_LIMIT.default } = query;
  const { addresses: given, chains } = await sortSources(context, sources, gapLimit);
  const [used, needsHistory] = [new Set<string>(), history || at !== undefined];
  const read = <T>(work: (view: IndexView, height: number | undefined) => Promise<T>): Promise<T> =>
    readIndex(
      reader,
      async (view) => await work(view, needsHistory ? await heightOf(view, at) : undefined),
      `index --full${needsHistory ? " --history" : ""}`,
    );
  const lookUp = async (view: IndexView, addresses: readonly string[]): Promise<AddressRow[]> => {
    const rows = await currentRows(reader.description, view, addresses);
    for (const row of rows) if (isUsed(row)) used.add(row.address);
    checkLimit(limits, "used addresses", used.size, "Give fewer at once, or run: bitcensus address");
    for (const chain of chains) chain.noteUsed(used);
    return rows;
  };
  // What the index cannot answer is refused before anything is derived.
  if (chains.length > 0) await read(() => Promise.resolve(true));
  for (;;) {
    // Deriving is slow, so no read stays open during it.
    for (let fresh: string[]; (fresh = await deriveWanted(context, chains)).length > 0;) {
      await readIndex(reader, (view) => lookUp(view, fresh), "index --full");
    }
    const wallet = await read(async (view, height): Promise<Wallet | null> => {
      const all = await lookUp(view, [...new Set([...given, ...chains.flatMap(({ addresses }) => addresses)])]);
      // A block that came meanwhile has used an address in the gap.
      if (chains.some(({ addresses, wanted }) => addresses.length < wanted)) return null;
      const rows = all.filter((row, index) => index < given.length || isUsed(row));
      const transactions = history ? rows.reduce((sum, { tx_count }) => sum + tx_count, 0) : 0;
      checkLimit(
        limits,
        "transactions",
        transactions,
        "Ask for the balance at one moment, or for each address's history",
      );
      const { asOf, totals } = await datedTotals(view, rows, height);
      const { chains: summaries, items, ...sums } = summaryOf(given, chains, totals);
      return {
        ...asOf,
        ...sums,
        gap_limit: chains.length === 0 ? null : gapLimit,
        warnings: warningsOf(chains, used),
        chains: summaries,
        items,
        ...history && { history: await balancesOverTime(view, rows, { ...query, height: height! }) },
      };
    });
    if (wallet !== null) return wallet;
  }
}
