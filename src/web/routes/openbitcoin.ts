/** What openbitcoin.com's site reads from its one base URL, in its shapes. Times of blocks are Unix seconds. */
import * as z from "zod";
import { UsageError } from "../../base/errors.ts";
import type { Address } from "../../bitcoin/address.ts";
import { readBalances } from "../../queries/addresses/balances.ts";
import { readHistory } from "../../queries/addresses/history.ts";
import { NodeNeededError, readTransactions, type TransactionItem } from "../../queries/addresses/transactions.ts";
import { ifPublished, readNewestHoldings } from "../../queries/holdings.ts";
import { choice, integer, PAGING } from "../parameters.ts";
import type { Services } from "../services.ts";
import { addressInPath, lookUp } from "./addresses.ts";
import { NODES_FEED } from "./nodes_feed.ts";
import { declareRoute, IGNORES_UNKNOWN, type Route, TIME, WHOLE } from "./route.ts";

const BASE = "/openbitcoin/v1";
const TRANSACTIONS_PER_PAGE = 15;
/** The site asks for pages by number, so a later one means reading all the changes before it. */
const PAGES_MAX = 1000;
/** Its filter by direction needs the transactions themselves, so only this many of the newest are looked at. */
const FILTERED_MAX = 100;
/** The site adds parameters to get past caches. */
const COMMON = { ...IGNORES_UNKNOWN, hasBigInts: true } as const;
const SNAPSHOT = { source: z.string(), snapshotHeight: WHOLE, snapshotTime: TIME.nullable() };
const BLOCK = z.object({ height: WHOLE, time: WHOLE.nullable() }).nullable();

const secondsOf = (time: string): number => Date.parse(time) / 1000;
const blockOf = (height: number | null, time: string | null): object | null =>
  height === null ? null : { height, time: time === null ? null : secondsOf(time) };
const directionOf = ({ received_sat, sent_sat }: TransactionItem): string =>
  received_sat > sent_sat ? "in" : received_sat < sent_sat ? "out" : "self";

function typeLabelOf({ script: [first] }: Address): string {
  if (first === 0x76 || first === 0xa9) return first === 0x76 ? "base58 · P2PKH" : "base58 · P2SH";
  return first === 0 ? "bech32 · SegWit v0" : `bech32m · SegWit v${first! - 0x50}`;
}

/** Where the transactions go on after the newest `count`. Null if there are no more. */
async function cursorAfter({ published }: Services, { text }: Address, count: number): Promise<string | null> {
  for (const { height, tx_count } of (await readHistory(published.reader.index, text, { limit: count + 1 })).items) {
    if (count < tx_count) return `${height}-${count}`;
    count -= tx_count;
  }
  return null;
}

async function transactionsPage(
  services: Services,
  address: Address,
  { page, dir, count }: { page: number; dir: string | undefined; count: number },
): Promise<{ items: readonly TransactionItem[]; pages: number; latestOnly: boolean }> {
  const [skipped, read] = [
    (page - 1) * TRANSACTIONS_PER_PAGE,
    async (limit: number, cursor?: string): Promise<readonly TransactionItem[]> =>
      (await services.heavy((context) => readTransactions(context, address, { limit, cursor }))).items,
  ];
  if (dir === undefined) {
    const cursor = await cursorAfter(services, address, skipped);
    const pages = Math.min(PAGES_MAX, Math.ceil(count / TRANSACTIONS_PER_PAGE));
    return { items: cursor === null ? [] : await read(TRANSACTIONS_PER_PAGE, cursor), pages, latestOnly: false };
  }
  const found = (await read(FILTERED_MAX)).filter((item) => directionOf(item) === dir);
  if (count > FILTERED_MAX) return { items: found, pages: 1, latestOnly: true };
  const pages = Math.ceil(found.length / TRANSACTIONS_PER_PAGE);
  return { items: found.slice(skipped, skipped + TRANSACTIONS_PER_PAGE), pages, latestOnly: false };
}

