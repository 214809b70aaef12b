import { FailedRunError, messageOf } from "../../base/errors.ts";
import { grouped, seconds } from "../../base/text.ts";
import type { AuditKind } from "../../store/block_engine.ts";
import { nowIso } from "../job.ts";
import { auditChanges } from "./by_changes.ts";
import type { AuditSummary } from "./findings.ts";
import type { AuditJob, AuditResult } from "./job.ts";
import { howToClear, verdictAfter } from "./verdict.ts";

/** Runs one kind of audit, records its verdict with the index, and throws unless it passed. */
export async function runAudit(
  job: AuditJob,
  against: AuditKind,
  check: () => Promise<AuditResult>,
): Promise<AuditSummary> {
  const { store, clock, network, reporter } = job;
  const startedMs = clock.monotonicMs();
  const { tip, findings, reference, blocksReconciled = 0 } = await check();
  await auditChanges(job, findings);
  const mismatchCount = findings.count + findings.figures.mismatch_count;
  const summary: AuditSummary = {
    mode: "verify",
    network: network.id,
    store: store.description,
    against,
    passed: mismatchCount === 0 && findings.checked > 0,
    indexed_height: tip.height,
    indexed_hash: tip.hash,
    reference_height: reference?.height ?? null,
    blocks_reconciled: blocksReconciled,
    checked: findings.checked,
    skipped: findings.skipped,
    mismatch_count: findings.count,
    mismatches: findings.listed,
    figures: findings.figures,
    duration_s: seconds(clock.monotonicMs() - startedMs),
  };
  if (findings.checked === 0) {
    throw new FailedRunError("The audit proved nothing: no address could be checked", summary);
  }
  const audit = { against, passed: summary.passed, height: tip.height, at: nowIso(job) };
  await store.recordAudit(tip.buildId, (before) => {
    const verdict = verdictAfter(before, audit, findings);
    if (audit.passed && !verdict.passed) {
      reporter.note(`The failed audit of ${verdict.at} still stands. ${howToClear(verdict.unresolved!)}`);
    }
    return verdict;
  }).catch((error) => reporter.note(`The verdict was not recorded. ${messageOf(error)}`));
  if (summary.passed) return summary;
  throw new FailedRunError(`The audit found ${grouped(mismatchCount)} mismatches. Rebuild with index --full`, summary);
}
