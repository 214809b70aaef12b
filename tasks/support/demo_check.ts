import type { DemoSummary } from "../../src/app/jobs/demo.ts";

/** Throws unless the demo found all that was simulated, and its index passed the audit. */
export function checkDemo(output: string): DemoSummary {
  const summary: DemoSummary = JSON.parse(output);
  const { crawl, index, audit } = summary;
  if (crawl.reachable === 200 && crawl.complete && index.indexed_height === 300 && audit.passed) return summary;
  throw new Error(`The demo did not find 200 nodes and 300 audited blocks:\n${output}`);
}
