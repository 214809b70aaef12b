/** Lists the transactions of an address or a wallet in a period, with their fees and the running balance. */
import * as z from "zod";
import { parseAddress } from "../../bitcoin/address.ts";
import type { Source } from "../../bitcoin/wallet_files/sources.ts";
import { changesLostError } from "../../figures/addresses/changes.ts";
import { knownBlocksAt, lastHeightAt } from "../addresses/blocks.ts";
import { nextCursor } from "../addresses/history.ts";
import { ADDRESS_USAGE, AS_OF, AS_OF_API_KEYS, blockNote } from "../addresses/schemas.ts";
import { asOf } from "../addresses/totals.ts";
import type { QuestionContext } from "../context.ts";
import { checkAnchor, type Cursor, NEXT_CURSOR, type PageRequest, PAGING, parseCursor } from "../paging.ts";
import { declareQuestion, type Display } from "../question.ts";
import { BIGINT, INTEGER, listOf, namedObject } from "../schemas.ts";
import { WALLET_OPTIONS, WalletAddresses, WARNINGS } from "./addresses.ts";
import { balanceAt, type ChangedBlock, netOf, newestBlocks } from "./changes.ts";
import { backwardPeriodError, type Period, PERIOD_OPTIONS, periodOf } from "./period.ts";
import { checkBlocks, fundingBlocks, scanBlocks } from "./scan.ts";
import { TAX_FORMS } from "./tax_forms.ts";
import { COLUMNS, ITEM, itemsOf, type TransactionItem } from "./transaction_items.ts";

const LIST = {
  ...AS_OF,
  opening_height: INTEGER.describe("the last block before the period"),
  opening_balance_sat: BIGINT,
  closing_balance_sat: BIGINT.describe("the opening balance plus the net amounts on all pages"),
  items: listOf(ITEM),
  ...NEXT_CURSOR,
};
const ADDRESS_OUTPUT = namedObject("AddressTransactions", { address: z.string(), ...LIST }, AS_OF_API_KEYS);
const WALLET_OUTPUT = namedObject("WalletTransactions", { ...LIST, ...WARNINGS }, AS_OF_API_KEYS);

export type Transactions = z.infer<z.ZodObject<typeof LIST>>;
export type AddressTransactions = z.infer<typeof ADDRESS_OUTPUT>;
export type WalletTransactions = z.infer<typeof WALLET_OUTPUT>;

/** Counts the blocks that are sure to hold `count` transactions. Several addresses may share one transaction. */
function countBlocksFor(blocks: readonly ChangedBlock[], count: number, skip: number): number {
  let room = count;
  for (const [index, { changes }] of blocks.entries()) {
    const fewest = changes.reduce((most, { txCount }) => Math.max(most, txCount), 0);
    room -= Math.max(1, fewest - (index === 0 ? skip : 0));
    if (room <= 0) return index + 1;
  }
  return blocks.length;
}

/** Says where the page after `items[end - 1]` begins. `nextBlock` is the newest block that was not read. */
function nextPosition(
  items: readonly TransactionItem[],
  end: number,
  nextBlock: ChangedBlock | undefined,
): Omit<Cursor, "anchor"> | undefined {
  const start = items[end]?.height;
  if (start === undefined) return nextBlock && { start: nextBlock.height, skip: 0 };
  return { start, skip: end - items.findIndex(({ height }) => height === start) };
}

