/**
 * The largest balances, with some to spare beyond those that are shown. So when the richest addresses empty, the next ones
 * are already known, and `address_stats` has to be read through only when the spare ones have run out.
 */
import { RANKS_SHOWN } from "../../tables/chain_figures.ts";
import { type Balance, byRank } from "../../tally/balances.ts";

export const LEADERS_KEPT = 15_000;

export interface Leaders {
  /** In rank order: every funded address that does not rank after `last`. */
  readonly holders: readonly Balance[];
  /** Null if they are all the funded addresses. */
  readonly last: Balance | null;
}

/** `holders` are the first `size` ranks, or all if there are fewer. */
export function leadersOf(holders: readonly Balance[], size = LEADERS_KEPT): Leaders {
  return { holders, last: holders[size - 1] ?? null };
}

/** Undefined if too few are left. */
export function leadersAfter({ holders, last }: Leaders, changed: readonly Balance[]): Leaders | undefined {
  const addresses = new Set(changed.map(({ address }) => address));
  const next = [
    ...holders.filter(({ address }) => !addresses.has(address)),
    ...changed.filter((holder) => holder.balance > 0 && (last === null || byRank(holder, last) <= 0)),
  ].sort(byRank);
  if (next.length >= LEADERS_KEPT) return leadersOf(next.slice(0, LEADERS_KEPT));
  return next.length < RANKS_SHOWN && last !== null ? undefined : { holders: next, last };
}
