/** Which verdict stands after an audit. A failure stands until the rows that failed have passed, or a rebuild. */
import type { Audit, Unresolved } from "../../store/block_engine.ts";
import type { Findings } from "./findings.ts";

/** A verdict from before `unresolved` was recorded does not say which rows failed. */
const UNKNOWN_ROWS: Unresolved = { every_balance: true, balances: [], totals: [] };
const NOTHING: Unresolved = { every_balance: false, balances: [], totals: [] };

function stillUnresolved(
  { every_balance, balances, totals }: Unresolved,
  { against }: Audit,
  findings: Findings,
): Unresolved {
  if (against === "snapshot") return { ...NOTHING, totals };
  const unchecked = (address: string): boolean => !findings.compared.has(address);
  return {
    every_balance,
    balances: balances.filter(unchecked),
    totals: against === "site" ? totals.filter(unchecked) : totals,
  };
}

export function verdictAfter(before: Audit | null, audit: Audit, findings: Findings): Audit {
  const old = stillUnresolved(before?.passed === false ? before.unresolved ?? UNKNOWN_ROWS : NOTHING, audit, findings);
  const unresolved = {
    every_balance: old.every_balance || (audit.against === "snapshot" && !audit.passed),
    balances: [...new Set([...old.balances, ...findings.wrongBalances])],
    totals: [...new Set([...old.totals, ...findings.wrongTotals])],
    // Wrong balances make wrong ranks too. It is those that an audit can clear.
    ...(before?.unresolved?.figures || findings.figures.mismatch_count > 0 && findings.count === 0) &&
      { figures: true as const },
  };
  if (!audit.passed) return { ...audit, unresolved };
  if (unresolved.figures || unresolved.every_balance || unresolved.balances.length + unresolved.totals.length > 0) {
    return { ...before!, unresolved };
  }
  // A sample adds nothing to a whole audit that passed.
  return before?.passed && before.against === "snapshot" && audit.against !== "snapshot" ? before : audit;
}

export function howToClear({ every_balance, balances, totals, figures }: Unresolved): string {
  if (figures) return "Only a rebuild clears it";
  const named = "with --address for each that index --status lists";
  return "A rebuild clears it, or " + [
    every_balance ? "an audit with --snapshot" : balances.length > 0 && totals.length === 0 && `an audit ${named}`,
    totals.length > 0 && `an audit --against a site, ${named}`,
  ].filter(Boolean).join(" and ");
}
