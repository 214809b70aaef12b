/** What openbitcoin.com's site reads from its one base URL, in its shapes. Times of blocks are Unix seconds. */
import * as z from "zod";
import { withTimeout } from "../../base/abort.ts";
import { UsageError } from "../../base/errors.ts";
import { BusyError } from "../../base/queue.ts";
import type { Address } from "../../bitcoin/address.ts";
import { readBalances } from "../../queries/addresses/balances.ts";
import type { AddressContext } from "../../queries/addresses/context.ts";
import { readHistory } from "../../queries/addresses/history.ts";
import { directionOf, PAGE_SIZE, readNumberedPage } from "../../queries/addresses/numbered_pages.ts";
import { NodeNeededError, readTransactions } from "../../queries/addresses/transactions.ts";
import { type Holdings, ifPublished, readNewestHoldings } from "../../queries/holdings.ts";
import type { Published } from "../../queries/published.ts";
import { isTimeout } from "../failures.ts";
import { choice, integer, PAGING } from "../parameters.ts";
import type { Services } from "../services.ts";
import { addressInPath, lookUp } from "./addresses.ts";
import { NODES_FEED } from "./nodes_feed.ts";
import { declareRoute, IGNORES_UNKNOWN, type Route, TIME, WHOLE } from "./route.ts";

const BASE = "/openbitcoin/v1";
const NODE_PROBE_MS = 2000;
/** The site adds parameters to get past caches. */
const COMMON = { ...IGNORES_UNKNOWN, hasBigInts: true, cost: "small" } as const;
const SNAPSHOT = { source: z.string(), snapshotHeight: WHOLE, snapshotTime: TIME.nullable() };
const BLOCK = z.object({ height: WHOLE, time: WHOLE.nullable() }).nullable();

const secondsOf = (time: string): number => Date.parse(time) / 1000;
const blockOf = (height: number | null, time: string | null): object | null =>
  height === null ? null : { height, time: time === null ? null : secondsOf(time) };

function typeLabelOf({ script: [first] }: Address): string {
  if (first === 0x76 || first === 0xa9) return first === 0x76 ? "base58 · P2PKH" : "base58 · P2SH";
  return first === 0 ? "bech32 · SegWit v0" : `bech32m · SegWit v${first! - 0x50}`;
}

/** Undefined without the history or the node. An error would take the site's whole address page down. */
function ifListable<T>(
  { heavy, reporter }: Services,
  read: (context: AddressContext) => Promise<T>,
): Promise<T | undefined> {
  return ifPublished(heavy(read)).catch((error) => {
    if (!(error instanceof NodeNeededError || error instanceof BusyError || isTimeout(error))) throw error;
    return void reporter.note(error.message);
  });
}

/** The node is tried only if it did not answer last time. */
async function canListTransactions(services: Services, address: Address): Promise<boolean> {
  const first = await ifListable(
    services,
    (context) =>
      context.worker.nodeAnswers ? readHistory(context.reader, address.text, { limit: 1 }) : withTimeout<object>(
        NODE_PROBE_MS,
        context.signal,
        (signal) => readTransactions({ ...context, signal }, address, { limit: 1 }),
      ),
  );
  return first !== undefined;
}

/** For each holder, the day of the oldest coin that it holds, where that is known. The site calls it "first seen". */
async function oldestCoinDays(published: Published, { holders, height }: Holdings): Promise<(string | null)[]> {
  const coins = await published.coins(), snapshotHeight = coins?.stats.snapshot_height ?? Infinity;
  const isUsable = snapshotHeight <= height && !await published.isStale(coins?.blockHash);
  const inSnapshot = new Map(isUsable ? coins!.list.map(({ address, first_seen }) => [address, first_seen]) : []);
  return holders.map(({ address, first_seen, lifetime }) => {
    if (lifetime === undefined) return first_seen ?? null;
    if (lifetime.first_height === lifetime.last_height) return lifetime.first_time?.slice(0, 10) ?? null;
    // Only spending can take away the coin that was oldest in the snapshot.
    return (lifetime.last_spend_height ?? 0) <= snapshotHeight ? inSnapshot.get(address) ?? null : null;
  });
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
        firstSeen: z.iso.date().nullable().describe("the day of the oldest coin that it holds"),
        lastSpendHeight: WHOLE.nullable(),
      })),
    }),
    async answer({ query: { limit, offset = 0 } }, { published }) {
      const holdings = await readNewestHoldings(published, { offset, limit });
      const [{ source, height, time, total, holders }, days] = [holdings, await oldestCoinDays(published, holdings)];
      const entries = holders.map(({ rank, address, balance_sat, utxo_count, lifetime }, at) => ({
        rank,
        address,
        balanceSat: balance_sat,
        txCount: lifetime?.tx_count ?? null,
        utxoCount: utxo_count ?? null,
        firstSeen: days[at],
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
      page: integer("which page of 15", { min: 1, fallback: 1 }),
      dir: choice("only those that raise or lower the balance", ["in", "out"]),
    },
    ...COMMON,
    reply: z.object({
      address: z.string(),
      page: WHOLE,
      pages: WHOLE.nullable(),
      txCount: WHOLE,
      latestOnly: z.boolean().describe("true on a first page if the number of pages is not known"),
      available: z.boolean().describe("false without the history or the node, or for a page too far back"),
      txs: z.array(
        z.object({ txid: z.string(), height: WHOLE, time: WHOLE, deltaSat: WHOLE, dir: z.string(), feeSat: z.null() }),
      ),
    }),
    isHeavy: true,
    async answer({ subject, query: { page, dir } }, services) {
      const address = addressInPath(subject, services.network), { tx_count } = await lookUp(services, address);
      const found = await ifListable(
        services,
        (context) => readNumberedPage(context, address, { page, direction: dir }),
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
      unconfirmedSat: z.null().describe("the mempool is not read"),
      historyUnavailable: z.boolean().describe("true if its transactions cannot be listed"),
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
