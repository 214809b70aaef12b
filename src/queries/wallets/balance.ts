/**
 * Sums several addresses, or a wallet's, as of one block. Only balances are summed, because a transfer among the
 * addresses would inflate a sum of what they received or sent.
 */
import * as z from "zod";
import { toggle } from "../../base/options.ts";
import type { Source } from "../../bitcoin/wallet_files/sources.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import { knownBlocksAt } from "../addresses/blocks.ts";
import { type HistoryRequest, nextCursor } from "../addresses/history.ts";
import {
  ADDRESS_USAGE,
  type AddressTotals,
  AS_OF,
  AS_OF_API_KEYS,
  BALANCE_AT_BLOCK,
  blockNote,
  TOTALS,
  TOTALS_API_KEYS,
} from "../addresses/schemas.ts";
import { totalsWithTimes } from "../addresses/totals.ts";
import type { QuestionContext } from "../context.ts";
import type { IndexView } from "../index/reader.ts";
import type { Limits } from "../limits.ts";
import { MOMENT, momentOf } from "../moments.ts";
import { anchorOf, checkAnchor, NEXT_CURSOR, pageOf, PAGING, parseCursor } from "../paging.ts";
import { declareQuestion } from "../question.ts";
import { BIGINT, INTEGER, listOf, namedObject } from "../schemas.ts";
import { WALLET_OPTIONS, WalletAddresses, WARNINGS } from "./addresses.ts";
import { balanceAt, visitChanges } from "./changes.ts";
import type { WalletChain } from "./sources.ts";

const WALLET_ADDRESS = namedObject("WalletAddress", {
  ...TOTALS,
  chain: INTEGER.nullable().describe("its place in `chains`, or null for an address that was given"),
  index: INTEGER.nullable().describe("its place in that chain"),
}, { ...TOTALS_API_KEYS, ...Object.fromEntries(Object.keys(AS_OF).map((key) => [key, null])) });

const CHAIN = namedObject("WalletChain", {
  source: INTEGER.describe("which of the descriptors and keys it is from, from 0"),
  script_type: z.string(),
  role: z.enum(["receive", "change"]).nullable(),
  added: z.boolean().describe("it was not named, and was searched as one of the two usual chains"),
  checked_addresses: INTEGER,
  used_addresses: INTEGER,
  balance_sat: BIGINT,
});

const HISTORY = namedObject("WalletHistory", {
  items: listOf(namedObject("WalletChange", { ...BALANCE_AT_BLOCK, net_sat: BIGINT })),
  ...NEXT_CURSOR,
});

const OUTPUT = namedObject("Wallet", {
  ...AS_OF,
  balance_sat: BIGINT.describe("each address counts once"),
  used_addresses: INTEGER,
  script_types: listOf(z.string()).describe("those of the chains that have a used address"),
  gap_limit: INTEGER.nullable().describe("null without a descriptor or a key"),
  ...WARNINGS,
  chains: listOf(CHAIN),
  items: listOf(WALLET_ADDRESS).describe("the addresses that were given, and then the chains' used ones"),
  ...NEXT_CURSOR,
  history: HISTORY.optional(),
}, AS_OF_API_KEYS);

export type Wallet = z.infer<typeof OUTPUT>;
type WalletAddress = z.infer<typeof WALLET_ADDRESS>;

export interface WalletRequest extends HistoryRequest {
  /**
   * If this is set, `limit` and `cursor` page through the balance over time. Otherwise they page through the addresses.
   */
  readonly history?: boolean;
}

const balanceOf = (all: readonly AddressTotals[]): bigint => all.reduce((total, each) => total + each.balance_sat, 0n);

