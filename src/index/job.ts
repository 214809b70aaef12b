import type { Clock } from "../base/clock.ts";
import { isoTime } from "../base/days.ts";
import type { Reporter } from "../base/reporter.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { SourceName } from "../node/block_source.ts";
import type { ChainNode } from "../node/chain_node.ts";
import type { BlockFiles } from "../node/files/masked_file.ts";
import type { WorkSettings } from "../tally/scratch_tally.ts";
import type { IndexState } from "./index_state.ts";
import type { IndexStore } from "./index_store.ts";

/** Everything that is needed to read blocks from the node. */
export interface ChainAccess {
  readonly network: Network;
  readonly node: ChainNode;
  readonly source: SourceName;
  /** This is set if a scan is to read the node's block files directly. */
  readonly files?: BlockFiles;
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly signal: AbortSignal;
}

export interface IndexJob extends ChainAccess {
  readonly state: IndexState;
  readonly store: IndexStore;
  /** The follower may use this much memory for one run of blocks. */
  readonly memoryBytes: number;
  /** Opens the node's block files for the follower. Returns undefined if they cannot be read. */
  openFiles?(): BlockFiles | undefined;
}

export interface BuildSettings extends WorkSettings {
  readonly workers: number;
  readonly foldThreads: number;
  /** If this is true, the build keeps history even though the index has none yet. */
  readonly history?: boolean;
  readonly tipMargin: number;
  readonly checkpointBlocks: number;
  /** The build waits this long for a store that has become unavailable. */
  readonly storeWaitMs: number;
}

export function nowIso({ clock }: Pick<ChainAccess, "clock">): string {
  return isoTime(clock.wallMs());
}

export function blockSourceName({ files, source }: ChainAccess): string {
  return files === undefined ? source : "files";
}