export const OPENBITCOIN_ROUTES: readonly Route[] = [
  { ...NODES_FEED, id: "getOpenbitcoinNodes", path: `${BASE}/nodes` },
  declareRoute({
    id: "getOpenbitcoinRichList",
    path: `${BASE}/rich-list`,
    summary: "The newer of the two rich lists, as openbitcoin.com's site reads it",
    query: { limit: PAGING.limit, offset: PAGING.offset },
    ...COMMON,
    reply: z.object({
      ...SNAPSHOT,
      total: WHOLE,
      entries: z.array(z.object({
        rank: WHOLE,
        address: z.string(),
        balanceSat: WHOLE,
        txCount: WHOLE.nullable(),
        utxoCount: WHOLE.nullable(),
        firstSeen: z.iso.date().nullable(),
        lastSpendHeight: WHOLE.nullable(),
      })),
    }),
    async answer({ query: { limit, offset = 0 } }, { published }) {
      const { source, height, time, total, holders } = await readNewestHoldings(published, { offset, limit });
      const entries = holders.map(({ rank, address, balance_sat, utxo_count, first_seen, lifetime }) => ({
        rank,
        address,
        balanceSat: balance_sat,
        txCount: lifetime?.tx_count ?? null,
        utxoCount: utxo_count ?? null,
        firstSeen: first_seen ?? lifetime?.first_time?.slice(0, 10) ?? null,
        lastSpendHeight: lifetime?.last_spend_height ?? null,
      }));
      return { source, snapshotHeight: height, snapshotTime: time, total, entries };
    },
  }),
  declareRoute({
    id: "getOpenbitcoinDistribution",
    path: `${BASE}/rich-distribution`,
    summary: "Addresses by size, as openbitcoin.com's site reads them",
    query: {},
    ...COMMON,
    reply: z.object({
      ...SNAPSHOT,
      buckets: z.array(z.object({ floorSat: WHOLE, addresses: WHOLE, balanceSat: WHOLE })),
    }),
    async answer(_asked, { published }) {
      const { source, height, time, bands } = await readNewestHoldings(published, { offset: 0, limit: 1 });
      const buckets = bands.map(({ floor_sat, addresses, balance_sat }) => (
        { floorSat: floor_sat, addresses, balanceSat: balance_sat }
      ));
      return { source, snapshotHeight: height, snapshotTime: time, buckets };
    },
  }),
  declareRoute({
    id: "getOpenbitcoinTransactions",
    path: `${BASE}/address/{address}/txs`,
    summary: "A page of an address's transactions, as openbitcoin.com's site reads it",
    query: {
      page: integer("which page of 15", { min: 1, max: PAGES_MAX, fallback: 1 }),
      dir: choice("only those that raise or lower the balance", ["in", "out"]),
    },
    ...COMMON,
    reply: z.object({
      address: z.string(),
      page: WHOLE,
      pages: WHOLE.nullable(),
      txCount: WHOLE,
      latestOnly: z.boolean().describe("true if only the newest were filtered"),
      available: z.boolean().describe("false without the history or the node"),
      txs: z.array(
        z.object({ txid: z.string(), height: WHOLE, time: WHOLE, deltaSat: WHOLE, dir: z.string(), feeSat: z.null() }),
      ),
    }),
    isHeavy: true,
    async answer({ subject, query: { page, dir } }, services) {
      const address = addressInPath(subject, services.network), { tx_count } = await lookUp(services, address);
      // An error here would take the site's whole address page down.
      const found = await ifPublished(transactionsPage(services, address, { page, dir, count: tx_count })).catch(
        (error) => {
          if (!(error instanceof NodeNeededError)) throw error;
          return void services.reporter.note(error.message);
        },
      );
      const txs = (found?.items ?? []).map((item) => ({
        txid: item.txid,
        ...blockOf(item.height, item.time),
        deltaSat: item.received_sat - item.sent_sat,
        dir: directionOf(item),
        feeSat: null,
      }));
      const { pages = null, latestOnly = false } = found ?? {};
      return { address: address.text, page, pages, txCount: tx_count, latestOnly, available: found !== undefined, txs };
    },
  }),
  declareRoute({
    id: "getOpenbitcoinBalanceHistory",
    path: `${BASE}/address/{address}/balance-history`,
    summary: "An address's balance after each block that touches it, as openbitcoin.com's site reads it",
    query: {},
    ...COMMON,
    reply: z.object({
      address: z.string(),
      available: z.boolean().describe("false without the history, or past 500 changes"),
      txCount: WHOLE,
      points: z.array(z.array(WHOLE)).optional(),
      asOf: TIME.nullable(),
    }),
    async answer({ subject }, services) {
      const address = addressInPath(subject, services.network), { tx_count, at_time } = await lookUp(services, address);
      const found = await ifPublished(readBalances(services.published.reader.index, address.text));
      const available = found !== undefined && !found.sampled && found.points.length > 0;
      const points = available
        ? found.points.map(({ time, balance_sat }) => [secondsOf(time), balance_sat])
        : undefined;
      return { address: address.text, available, txCount: tx_count, points, asOf: at_time };
    },
  }),
  declareRoute({
    id: "getOpenbitcoinAddress",
    path: `${BASE}/address/{address}`,
    summary: "An address's confirmed totals, as openbitcoin.com's site reads them",
    query: {},
    ...COMMON,
    reply: z.object({
      typeLabel: z.string(),
      confirmedSat: WHOLE,
      unconfirmedSat: z.literal(0).describe("the mempool is not read; the site shows any other value as pending"),
      txCount: WHOLE,
      mempoolCount: z.null(),
      utxoCount: z.null(),
      totalReceivedSat: WHOLE,
      totalSentSat: WHOLE,
      firstSeen: BLOCK,
      lastActivity: BLOCK,
      asOf: TIME.nullable(),
    }).partial().extend({ address: z.string().optional(), valid: z.boolean() }),
    async answer({ subject }, services) {
      const address = await Promise.try(() => addressInPath(subject, services.network)).catch((error) =>
        error instanceof UsageError ? undefined : Promise.reject(error)
      );
      if (address === undefined) return { valid: false };
      const totals = await lookUp(services, address);
      return {
        address: address.text,
        valid: true,
        typeLabel: typeLabelOf(address),
        confirmedSat: totals.balance_sat,
        unconfirmedSat: 0,
        txCount: totals.tx_count,
        mempoolCount: null,
        utxoCount: null,
        totalReceivedSat: totals.received_sat,
        totalSentSat: totals.sent_sat,
        firstSeen: blockOf(totals.first_height, totals.first_time),
        lastActivity: blockOf(totals.last_height, totals.last_time),
        asOf: totals.at_time,
      };
    },
  }),
];
