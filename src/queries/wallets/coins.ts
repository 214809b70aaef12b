/** Lists the unspent outputs of an address or a wallet, now or at a past moment. */
import * as z from "zod";
import { parseAddress } from "../../bitcoin/address.ts";
import type { Source } from "../../bitcoin/wallet_files/sources.ts";
import { changesLostError } from "../../figures/addresses/changes.ts";
import { knownBlocksAt } from "../addresses/blocks.ts";
import type { HistoryRequest } from "../addresses/history.ts";
import { ADDRESS_USAGE, AS_OF, AS_OF_API_KEYS, blockNote } from "../addresses/schemas.ts";
import { asOf } from "../addresses/totals.ts";
import type { QuestionContext } from "../context.ts";
import { MOMENT, momentOf } from "../moments.ts";
import { anchorOf, checkAnchor, NEXT_CURSOR, pageOf, PAGING, parseCursor } from "../paging.ts";
import { declareQuestion, type Display } from "../question.ts";
import { BIGINT, INTEGER, listOf, namedObject, TIME } from "../schemas.ts";
import { WALLET_OPTIONS, WalletAddresses, WARNINGS } from "./addresses.ts";
import { balanceAt, newestBlocks } from "./changes.ts";
import { checkBlocks, scanBlocks } from "./scan.ts";

const COLUMNS = {
  txid: z.string(),
  vout: INTEGER,
  address: z.string(),
  value_sat: BIGINT,
  height: INTEGER,
  time: TIME,
};
const LIST = {
  ...AS_OF,
  balance_sat: BIGINT.describe("the coins on all pages add up to this"),
  total: INTEGER.describe("the number of coins on all pages"),
  items: listOf(namedObject("Coin", COLUMNS)),
  ...NEXT_CURSOR,
};
const ADDRESS_OUTPUT = namedObject("AddressCoins", { address: z.string(), ...LIST }, AS_OF_API_KEYS);
const WALLET_OUTPUT = namedObject("WalletCoins", { ...LIST, ...WARNINGS }, AS_OF_API_KEYS);

export type Coins = z.infer<z.ZodObject<typeof LIST>>;
export type AddressCoins = z.infer<typeof ADDRESS_OUTPUT>;
export type WalletCoins = z.infer<typeof WALLET_OUTPUT>;

export async function readCoins(
  context: QuestionContext,
  wallet: WalletAddresses,
  request: HistoryRequest,
): Promise<Coins> {
  const { limits } = context;
  const cursor = parseCursor(request.cursor);
  const { block, blocks, balance } = await wallet.read(context, { at: request.at }, async (view, rows, asked) => {
    await checkAnchor(view.tables, cursor);
    // Later pages stay at the block of the first, though new ones are indexed.
    const height = cursor !== undefined && request.at === undefined ? parseInt(cursor.anchor) : asked;
    return {
      block: asOf(view, height, await knownBlocksAt(view, [height])),
      // Even an emptied address's blocks are read, since it may hold a coin of no value.
      blocks: await newestBlocks({ view, limits }, rows, { after: 0, height, limit: limits.blocks + 1 }),
      balance: await balanceAt(view, rows, height),
    };
  });
  checkBlocks(limits, blocks, "Ask about fewer addresses, or use the node's scantxoutset");
  const { coins } = await scanBlocks(context, blocks, { seesEveryCoin: true });
  if (coins.reduce((total, { value }) => total + value, 0n) !== balance) throw changesLostError();
  const times = new Map(blocks.map(({ height, time }) => [height, time]));
  const all = coins.reverse().map(({ txid, vout, address, value, height }) => (
    { txid, vout, address, value_sat: value, height, time: times.get(height)! }
  ));
  const anchor = anchorOf({ height: block.at_height, hash: block.at_hash });
  const { total, items, next_cursor } = pageOf({ anchor, items: all }, request);
  return { ...block, balance_sat: balance, total, items, next_cursor };
}

export const COINS_DISPLAY: Display<Coins & { warnings?: readonly string[] }> = {
  rows: ({ items }) => items,
  csvColumns: Object.keys(COLUMNS),
  figures: ({ balance_sat, total }) => ({ balance_sat, coins: total }),
  notes: (list) => [...list.warnings ?? [], blockNote(list)],
};

/** Every page reads all of the wallet's blocks, so pages are large. */
const ROUTE = {
  group: "Addresses",
  keys: "camelCase",
  cost: "wallet",
  pageSize: { default: 1000, max: 10_000 },
} as const;

export const ADDRESS_COINS = declareQuestion({
  summary: "an address's unspent outputs, newest first, from the node's blocks",
  command: { usage: ADDRESS_USAGE, examples: [] },
  route: { ...ROUTE, id: "listAddressCoins", path: "/v1/address/{address}/coins" },
  isSlow: true,
  input: { ...MOMENT, ...PAGING },
  output: ADDRESS_OUTPUT,
  display: COINS_DISPLAY,
  async answer(context, input, given: string) {
    const address = parseAddress(given, context.network).text;
    const request = { ...input, at: momentOf(input) };
    return { address, ...await readCoins(context, WalletAddresses.ofAddress(address), request) };
  },
});

export const WALLET_COINS = declareQuestion({
  summary: "the unspent outputs of several addresses, or of a wallet, newest first",
  command: { usage: ADDRESS_USAGE, examples: ["--file wallet.json --coins --at 2025-12-31"] },
  route: { ...ROUTE, id: "listWalletCoins", path: "/v1/addresses/coins" },
  isSlow: true,
  input: { ...WALLET_OPTIONS, ...MOMENT, ...PAGING },
  output: WALLET_OUTPUT,
  display: COINS_DISPLAY,
  async answer(context, input, sources: readonly Source[]) {
    const request = { ...input, at: momentOf(input) };
    const wallet = await WalletAddresses.ofSources(context, sources, input.gapLimit);
    return { ...await readCoins(context, wallet, request), warnings: wallet.warnings };
  },
});
