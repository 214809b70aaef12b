/** Limits how much one question may ask. A server is shared, so it allows less than a command or the library does. */
import { UsageError } from "../base/errors.ts";
import { grouped } from "../base/text.ts";

export interface Limits {
  readonly addresses: number;
  /** Each used address is an item of the answer. */
  readonly "used addresses": number;
  /** An address counts once for each of its keys. */
  readonly derivations: number;
  /** Limits the blocks that are read from the node. */
  readonly blocks: number;
  /** Limits the time that reading those blocks takes. */
  readonly seconds: number;
  /** Limits the transactions that are read for a list. One that touches several of the addresses counts for each. */
  readonly transactions: number;
  /** Limits the unspent coins that a wallet holds at once, while its blocks are read. */
  readonly coins: number;
  /** Limits the runs from which a node's timeline is made. */
  readonly runs: number;
  /** Limits that timeline's spans and, separately, the stretches in which the node was not tested. */
  readonly stretches: number;
  /** A page of a series ends after the step that brings it to about this many items. */
  readonly seriesItems: number;
  /** A page of a wallet's history has this many blocks, if no limit is given. */
  readonly walletHistoryPage: number;
}

export const SERVER_LIMITS: Limits = {
  "addresses": 1000,
  "used addresses": 10_000,
  "derivations": 50_000,
  "blocks": 2000,
  "seconds": 100,
  "transactions": 100_000,
  "coins": 100_000,
  // These allow a year of runs, five minutes apart, for a node that comes and goes every hour.
  "runs": 120_000,
  "stretches": 10_000,
  "seriesItems": 20_000,
  "walletHistoryPage": 1000,
};
export const LOCAL_LIMITS: Limits = {
  "addresses": 100_000,
  "used addresses": 1_000_000,
  "derivations": 1_000_000,
  "blocks": 100_000,
  "seconds": Infinity,
  "transactions": 2_000_000,
  "coins": 1_000_000,
  "runs": Infinity,
  "stretches": Infinity,
  "seriesItems": Infinity,
  "walletHistoryPage": Infinity,
};
/** The default is the size of Bitcoin Core's keypool. */
export const GAP_LIMIT = { default: 1000, max: 100_000 };

export class LimitError extends UsageError {}

export function checkLimit(limits: Limits, what: keyof Limits, count: number, remedy: string): void {
  if (count <= limits[what]) return;
  throw new LimitError(`That takes ${grouped(count)} ${what}, and the limit is ${grouped(limits[what])}. ${remedy}`);
}
