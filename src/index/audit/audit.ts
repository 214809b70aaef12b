import { FailedRunError, messageOf } from "../../base/errors.ts";
import { grouped, seconds } from "../../base/text.ts";
import type { AuditKind } from "../../store/index_store.ts";
import type { AuditSummary } from "./findings.ts";
import type { AuditJob, AuditResult } from "./job.ts";

/** Runs one kind of audit, records its verdict with the index, and throws unless it passed. */
export async function runAudit(
  job: AuditJob,
  against: AuditKind,
  check: () => Promise<AuditResult>,
): Promise<AuditSummary> {
  const { store, clock, network, reporter } = job;
  const startedMs = clock.monotonicMs();
  const { tip, findings, reference, blocksReconciled = 0 } = await check();
  const summary: AuditSummary = {
    mode: "verify",
    network: network.id,
    store: store.description,
    against,
    passed: findings.count === 0 && findings.checked > 0,
    indexed_height: tip.height,
    indexed_hash: tip.hash,
    reference_height: reference?.height ?? null,
    blocks_reconciled: blocksReconciled,
    checked: findings.checked,
    skipped: findings.skipped,
    mismatch_count: findings.count,
    mismatches: findings.listed,
    duration_s: seconds(clock.monotonicMs() - startedMs),
  };
  if (findings.checked === 0) {
    throw new FailedRunError("The audit proved nothing: no address could be checked", summary);
  }
  // A sample can miss what a whole audit found, and adds nothing to one that passed.
  if (against === "snapshot" || !summary.passed || tip.audit?.against !== "snapshot") {
    const audit = { against, passed: summary.passed, height: tip.height, at: new Date(clock.wallMs()).toISOString() };
    await store.recordAudit(tip.buildId, audit).catch((error) =>
      reporter.note(`The verdict was not recorded. ${messageOf(error)}`)
    );
  }
  if (summary.passed) return summary;
  throw new FailedRunError(`The audit found ${grouped(findings.count)} mismatches. Rebuild with index --full`, summary);
}
