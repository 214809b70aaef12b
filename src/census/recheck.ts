import type { RunRecord } from "./crawl_state.ts";
import { BOOTSTRAP_SOURCES } from "./dial_queue.ts";
import type { CrawlMemory } from "./memory.ts";
import type { SittingScope } from "./sitting.ts";

/** Core gives every caller the same sample for a day, so asking all nodes again would bring little. */
const NODES_ASKED = 200;

/** A recheck tests the known nodes, asks a few for addresses, and dials those that are news. */
export function recheckScope({ dialledNetworks }: RunRecord, memory: CrawlMemory, knownNodes: number): SittingScope {
  return {
    harvests: ({ source }) => !BOOTSTRAP_SOURCES.has(source) || Math.random() * knownNodes < NODES_ASKED,
    isNews(entry) {
      if (!dialledNetworks.includes(entry.network)) return false;
      const known = memory.address(entry);
      return !known?.tested || 1000 * entry.time > known.run_ms;
    },
  };
}