export async function readTransactions(
  context: QuestionContext,
  wallet: WalletAddresses,
  request: Period & PageRequest,
): Promise<Transactions> {
  const { limits } = context;
  const { at, after, limit = Infinity } = request;
  const cursor = parseCursor(request.cursor);
  const plan = await wallet.read(context, { at }, async (view, rows, height) => {
    const opening = after === undefined ? 0 : Math.max(0, await lastHeightAt(view, after));
    if (opening > height) throw backwardPeriodError();
    await checkAnchor(view.tables, cursor);
    const newest = Math.max(opening, Math.min(height, cursor?.start ?? Infinity));
    // One more block shows whether a page follows.
    const range = { after: opening, height: newest, limit: Math.min(limit, limits.blocks) + 1 };
    const blocks = await newestBlocks({ view, limits }, rows, range);
    const skip = cursor !== undefined && blocks[0]?.height === cursor.start ? cursor.skip : 0;
    const wanted = blocks.slice(0, countBlocksFor(blocks, limit, skip));
    checkBlocks(limits, wanted, "Ask for a shorter period with from and to, or for a page with limit");
    const funding = await fundingBlocks({ view, limits }, rows, wanted);
    const period = {
      ...asOf(view, height, await knownBlocksAt(view, [height])),
      opening_height: opening,
      opening_balance_sat: await balanceAt(view, rows, opening),
      closing_balance_sat: await balanceAt(view, rows, height),
    };
    const newestBalance = newest === height ? period.closing_balance_sat : await balanceAt(view, rows, newest);
    return { period, skip, wanted, funding, nextBlock: blocks[wanted.length], newestBalance };
  });
  const { period, skip, wanted, funding, nextBlock } = plan;
  const seesEveryCoin = nextBlock === undefined && period.opening_height === 0;
  const { transactions } = await scanBlocks(context, [...wanted, ...funding], { seesEveryCoin });
  let balance = plan.newestBalance;
  const items = wanted.flatMap((block, index) => {
    const inBlock = itemsOf(block, transactions[index]!, balance);
    balance -= netOf(block.changes);
    return inBlock;
  });
  if (nextBlock === undefined && balance !== period.opening_balance_sat) throw changesLostError();
  const next = nextPosition(items, skip + limit, nextBlock);
  const next_cursor = next === undefined ? null : nextCursor(cursor, next, wanted[0]!);
  return { ...period, items: items.slice(skip, skip + limit), next_cursor };
}

export const TRANSACTIONS_DISPLAY: Display<Transactions & { warnings?: readonly string[] }> = {
  rows: ({ items }) => items,
  columns: ["txid", "height", "time", "net_sat", "fee_sat", "balance_sat"],
  csvColumns: Object.keys(COLUMNS),
  csvForms: TAX_FORMS,
  figures: ({ opening_balance_sat, closing_balance_sat }) => ({ opening_balance_sat, closing_balance_sat }),
  notes: (list) => [
    ...list.warnings ?? [],
    blockNote(list) + (list.opening_height > 0 ? `, from block ${list.opening_height + 1}` : ""),
  ],
};

export const ADDRESS_TRANSACTIONS = declareQuestion({
  summary: "an address's confirmed transactions in a period, newest first, from the node's blocks",
  command: { usage: ADDRESS_USAGE, examples: ["bc1q… --transactions --limit 50"] },
  route: {
    id: "listAddressTransactions",
    path: "/v1/address/{address}/transactions",
    group: "Addresses",
    keys: "camelCase",
    cost: "small",
    // Each transaction may be in a block of its own.
    pageSize: { default: 25, max: 100 },
  },
  isSlow: true,
  input: { ...PERIOD_OPTIONS, ...PAGING },
  output: ADDRESS_OUTPUT,
  display: TRANSACTIONS_DISPLAY,
  async answer(context, input, given: string) {
    const address = parseAddress(given, context.network).text;
    const request = { ...periodOf(input), limit: input.limit, cursor: input.cursor };
    return { address, ...await readTransactions(context, WalletAddresses.ofAddress(address), request) };
  },
});

export const WALLET_TRANSACTIONS = declareQuestion({
  summary: "the confirmed transactions of several addresses, or of a wallet, in a period, newest first",
  command: {
    usage: ADDRESS_USAGE,
    examples: ["--file wallet.json --transactions --from 2025 --to 2025 --format koinly"],
  },
  route: {
    id: "listWalletTransactions",
    path: "/v1/addresses/transactions",
    group: "Addresses",
    keys: "camelCase",
    cost: "wallet",
    pageSize: { default: 25, max: 1000 },
  },
  isSlow: true,
  input: { ...WALLET_OPTIONS, ...PERIOD_OPTIONS, ...PAGING },
  output: WALLET_OUTPUT,
  display: TRANSACTIONS_DISPLAY,
  async answer(context, input, sources: readonly Source[]) {
    const request = { ...periodOf(input), limit: input.limit, cursor: input.cursor };
    const wallet = await WalletAddresses.ofSources(context, sources, input.gapLimit);
    return { ...await readTransactions(context, wallet, request), warnings: wallet.warnings };
  },
});
