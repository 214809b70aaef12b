import type { RunRecord } from "../crawl_state.ts";
import { BOOTSTRAP_SOURCES } from "../schedule/dial_queue.ts";
import type { CrawlMemory } from "./memory.ts";
import type { CrawlScope } from "../run.ts";

/**
 * A recheck asks about this many known nodes for addresses. Core caches its reply for a day, so asking all gains
 * little.
 */
const NODES_ASKED = 200;

/** A recheck tests the known nodes, asks a few for addresses, and dials those that are untested or newly announced. */
export function recheckScope({ dialledNetworks }: RunRecord, memory: CrawlMemory, knownNodes: number): CrawlScope {
  return {
    asksForAddresses: ({ source }) => !BOOTSTRAP_SOURCES.has(source) || Math.random() * knownNodes < NODES_ASKED,
    isNew(entry) {
      if (!dialledNetworks.includes(entry.network)) return false;
      const known = memory.address(entry);
      return !known?.tested || 1000 * entry.time > known.run_ms;
    },
  };
}
