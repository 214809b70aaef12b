import type { BlockId } from "../node/chain_node.ts";
import type { Heartbeat } from "../tables/common.ts";
import type { IndexTip } from "../store/block_engine.ts";
import { checkedTip } from "./addresses/totals.ts";
import { CENSUS_TABLES, readLastRun, type Run } from "./census_tables.ts";
import { type ChainStats, COIN_TABLES, readChainStats } from "./coins/tables.ts";
import { type NodeSighting, type Trust, trustOf } from "./index/reader.ts";
import { PartFailures } from "./parts.ts";
import type { Published } from "./published.ts";

/** An idle follower records the node's height every minute, so an older record means that it has stopped. */
const SIGHTING_AGE_MS_MAX = 150_000;

/** What a reader could learn from the node. */
export interface NodeReport {
  /** Undefined if the node did not answer. */
  readonly height?: number;
  /** The hashes of those blocks, among the ones asked about, that are not on the node's chain. */
  readonly staleHashes?: readonly string[];
  /** Set if something is wrong with the node. */
  readonly problem?: string;
  /** This process has no credentials that the node accepts, so nothing is known about the node. */
  readonly noLogin?: boolean;
}

export type AskNode = (blocks: readonly BlockId[]) => Promise<NodeReport>;

export interface IndexFigures {
  readonly indexed_height: number;
  readonly indexed_hash: string;
  readonly updated_at: string;
  readonly heights_exact: boolean;
  readonly trust: Trust;
  /** Null, as is the lag, if neither the node nor a running follower can say. */
  readonly node_height: number | null;
  readonly lag_blocks: number | null;
  /** Whether the indexed block is on the node's chain. Null if the node could not be asked. */
  readonly on_node_chain: boolean | null;
}

/** Each job's main figures. A part is null until its job has published, or if it cannot be read. */
export interface Stats {
  readonly census: Run | null;
  readonly index: IndexFigures | null;
  readonly coins: (ChainStats & Pick<IndexFigures, "on_node_chain">) | null;
  readonly heartbeats: readonly Heartbeat[];
}

export interface StatsReading {
  readonly stats: Stats;
  readonly failures: PartFailures;
  /** What is wrong with the node, if anything is known to be. */
  readonly nodeProblem: string | undefined;
}

/** The node's state as the follower last recorded it, for a process that has no credentials for the node. */
function reportOfFollower(sighting: NodeSighting | undefined, tip: IndexTip, nowMs: number): NodeReport | undefined {
  if (!sighting?.following || Math.abs(nowMs - Date.parse(sighting.at)) > SIGHTING_AGE_MS_MAX) return undefined;
  return sighting.height === null
    ? { problem: "the follower cannot reach the node" }
    : { height: Math.max(sighting.height, tip.height) };
}

export async function readStats(
  published: Published,
  askNode: AskNode,
  nowMs: number = Date.now(),
): Promise<StatsReading> {
  const { reader } = published;
  const failures = new PartFailures();
  const heartbeats = await failures.read("heartbeats", () => published.heartbeats()) ?? [];
  const census = await failures.read("census", () => reader.tables.read(CENSUS_TABLES, readLastRun)) ?? null;
  const chainStats = await failures.read("coins", () => reader.tables.read(COIN_TABLES, readChainStats));
  const tip = await failures.read("index", () => checkedTip(reader.index));
  failures.throwIfAllFailed();

  const recorded = chainStats && await failures.read("coins", () => reader.richListBlock());
  // build-rich-list.py records no block, so after it has run our record is of an earlier list.
  const richBlock = recorded?.height === chainStats?.snapshot_height ? recorded : undefined;
  const blocks = [tip, richBlock].flatMap((block) => block ? [{ height: block.height, hash: block.hash }] : []);
  let node = blocks.length === 0 ? {} : await askNode(blocks);
  if (node.noLogin && tip !== undefined) {
    node = reportOfFollower(await failures.read("index", () => reader.nodeSighting()), tip, nowMs) ?? node;
  }
  const onChain = (block: BlockId | undefined): boolean | null =>
    block === undefined || node.staleHashes === undefined ? null : !node.staleHashes.includes(block.hash);
  const index = tip && {
    indexed_height: tip.height,
    indexed_hash: tip.hash,
    updated_at: tip.updatedAt,
    heights_exact: tip.heightsExact,
    trust: trustOf(tip),
    node_height: node.height ?? null,
    lag_blocks: node.height === undefined ? null : node.height - tip.height,
    on_node_chain: onChain(tip),
  };
  const coins = chainStats && { ...chainStats, on_node_chain: onChain(richBlock) };
  return {
    stats: { census, index: index ?? null, coins: coins ?? null, heartbeats },
    failures,
    nodeProblem: node.problem,
  };
}
