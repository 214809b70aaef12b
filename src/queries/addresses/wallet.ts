/**
 * Sums several addresses, or a wallet's, as of one block. Only balances are summed, because a transfer among the
 * addresses would inflate a sum of what they received or sent.
 */
import { setImmediate } from "node:timers/promises";
import * as z from "zod";
import { sum } from "../../base/counts.ts";
import { integer, toggle } from "../../base/options.ts";
import { EXTENDED_PUBLIC_KEYS } from "../../bitcoin/pasted.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import type { QuestionContext } from "../context.ts";
import { type IndexView, readIndex } from "../index/reader.ts";
import { checkLimit, GAP_LIMIT } from "../limits.ts";
import { MOMENT, momentOf } from "../moments.ts";
import { anchorOf, checkAnchor, NEXT_CURSOR, pageOf, PAGING, parseCursor } from "../paging.ts";
import { declareQuestion } from "../question.ts";
import { BIGINT, INTEGER, listOf, namedObject } from "../schemas.ts";
import { heightOf, knownBlocksAt } from "./blocks.ts";
import { allChanges, changeRowsByAddress } from "./changes.ts";
import { type HistoryRequest, nextCursor } from "./history.ts";
import {
  ADDRESS_USAGE,
  type AddressTotals,
  AS_OF,
  AS_OF_API_KEYS,
  BALANCE_AT_BLOCK,
  blockNote,
  TOTALS,
  TOTALS_API_KEYS,
} from "./schemas.ts";
import { currentRows, inBatches, totalsWithTimes } from "./totals.ts";
import { classifySources, deriveMissing, type Source, type WalletChain } from "./wallet_sources.ts";

const CHANGES_PER_TURN = 5000;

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
  warnings: listOf(z.string()).describe("why the balance may not be the one that was meant"),
  chains: listOf(CHAIN),
  items: listOf(WALLET_ADDRESS).describe("the addresses that were given, and then the chains' used ones"),
  ...NEXT_CURSOR,
  history: HISTORY.optional(),
}, AS_OF_API_KEYS);

export type Wallet = z.infer<typeof OUTPUT>;
type WalletAddress = z.infer<typeof WALLET_ADDRESS>;

export interface WalletRequest extends HistoryRequest {
  readonly gapLimit?: number;
  /**
   * If this is set, `limit` and `cursor` page through the balance over time. Otherwise they page through the addresses.
   */
  readonly history?: boolean;
}

const balanceOf = (all: readonly AddressTotals[]): bigint => all.reduce((total, each) => total + each.balance_sat, 0n);
const isUsed = ({ tx_count }: AddressRow): boolean => tx_count > 0;

async function balancesOverTime(
  view: IndexView,
  rows: readonly AddressRow[],
  request: { height: number; limit: number; cursor: string | undefined },
): Promise<z.infer<typeof HISTORY>> {
  const { limit } = request;
  const cursor = parseCursor(request.cursor);
  await checkAnchor(view.tables, cursor);
  const from = Math.min(request.height, cursor?.start ?? Infinity);
  const nets = new Map<number, bigint>();
  let count = 0;
  let balance = 0n;
  await inBatches(rows, async (batch) => {
    const stored = await changeRowsByAddress(view, batch);
    for (const totals of batch) {
      for (const { height, received, sent } of allChanges(view.record, totals, stored.get(totals.address) ?? [])) {
        count++;
        if (count % CHANGES_PER_TURN === 0) await setImmediate();
        if (height > from) continue;
        nets.set(height, (nets.get(height) ?? 0n) + received - sent);
        balance += received - sent;
      }
    }
    return [];
  });
  const heights = [...Int32Array.from(nets.keys()).sort().reverse()];
  const shown = heights.slice(0, limit);
  const blocks = await knownBlocksAt(view, shown);
  const items = shown.map((height) => {
    const item = { height, time: blocks.get(height)!.time, net_sat: nets.get(height)!, balance_sat: balance };
    balance -= item.net_sat;
    return item;
  });
  const start = heights[limit];
  return { items, next_cursor: start === undefined ? null : nextCursor(cursor, { start, skip: 0 }, shown[0]!, blocks) };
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

export async function readWallet(
  context: QuestionContext,
  sources: readonly Source[],
  request: WalletRequest,
): Promise<Wallet> {
  const { index, limits } = context;
  const { at, history, cursor, gapLimit = GAP_LIMIT.default } = request;
  const { addresses: given, chains } = await classifySources(context, sources, gapLimit);
  const used = new Set<string>();
  const needsHistory = history || at !== undefined;
  const read = <T>(work: (view: IndexView, height: number | undefined) => Promise<T>): Promise<T> =>
    readIndex(
      index,
      async (view) => await work(view, needsHistory ? await heightOf(view, at) : undefined),
      `index --full${needsHistory ? " --history" : ""}`,
    );
  const lookUp = async (view: IndexView, addresses: readonly string[]): Promise<AddressRow[]> => {
    const rows = await currentRows(index.description, view, addresses);
    for (const row of rows) if (isUsed(row)) used.add(row.address);
    checkLimit(limits, "used addresses", used.size, "Give fewer at once, or run: bitcensus address");
    for (const chain of chains) chain.noteUsed(used);
    return rows;
  };
  // This empty read refuses what the index cannot answer, before any time is spent on deriving.
  if (chains.length > 0) await read(() => Promise.resolve(true));
  for (;;) {
    // Deriving is slow, so no read stays open during it.
    while (true) {
      const derived = await deriveMissing(context, chains);
      if (derived.length === 0) break;
      await readIndex(index, (view) => lookUp(view, derived), "index --full");
    }
    const wallet = await read(async (view, height): Promise<Wallet | null> => {
      const all = await lookUp(view, [...new Set([...given, ...chains.flatMap(({ addresses }) => addresses)])]);
      // If a new block has used an address in the gap, more must be derived first.
      if (chains.some(({ addresses, neededCount }) => addresses.length < neededCount)) return null;
      const rows = all.filter((row, position) => position < given.length || isUsed(row));
      const transactions = history ? sum(rows.map(({ tx_count }) => tx_count)) : 0;
      checkLimit(
        limits,
        "transactions",
        transactions,
        "Ask for the balance at one moment, or for each address's history",
      );
      const { asOf, totals } = await totalsWithTimes(view, rows, height);
      const { chains: summaries, items, ...sums } = summaryOf(given, chains, totals);
      const anchor = anchorOf({ height: asOf.at_height, hash: asOf.at_hash });
      const page = pageOf({ anchor, items }, history ? {} : request);
      const limit = request.limit ?? limits.walletHistoryPage;
      return {
        ...asOf,
        ...sums,
        gap_limit: chains.length === 0 ? null : gapLimit,
        warnings: warningsOf(chains, used),
        chains: summaries,
        items: page.items,
        next_cursor: page.next_cursor,
        ...history && { history: await balancesOverTime(view, rows, { height: height!, limit, cursor }) },
      };
    });
    if (wallet !== null) return wallet;
  }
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
    gapLimit: integer("stop deriving after this many unused addresses in a row", {
      fallback: GAP_LIMIT.default,
      min: 1,
      max: GAP_LIMIT.max,
    }),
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
  answer: async (context, input, sources: readonly Source[]) =>
    await readWallet(context, sources, { ...input, at: momentOf(input) }),
});
