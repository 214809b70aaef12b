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
export { type AddrMessage, decodeAddr, type Gossip } from "./src/bitcoin/p2p_addr.ts";
export { decodeVersion, type Version } from "./src/bitcoin/p2p_version.ts";
export { classifyClient, type Client } from "./src/bitcoin/user_agent.ts";
export type { ProbeSummary } from "./src/census/probe.ts";
export type { CrawlSummary } from "./src/census/summary.ts";
export {
  type AddressOptions,
  addressTotals,
  crawl,
  type CrawlOptions,
  enrich,
  type EnrichOptions,
  index,
  type IndexOptions,
  probe,
  type ProbeOptions,
  richList,
  type RichListOptions,
} from "./src/cli/library.ts";
export type { EnrichSummary } from "./src/enrich/enrich.ts";
export type { AuditSummary } from "./src/index/audit/findings.ts";
export type { BenchSummary } from "./src/index/bench.ts";
export { type AddressDelta, blockDeltas } from "./src/index/deltas.ts";
export type { IndexSummary } from "./src/index/runs.ts";
export type { IndexStatus } from "./src/index/status.ts";
export type { RichSummary } from "./src/rich/rich_list.ts";
export type { AddressTotals } from "./src/store/address_totals.ts";

if (import.meta.main && !IN_WORKER) Deno.exit(await main(Deno.args));
