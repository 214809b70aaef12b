/** Puts the summary of each mode of `index` in words. */
import type { IndexResult } from "../../app/jobs/index.ts";
import { duration, gigabytes, grouped } from "../../base/text.ts";
import type { AuditSummary } from "../../index/audit/findings.ts";
import type { BenchSummary } from "../../index/build/bench.ts";
import type { IndexSummary } from "../../index/runs.ts";
import type { IndexStatus } from "../../index/status.ts";
import type { NextStep } from "../command.ts";
import { lines, publishedLine } from "../words.ts";

const MISMATCHES_SHOWN = 5;

function positionLine({ indexed_height, node_height }: Pick<IndexStatus, "indexed_height" | "node_height">): string {
  if (indexed_height === null) return "No index has been published";
  const node = node_height === null ? "the node's height is not known" : `the node is at ${grouped(node_height)}`;
  return `The index is at block ${grouped(indexed_height)}, and ${node}`;
}

function runWords(summary: IndexSummary): string {
  const { build, blocks_applied, blocks_undone } = summary;
  const addresses = build?.addresses ?? null;
  const work = [
    build && `scanned ${grouped(build.blocks_scanned)} blocks`,
    addresses !== null && `loaded ${grouped(addresses)} addresses`,
    `applied ${grouped(blocks_applied)} new blocks`,
    blocks_undone > 0 && `undid ${grouped(blocks_undone)}`,
  ];
  return lines(
    positionLine(summary),
    `In ${duration(summary.duration_s)} it ${work.filter(Boolean).join(", ")}`,
    summary.standing === "held by an audit" && "An audit holds the index at this block",
    publishedLine(summary),
  );
}

function statusWords(status: IndexStatus): string {
  const { unfinished_build: build, trust, updated_at } = status;
  const scanned = build?.scanned_height ?? null;
  return lines(
    positionLine(status),
    trust !== null && `Trust: ${trust}. Last changed: ${updated_at}`,
    build && `A build from ${build.started_at} is unfinished, in its phase ${build.phase}`,
    scanned !== null && `That build has scanned to block ${grouped(scanned)}`,
    `Store: ${status.store}`,
  );
}

function auditWords(
  { passed, indexed_height, against, checked, skipped, mismatch_count, mismatches }: AuditSummary,
): string {
  return lines(
    `The index at block ${grouped(indexed_height)} ${passed ? "passed" : "FAILED"} its audit against the ${against}`,
    `Addresses checked: ${grouped(checked)}. Skipped: ${grouped(skipped)}. Mismatches: ${grouped(mismatch_count)}`,
    ...mismatches.slice(0, MISMATCHES_SHOWN).map(({ address, field, index, expected }) =>
      `${address} has ${field} ${index ?? "missing"}, and should have ${expected ?? "none"}`
    ),
    !passed && "Add --json for every finding",
  );
}

function benchWords({ blocks, duration_s, blocks_per_s, source, estimate }: BenchSummary): string {
  return lines(
    `Scanned ${grouped(blocks)} blocks from ${source} in ${duration(duration_s)}, at ${grouped(blocks_per_s)} a second`,
    ...Object.entries(estimate.stores).map(([engine, store]) =>
      `A full build in ${engine} would take about ${duration(store.build_s)} and ${gigabytes(store.disk_bytes)}, ` +
      `or with --history ${duration(store.build_s_with_history)} and ${gigabytes(store.disk_bytes_with_history)}`
    ),
    `Its work files would take ${gigabytes(estimate.work_disk_bytes)} more, ` +
      `or with --history ${gigabytes(estimate.work_disk_bytes_with_history)}`,
  );
}

export function describeIndex(result: IndexResult): string {
  if (result.mode === "status") return statusWords(result);
  if (result.mode === "verify") return auditWords(result);
  return result.mode === "bench" ? benchWords(result) : runWords(result);
}

export function stepsAfterIndex(result: IndexResult): NextStep[] {
  if (result.mode === "verify") return result.passed ? [] : [["index --full", "build it again"]];
  if (result.mode === "bench") return [["index --full --history", "build the index"]];
  const isUnfinished = result.mode === "status" ? result.unfinished_build !== null : result.published_to === null;
  if (isUnfinished || result.indexed_height === null) return [["index --full", "build the index, or finish that"]];
  if (result.mode !== "full") return [];
  return [["index --follow", "keep it at the tip"], ["ranks", "see the largest balances"]];
}
