import type { Heartbeat } from "../store/common_tables.ts";
import { tipOf, type Trust, trustOf } from "../store/index_store.ts";
import { type ChainStats, type Published, readRuns, type Run } from "./published.ts";

/** An idle follower beats each minute. */
const FOLLOWER_SILENCE_MS_MAX = 150_000;

export interface IndexFigures {
  readonly indexed_height: number;
  readonly indexed_hash: string;
  readonly updated_at: string;
  readonly heights_exact: boolean;
  readonly trust: Trust;
  /** Null, as is the lag, if neither the node nor a running follower can say. */
  readonly node_height: number | null;
  readonly lag_blocks: number | null;
}

/** Each job's headline. A part is null until its job has published. */
export interface Stats {
  readonly census: Run | null;
  readonly index: IndexFigures | null;
  readonly coins: ChainStats | null;
  readonly heartbeats: readonly Heartbeat[];
}

/** For a process that is kept away from the node's credentials. */
function heightSeenByFollower(heartbeats: readonly Heartbeat[], nowMs: number): number | undefined {
  const beat = heartbeats.find(({ job }) => job === "address-index");
  const height = /^height \d+ of (\d+)$/.exec(beat?.detail ?? "")?.[1];
  const fresh = height !== undefined && nowMs - Date.parse(beat!.last_success) < FOLLOWER_SILENCE_MS_MAX;
  return fresh ? Number(height) : undefined;
}

export async function readStats(
  published: Published,
  askNodeHeight: () => Promise<number | undefined>,
  nowMs: number = Date.now(),
): Promise<Stats> {
  const { tables, index } = published.reader;
  const heartbeats = await published.heartbeats();
  const [census = null] = await tables.read(["nodes_census"], (view) => readRuns(view, { last: true, limit: 1 }));
  const [coins = null] = await tables.read(["chain_stats"], (view) => view.rows<ChainStats>("chain_stats"));
  const tip = await tipOf(index);
  if (tip === undefined) return { census, index: null, coins, heartbeats };
  const seen = heightSeenByFollower(heartbeats, nowMs);
  const node_height = await askNodeHeight() ?? (seen === undefined ? null : Math.max(seen, tip.height));
  const figures = {
    indexed_height: tip.height,
    indexed_hash: tip.hash,
    updated_at: tip.updatedAt,
    heights_exact: tip.heightsExact,
    trust: trustOf(tip),
    node_height,
    lag_blocks: node_height === null ? null : node_height - tip.height,
  };
  return { census, index: figures, coins, heartbeats };
}
