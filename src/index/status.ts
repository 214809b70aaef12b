import { checkedTip } from "../queries/addresses/totals.ts";
import { type IndexReader, type Trust, trustOf } from "../queries/index/reader.ts";
import type { Audit } from "../store/block_engine.ts";
import { peekBuild } from "./index_state.ts";

export interface IndexStatus {
  readonly mode: "status";
  readonly network: string;
  readonly store: string;
  /** This key and those down to `last_audit` are null until an index is published. */
  readonly indexed_height: number | null;
  readonly indexed_hash: string | null;
  readonly updated_at: string | null;
  readonly built_by: "bitcensus" | "another program" | null;
  readonly heights_exact: boolean | null;
  readonly trust: Trust | null;
  readonly last_audit: Audit | null;
  /** The node's height is null if the node could not be asked. */
  readonly node_height: number | null;
  readonly lag_blocks: number | null;
  readonly unfinished_build: {
    readonly phase: string;
    readonly scanned_height: number | null;
    readonly started_at: string;
  } | null;
}

export async function indexStatus(
  reader: IndexReader,
  { networkId, folder, nodeHeight }: { networkId: string; folder: string; nodeHeight: number | undefined },
): Promise<IndexStatus> {
  const tip = await checkedTip(reader) ?? null;
  const build = peekBuild(folder) ?? null;
  return {
    mode: "status",
    network: networkId,
    store: reader.description,
    indexed_height: tip && tip.height,
    indexed_hash: tip && tip.hash,
    updated_at: tip && tip.updatedAt,
    built_by: tip === null || tip.hidden ? null : tip.buildId === null ? "another program" : "bitcensus",
    heights_exact: tip && tip.heightsExact,
    trust: tip && trustOf(tip),
    last_audit: tip && tip.audit,
    node_height: nodeHeight ?? null,
    lag_blocks: tip === null || nodeHeight === undefined ? null : nodeHeight - tip.height,
    unfinished_build: build && { phase: build.phase, scanned_height: build.scannedHeight, started_at: build.startedAt },
  };
}
