import { BitcensusError } from "../base/errors.ts";
import type { Heartbeat } from "./common_tables.ts";

/** A row of `rich_list`, less its snapshot's height and time. */
export interface RichRow {
  readonly rank: number;
  readonly address: string;
  readonly balance_sat: number;
  readonly utxo_count: number;
  readonly first_seen: string | null;
}

export interface PublishedList {
  readonly height: number;
  /** Undefined if another program published it. */
  readonly hash: string | undefined;
}

export interface RichResult {
  /** What was published when the run began. */
  readonly replacing: PublishedList | undefined;
  readonly block: { readonly height: number; readonly hash: string };
  readonly blockTime: string;
  readonly rows: readonly RichRow[];
  readonly distribution: readonly object[];
  readonly stats: object;
  readonly time: string;
}

export interface RichStore {
  readonly description: string;
  published(): Promise<PublishedList | undefined>;
  /** Replaces all three tables, or none. */
  publish(result: RichResult): Promise<void>;
}

/** The rows of each table. */
export function richTables({ block, blockTime, rows, distribution, stats }: RichResult): [string, object[]][] {
  const dated = (row: object): object => ({ ...row, snapshot_height: block.height, snapshot_time: blockTime });
  return [
    ["rich_list", rows.map(dated)],
    ["rich_distribution", distribution.map(dated)],
    ["chain_stats", [dated({ id: 1, ...stats })]],
  ];
}

export function richHeartbeat(
  { rows, block, time }: RichResult,
): Heartbeat {
  return { job: "rich-list", last_success: time, detail: `${rows.length} addresses at height ${block.height}` };
}

export function refuseOvertaken({ replacing, block }: RichResult, current: PublishedList | undefined): void {
  if (current === undefined || current.height <= block.height || current.height === replacing?.height) return;
  throw new BitcensusError(`Another run has meanwhile published a newer list, of block ${current.height}`);
}
