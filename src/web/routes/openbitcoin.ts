/** Serves what openbitcoin.com's site reads from its one base URL, in its shapes. Block times are Unix seconds. */
import * as z from "zod";
import { withTimeout } from "../../base/abort.ts";
import { UsageError } from "../../base/errors.ts";
import { choice, integer } from "../../base/options.ts";
import { BusyError } from "../../base/queue.ts";
import type { Address } from "../../bitcoin/address.ts";
import { readBalances } from "../../queries/addresses/balances.ts";
import type { QuestionContext } from "../../queries/context.ts";
import { readHistory } from "../../queries/addresses/history.ts";
import { readTotals } from "../../queries/addresses/lookups.ts";
import { directionOf, PAGE_SIZE, readNumberedPage } from "../../queries/wallets/numbered_pages.ts";
import { WalletAddresses } from "../../queries/wallets/addresses.ts";
import { NodeNeededError } from "../../queries/wallets/scan.ts";
import { readTransactions } from "../../queries/wallets/transactions.ts";
import { type Holdings, readNewestHoldings } from "../../queries/coins/holdings.ts";
import { DEFAULT_PAGE_SIZE, PAGING, PAGING_WITH_OFFSET } from "../../queries/paging.ts";
import { ifPublished } from "../../queries/parts.ts";
import { INTEGER, TIME } from "../../queries/schemas.ts";
import type { Published } from "../../queries/published.ts";
import { isTimeout } from "../failures.ts";
import { addressInPath } from "../parameters.ts";
import type { Services } from "../services.ts";
import { NODES_FEED } from "./nodes_feed.ts";
import { jsonReply } from "./reply_form.ts";
import { declareRoute, type Route } from "./route.ts";

const BASE = "/openbitcoin/v1";
const OP = { ZERO: 0x00, ONE: 0x51, DUP: 0x76, HASH160: 0xa9 };
const NODE_PROBE_MS = 2000;
/** The site adds parameters to get past caches. */
const COMMON = { group: "As openbitcoin.com", ignoresUnknown: true, cost: "small" } as const;
const SNAPSHOT = { source: z.string(), snapshotHeight: INTEGER, snapshotTime: TIME.nullable() };
const BLOCK = z.object({ height: INTEGER, time: INTEGER.nullable() }).nullable();

const secondsOf = (time: string): number => Date.parse(time) / 1000;
const blockOf = (height: number | null, time: string | null): object | null =>
  height === null ? null : { height, time: time === null ? null : secondsOf(time) };

function typeLabelOf({ script: [opcode] }: Address): string {
  if (opcode === OP.DUP) return "base58 · P2PKH";
  if (opcode === OP.HASH160) return "base58 · P2SH";
  return opcode === OP.ZERO ? "bech32 · SegWit v0" : `bech32m · SegWit v${opcode! - OP.ONE + 1}`;
}

/**
 * Resolves to undefined without the history or the node, because an error would break the site's whole address page.
 */
function ifTransactionsAvailable<T>(
  { runSlowQuery, reporter }: Services,
  read: (context: QuestionContext) => Promise<T>,
): Promise<T | undefined> {
  return ifPublished(runSlowQuery(read)).catch((error) => {
    if (!(error instanceof NodeNeededError || error instanceof BusyError || isTimeout(error))) throw error;
    reporter.note(error.message);
    return undefined;
  });
}

/** The node is tried only if it did not answer last time. */
async function canListTransactions(services: Services, address: Address): Promise<boolean> {
  const first = await ifTransactionsAvailable(
    services,
    (context) =>
      context.worker.nodeAnswers ? readHistory(context.index, address.text, { limit: 1 }) : withTimeout<object>(
        NODE_PROBE_MS,
        context.signal,
        (signal) => readTransactions({ ...context, signal }, WalletAddresses.ofAddress(address.text), { limit: 1 }),
      ),
  );
  return first !== undefined;
}

/** Returns the day of each holder's oldest coin, where that is known. The site calls it "first seen". */
async function oldestCoinDays(published: Published, { holders, height }: Holdings): Promise<(string | null)[]> {
  const coins = await published.richListSnapshot();
  const snapshotHeight = coins?.stats.snapshot_height ?? Infinity;
  const isUsable = snapshotHeight <= height && !await published.isStaleBlock(coins?.blockHash);
  const inSnapshot = new Map(isUsable ? coins!.list.map(({ address, first_seen }) => [address, first_seen]) : []);
  return holders.map(({ address, first_seen, lifetime }) => {
    if (lifetime === undefined) return first_seen ?? null;
    if (lifetime.first_height === lifetime.last_height) return lifetime.first_time?.slice(0, 10) ?? null;
    // Only spending can take away the coin that was oldest in the snapshot.
    return (lifetime.last_spend_height ?? 0) <= snapshotHeight ? inSnapshot.get(address) ?? null : null;
  });
}

