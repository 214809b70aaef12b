import type { Clock } from "../base/clock.ts";
import type { Reporter } from "../base/reporter.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { SourceName } from "../node/block_source.ts";
import type { ChainNode } from "../node/chain_node.ts";
import type { BlockFiles } from "../node/files/masked_file.ts";
import type { WorkSettings } from "../tally/scratch_tally.ts";
import type { IndexState } from "./index_state.ts";
import type { IndexStore } from "./index_store.ts";

/** What reading blocks takes. */
export interface ChainAccess {
  readonly network: Network;
  readonly node: ChainNode;
  readonly source: SourceName;
  /** Set if a scan is to read them. */
  readonly files?: BlockFiles;
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly signal: AbortSignal;
}

export interface IndexJob extends ChainAccess {
  readonly state: IndexState;
  readonly store: IndexStore;
  /** What the follower may use for one run of blocks. */
  readonly memoryBytes: number;
  /** For the follower. Undefined if the node's block files cannot be read. */
  openFiles?(): BlockFiles | undefined;
}

export interface BuildSettings extends WorkSettings {
  readonly workers: number;
  readonly foldThreads: number;
  /** Whether to keep history, even if the index has none yet. */
  readonly history?: boolean;
  readonly tipMargin: number;
  readonly checkpointBlocks: number;
  /** How long to wait for a store that has become unavailable. */
  readonly storeWaitMs: number;
}

export function nowText({ clock }: ChainAccess): string {
  return new Date(clock.wallMs()).toISOString();
}

export function sourceOf({ files, source }: ChainAccess): string {
  return files === undefined ? source : "files";
}
