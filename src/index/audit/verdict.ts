/**
 * Decides the index's verdict after an audit. A failure stands until the rows that failed have passed, or until a
 * rebuild.
 */
import type { Audit, UnresolvedAuditFailures } from "../../store/block_engine.ts";
import type { Findings } from "./findings.ts";

/** A failed verdict with no `unresolved` does not say which rows failed, so every balance is in doubt. */
const UNKNOWN_ROWS: UnresolvedAuditFailures = { every_balance: true, balances: [], totals: [] };
const NONE_UNRESOLVED: UnresolvedAuditFailures = { every_balance: false, balances: [], totals: [] };

function stillUnresolved(
  { every_balance, balances, totals }: UnresolvedAuditFailures,
  { against }: Audit,
  findings: Findings,
): UnresolvedAuditFailures {
  if (against === "snapshot") return { ...NONE_UNRESOLVED, totals };
  const unchecked = (address: string): boolean => !findings.compared.has(address);
  return {
    every_balance,
    balances: balances.filter(unchecked),
    totals: against === "site" ? totals.filter(unchecked) : totals,
  };
}

export function verdictAfter(before: Audit | null, audit: Audit, findings: Findings): Audit {
  const earlierFailures = before?.passed === false ? before.unresolved ?? UNKNOWN_ROWS : NONE_UNRESOLVED;
  const old = stillUnresolved(earlierFailures, audit, findings);
  // Wrong balances make wrong ranks too, and an audit can clear those. Figures that are wrong alone need a rebuild.
  const onlyFiguresFailed = findings.figures.mismatch_count > 0 && findings.count === 0;
  const unresolved = {
    every_balance: old.every_balance || (audit.against === "snapshot" && !audit.passed),
    balances: [...new Set([...old.balances, ...findings.wrongBalances])],
    totals: [...new Set([...old.totals, ...findings.wrongTotals])],
    ...(before?.unresolved?.figures || onlyFiguresFailed) &&
      { figures: true as const },
  };
  if (!audit.passed) return { ...audit, unresolved };
  if (unresolved.figures || unresolved.every_balance || unresolved.balances.length + unresolved.totals.length > 0) {
    return { ...before!, unresolved };
  }
  // A sample adds nothing to a whole audit that passed.
  return before?.passed && before.against === "snapshot" && audit.against !== "snapshot" ? before : audit;
}

export function howToClear({ every_balance, balances, totals, figures }: UnresolvedAuditFailures): string {
  if (figures) return "Only a rebuild clears it";
  const named = "with --address for each that index --status lists";
  return "A rebuild clears it, or " + [
    every_balance ? "an audit with --snapshot" : balances.length > 0 && totals.length === 0 && `an audit ${named}`,
    totals.length > 0 && `an audit --against a site, ${named}`,
  ].filter(Boolean).join(" and ");
}
