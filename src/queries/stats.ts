/** Reads each job's main figures, and compares them with the node. */
import * as z from "zod";
import { publicProblem } from "../base/errors.ts";
import type { BlockId } from "../node/chain_node.ts";
import type { IndexTip } from "../store/block_engine.ts";
import { type Heartbeat, JOB_HEARTBEATS } from "../tables/common.ts";
import { CHAIN_STATS } from "../tables/rich.ts";
import { checkedTip } from "./addresses/totals.ts";
import { CENSUS_TABLES, readLastRun } from "./census_tables.ts";
import { COIN_TABLES, readChainStats } from "./coins/tables.ts";
import type { NodeReport, QuestionContext } from "./context.ts";
import { type RecordedNodeStatus, TRUST_LEVELS, trustOf } from "./index/reader.ts";
import { RUN } from "./nodes/schemas.ts";
import { PartFailures } from "./parts.ts";
import { declareQuestion } from "./question.ts";
import { isFullCount } from "./record/day_runs.ts";
import { INTEGER, listOf, namedObject, shapeOf, TIME, UNREADABLE } from "./schemas.ts";

/** An idle follower records the node's height every minute, so an older record means that it has stopped. */
const NODE_STATUS_AGE_MS_MAX = 150_000;

const ON_NODE_CHAIN = z.boolean().nullable().describe("null if the node could not be asked");
export const INDEX_FIGURES = namedObject("IndexFigures", {
  indexed_height: INTEGER,
  indexed_hash: z.string(),
  updated_at: TIME,
  heights_exact: z.boolean(),
  trust: z.enum(TRUST_LEVELS),
  node_height: INTEGER.nullable().describe("null, as is the lag, if neither the node nor a running follower can say"),
  lag_blocks: INTEGER.nullable(),
  on_node_chain: ON_NODE_CHAIN,
});
/** A part is null until its job has published, or if it cannot be read. */
const PARTS = {
  census: RUN.nullable(),
  index: INDEX_FIGURES.nullable(),
  coins: namedObject("CoinFigures", { ...shapeOf(CHAIN_STATS), on_node_chain: ON_NODE_CHAIN }).nullable(),
  heartbeats: listOf(namedObject("Heartbeat", shapeOf(JOB_HEARTBEATS)) as z.ZodType<Heartbeat>),
};
const OUTPUT = namedObject("Stats", { network: z.string(), ...PARTS, unreadable: UNREADABLE });

export type IndexFigures = z.infer<typeof INDEX_FIGURES>;
export type Stats = z.infer<z.ZodObject<typeof PARTS>>;
/** The library always gives `unreadable`, though the API leaves it out when it is empty. */
export type StatsSummary = Required<z.infer<typeof OUTPUT>>;

export interface StatsReading {
  readonly stats: Stats;
  readonly failures: PartFailures;
  readonly node: NodeReport;
}

/** Reports the node's state as the follower last recorded it, for a process that has no credentials for the node. */
function reportOfFollower(
  nodeStatus: RecordedNodeStatus | undefined,
  tip: IndexTip,
  nowMs: number,
): NodeReport | undefined {
  if (!nodeStatus?.following || Math.abs(nowMs - Date.parse(nodeStatus.at)) > NODE_STATUS_AGE_MS_MAX) return undefined;
  return nodeStatus.height === null
    ? { problem: publicProblem("the follower cannot reach the node") }
    : { height: Math.max(nodeStatus.height, tip.height) };
}

/** The node is asked only if there is a block to compare with it, unless `alwaysAsksNode` is set. */
export async function readStats(
  { published, askNode }: Pick<QuestionContext, "published" | "askNode">,
  { alwaysAsksNode = false } = {},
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
  let node = blocks.length === 0 && !alwaysAsksNode ? {} : await askNode(blocks);
  if (node.noLogin && tip !== undefined) {
    node = reportOfFollower(await failures.read("index", () => reader.recordedNodeStatus()), tip, Date.now()) ?? node;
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
    node,
  };
}

export const STATS = declareQuestion({
  summary: "each job's main figures",
  command: { usage: "stats", examples: ["", "--json"] },
  route: { id: "getStats", path: "/v1/stats", group: "Monitoring", keys: "snake_case", cost: "lookup" },
  input: {},
  output: OUTPUT,
  display: {
    figures: ({ network, census, index, coins }) => ({
      network,
      reachable_nodes: census?.reachable ?? null,
      census_complete: census && isFullCount(census),
      census_finished_at: census?.finished_at ?? null,
      indexed_height: index?.indexed_height ?? null,
      index_lag_blocks: index?.lag_blocks ?? null,
      index_trust: index?.trust ?? null,
      snapshot_height: coins?.snapshot_height ?? null,
      supply_sat: coins?.supply_sat ?? null,
      funded_addresses: coins?.funded_addresses ?? null,
    }),
    notes: ({ index, coins, unreadable = {} }) => [
      index?.on_node_chain === false ? "The indexed block is not on the node's chain" : undefined,
      coins?.on_node_chain === false ? "The snapshot's block is not on the node's chain" : undefined,
      ...Object.entries(unreadable).map(([part, reason]) => `Cannot read the ${part}: ${reason}`),
    ],
  },
  async answer(context) {
    const { stats, failures } = await readStats(context);
    return { network: context.network.id, ...stats, ...failures.unreadable() };
  },
});
