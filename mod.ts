/**
 * bitcensus counts Bitcoin's nodes and coins first-hand. Run this file for the command line, or import it for the
 * jobs and decoders: importing starts nothing.
 *
 * @module
 */
import { IN_WORKER } from "./src/base/worker.ts";
import { main } from "./src/cli/main.ts";

export { BitcensusError, DecodeError, FailedRunError, LockHeldError, UsageError } from "./src/base/errors.ts";
export type { Progress, Reporter } from "./src/base/reporter.ts";
export type { NetworkName } from "./src/bitcoin/networks.ts";
export { type AddrMessage, decodeAddr, type Gossip } from "./src/bitcoin/p2p/addr.ts";
export { decodeVersion, type Version } from "./src/bitcoin/p2p/version.ts";
export { classifyClient, type Client } from "./src/bitcoin/p2p/user_agent.ts";
export type { ProbeSummary } from "./src/census/probe.ts";
export type { CrawlSummary } from "./src/census/summary/summary.ts";
export {
  addressCoins,
  addressHistory,
  type AddressOptions,
  addressTotals,
  addressTransactions,
  crawl,
  type CrawlOptions,
  enrich,
  type EnrichOptions,
  type HistoryOptions,
  index,
  type IndexOptions,
  nodeHistory,
  type NodeOptions,
  probe,
  type ProbeOptions,
  ranks,
  richList,
  type RichListOptions,
  richListSnapshot,
  roster,
  type RosterOptions,
  run,
  type RunOptions,
  series,
  type SeriesOptions,
  stats,
  type TransactionsCsvOptions,
  type TransactionsOptions,
  wallet,
  walletCoins,
  type WalletCoinsOptions,
  type WalletOptions,
  walletTransactions,
  walletTransactionsCsv,
  type WalletTransactionsOptions,
} from "./src/app/library.ts";
export type { EnrichSummary } from "./src/enrich/enrich.ts";
export type { AuditSummary } from "./src/index/audit/findings.ts";
export type { BenchSummary } from "./src/index/build/bench.ts";
export { type AddressDelta, blockDeltas } from "./src/index/sums/block_deltas.ts";
export type { IndexSummary } from "./src/index/runs.ts";
export type { IndexStatus } from "./src/index/status.ts";
export type { RichSummary } from "./src/rich/rich_list.ts";
export type { AddressHistory } from "./src/queries/addresses/history.ts";
export type { AddressTotals } from "./src/queries/addresses/schemas.ts";
export type { AddressCoins, WalletCoins } from "./src/queries/wallets/coins.ts";
export type { AddressTransactions, WalletTransactions } from "./src/queries/wallets/transactions.ts";
export type { Wallet } from "./src/queries/wallets/balance.ts";
export type { NodeHistory } from "./src/queries/nodes/node.ts";
export type { Roster } from "./src/queries/nodes/roster.ts";
export type { Ranks } from "./src/queries/coins/ranks.ts";
export type { RichListSnapshot } from "./src/queries/coins/snapshot.ts";
export type { StatsSummary } from "./src/queries/stats.ts";
export type { Series } from "./src/queries/series/series.ts";
export { SERIES_NAMES } from "./src/queries/series/list.ts";

if (import.meta.main && !IN_WORKER) Deno.exit(await main(Deno.args));