export const OPENBITCOIN_ROUTES: readonly Route[] = [
  { ...NODES_FEED, group: COMMON.group, id: "getOpenbitcoinNodes", path: `${BASE}/nodes` },
  declareRoute({
    id: "getOpenbitcoinRichList",
    path: `${BASE}/rich-list`,
    summary: "The newer of the two rich lists, as openbitcoin.com's site reads it",
    query: {
      limit: integer(PAGING.limit.help, { min: 1, max: DEFAULT_PAGE_SIZE.max, fallback: DEFAULT_PAGE_SIZE.default }),
      offset: PAGING_WITH_OFFSET.offset,
    },
    ...COMMON,
    reply: jsonReply("OpenbitcoinRichList", {
      ...SNAPSHOT,
      total: INTEGER,
      entries: z.array(z.object({
        rank: INTEGER,
        address: z.string(),
        balanceSat: INTEGER,
        txCount: INTEGER.nullable(),
        utxoCount: INTEGER.nullable(),
        firstSeen: z.iso.date().nullable().describe("the day of the oldest coin that it holds"),
        lastSpendHeight: INTEGER.nullable(),
      })),
    }),
    async answer({ query: { limit, offset = 0 } }, { published }) {
      const holdings = await readNewestHoldings(published, { offset, limit });
      const { source, height, time, total, holders } = holdings;
      const days = await oldestCoinDays(published, holdings);
      const entries = holders.map(({ rank, address, balance_sat, utxo_count, lifetime }, index) => ({
        rank,
        address,
        balanceSat: balance_sat,
        txCount: lifetime?.tx_count ?? null,
        utxoCount: utxo_count ?? null,
        firstSeen: days[index],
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
    reply: jsonReply("OpenbitcoinDistribution", {
      ...SNAPSHOT,
      buckets: z.array(z.object({ floorSat: INTEGER, addresses: INTEGER, balanceSat: INTEGER })),
    }),
    async answer(_request, { published }) {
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
      page: integer("which page of 15", { min: 1, fallback: 1 }),
      dir: choice(["in", "out"], "only those that raise or lower the balance"),
    },
    ...COMMON,
    reply: jsonReply("OpenbitcoinTransactions", {
      address: z.string(),
      page: INTEGER,
      pages: INTEGER.nullable(),
      txCount: INTEGER,
      latestOnly: z.boolean().describe("true on a first page if the number of pages is not known"),
      available: z.boolean().describe("false without the history or the node, or for a page too far back"),
      txs: z.array(
        z.object({
          txid: z.string(),
          height: INTEGER,
          time: INTEGER,
          deltaSat: INTEGER,
          dir: z.string(),
          feeSat: z.null(),
        }),
      ),
    }),
    isSlow: true,
    async answer({ subject, query: { page, dir } }, services) {
      const address = addressInPath(subject, services.network);
      const { tx_count } = await readTotals(services, address.text);
      const found = await ifTransactionsAvailable(
        services,
        (context) => readNumberedPage(context, address.text, { page, direction: dir }),
      );
      const txs = (found?.items ?? []).map(({ txid, height, time, received_sat, sent_sat }) => ({
        txid,
        ...blockOf(height, time),
        deltaSat: received_sat - sent_sat,
        dir: directionOf(received_sat, sent_sat),
        feeSat: null,
      }));
      const total = found && (dir === undefined ? tx_count : found.total);
      return {
        address: address.text,
        page,
        pages: total === undefined ? null : Math.ceil(total / PAGE_SIZE),
        txCount: tx_count,
        latestOnly: page === 1 && txs.length > 0 && total === undefined,
        available: found?.items !== undefined,
        txs,
      };
    },
  }),
  declareRoute({
    id: "getOpenbitcoinBalanceHistory",
    path: `${BASE}/address/{address}/balance-history`,
    summary: "An address's balance after each block that touches it, as openbitcoin.com's site reads it",
    query: {},
    ...COMMON,
    reply: jsonReply("OpenbitcoinBalanceHistory", {
      address: z.string(),
      available: z.boolean().describe("false without the history, or past 500 changes"),
      txCount: INTEGER,
      points: z.array(z.array(INTEGER)).optional(),
      asOf: TIME.nullable(),
    }),
    async answer({ subject }, services) {
      const address = addressInPath(subject, services.network);
      const { tx_count, at_time } = await readTotals(services, address.text);
      const found = await ifPublished(readBalances(services.index, address.text));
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
    reply: jsonReply(
      "OpenbitcoinAddress",
      z.object({
        typeLabel: z.string(),
        confirmedSat: INTEGER,
        unconfirmedSat: z.null().describe("the mempool is not read"),
        historyUnavailable: z.boolean().describe("true if its transactions cannot be listed"),
        txCount: INTEGER,
        mempoolCount: z.null(),
        utxoCount: z.null(),
        totalReceivedSat: INTEGER,
        totalSentSat: INTEGER,
        firstSeen: BLOCK,
        lastActivity: BLOCK,
        asOf: TIME.nullable(),
      }).partial().extend({ address: z.string().optional(), valid: z.boolean() }).shape,
    ),
    async answer({ subject }, services) {
      const address = await Promise.try(() => addressInPath(subject, services.network)).catch((error) =>
        error instanceof UsageError ? undefined : Promise.reject(error)
      );
      if (address === undefined) return { valid: false };
      const totals = await readTotals(services, address.text);
      return {
        address: address.text,
        valid: true,
        typeLabel: typeLabelOf(address),
        confirmedSat: totals.balance_sat,
        unconfirmedSat: null,
        historyUnavailable: totals.used && !await canListTransactions(services, address),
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