async function balancesOverTime(
  { view, limits }: { view: IndexView; limits: Limits },
  rows: readonly AddressRow[],
  request: { height: number; limit?: number; cursor?: string },
): Promise<z.infer<typeof HISTORY>> {
  const { limit = limits.walletHistoryPage } = request;
  const cursor = parseCursor(request.cursor);
  await checkAnchor(view.tables, cursor);
  const newest = Math.min(request.height, cursor?.start ?? Infinity);
  const nets = new Map<number, bigint>();
  await visitChanges({ view, limits }, rows, { after: 0, height: newest, limit: limit + 1 }, (changes) => {
    for (const { height, received, sent } of changes) nets.set(height, (nets.get(height) ?? 0n) + received - sent);
  });
  const heights = [...Int32Array.from(nets.keys()).sort().reverse()];
  const shown = heights.slice(0, limit);
  const blocks = await knownBlocksAt(view, shown);
  let balance = await balanceAt(view, rows, newest);
  const items = shown.map((height) => {
    const item = { height, time: blocks.get(height)!.time, net_sat: nets.get(height)!, balance_sat: balance };
    balance -= item.net_sat;
    return item;
  });
  const start = heights[limit];
  if (start === undefined) return { items, next_cursor: null };
  const first = { height: shown[0]!, hash: blocks.get(shown[0]!)!.hash };
  return { items, next_cursor: nextCursor(cursor, { start, skip: 0 }, first) };
}

/** Counts the used addresses in words, such as "2 wpkh receive, 1 wpkh change". */
export function usedChainWords(chains: Wallet["chains"]): string {
  return chains.filter(({ used_addresses }) => used_addresses > 0)
    .map(({ used_addresses, script_type, role }) => [used_addresses, script_type, role ?? []].flat().join(" "))
    .join(", ");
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

export function readWallet(context: QuestionContext, wallet: WalletAddresses, request: WalletRequest): Promise<Wallet> {
  const { at, history } = request;
  const needsHistory = history || at !== undefined;
  return wallet.read(context, needsHistory ? { at } : undefined, async (view, rows, height) => {
    const { limits } = context;
    const overTime = history && { history: await balancesOverTime({ view, limits }, rows, { ...request, height }) };
    const { asOf, totals } = await totalsWithTimes(view, rows, needsHistory ? height : undefined);
    const { chains, items, ...sums } = summaryOf(wallet.given, wallet.chains, totals);
    const anchor = anchorOf({ height: asOf.at_height, hash: asOf.at_hash });
    const page = pageOf({ anchor, items }, history ? {} : request);
    return {
      ...asOf,
      ...sums,
      gap_limit: chains.length === 0 ? null : wallet.gapLimit,
      warnings: wallet.warnings,
      chains,
      items: page.items,
      next_cursor: page.next_cursor,
      ...overTime,
    };
  });
}

function addressRows({ items, chains }: Wallet): object[] {
  return items.map((item) => {
    const { address, balance_sat, received_sat, sent_sat, tx_count, first_time, last_time, index, at_height } = item;
    const { script_type = null, role = null } = chains[item.chain ?? -1] ?? {};
    const derivation = chains.length > 0 && { script_type, role, index };
    return { address, ...derivation, balance_sat, received_sat, sent_sat, tx_count, first_time, last_time, at_height };
  });
}

export const WALLET = declareQuestion({
  summary: "the balance of several addresses, or of a wallet's descriptor or key, as of one block",
  command: { usage: ADDRESS_USAGE, examples: ["--file wallet.txt"] },
  route: {
    id: "sumAddresses",
    path: "/v1/addresses",
    group: "Addresses",
    keys: "camelCase",
    cost: "wallet",
    pageSize: { max: 10_000 },
  },
  isSlow: true,
  input: {
    history: toggle("list each block's change, with the balance after it"),
    ...WALLET_OPTIONS,
    ...MOMENT,
    ...PAGING,
  },
  output: OUTPUT,
  display: {
    rows: (wallet) => wallet.history?.items ?? addressRows(wallet),
    nextCursor: (wallet) => (wallet.history ?? wallet).next_cursor,
    figures: ({ balance_sat, used_addresses, chains }) => ({
      balance_sat,
      used_addresses,
      ...used_addresses > 0 && chains.length > 0 && { used_by_chain: usedChainWords(chains) },
    }),
    notes: (wallet) => [...wallet.warnings, blockNote(wallet)],
  },
  async answer(context, input, sources: readonly Source[]) {
    const at = momentOf(input);
    return await readWallet(context, await WalletAddresses.ofSources(context, sources, input.gapLimit), {
      ...input,
      at,
    });
  },
});
