/** Tests a few nodes, and calls one down only if this box could reach others like it just afterwards. */
import { type Endpoint, formatEndpoint, isIp } from "../bitcoin/p2p/endpoint.ts";
import { addressOf } from "../bitcoin/p2p/ip_ranges.ts";
import type { ChainVerdict } from "./net/chain_check.ts";
import { dialOnce } from "./probe.ts";
import type { CrawlJob } from "./run.ts";
import { isLocal } from "./schedule/controls.ts";

const CONTROLS_PER_NODE = 4;

export interface NodeVerdict extends Partial<ChainVerdict> {
  readonly status: "up" | "down" | "unknown";
  readonly reason?: string;
  /** The node can never be tested with these options. */
  readonly isMisnamed?: true;
}

const isLoopback = (endpoint: Endpoint): boolean => isIp(endpoint) && addressOf(endpoint).range() === "loopback";

/** A control's answer shows that the way to the node is open only if it travels as far, on the same network. */
function canVouchFor(node: Endpoint, control: Endpoint): boolean {
  if (control.network !== node.network || formatEndpoint(control) === formatEndpoint(node)) return false;
  if (isLoopback(node) || isLoopback(control)) return isLoopback(node) && isLoopback(control);
  return isLocal(node) || !isLocal(control);
}

/** `roster` holds nodes that were up in the last census, from which the controls are drawn. */
export async function testNodes(
  job: CrawlJob,
  nodes: readonly Endpoint[],
  roster: readonly Endpoint[],
  signal: AbortSignal,
): Promise<NodeVerdict[]> {
  const first = await dialOnce(job, nodes, signal);
  const outcomeOf = (node: Endpoint) => first.get(formatEndpoint(node))?.outcome;
  const answering = nodes.filter((node) => outcomeOf(node)?.kind === "reachable");
  // The order is random, so that no stranger's node is dialled every minute.
  const shuffled = roster.map((node) => ({ node, order: Math.random() })).sort((a, b) => a.order - b.order);
  const others = [...answering, ...shuffled.map(({ node }) => node).filter((node) => !first.has(formatEndpoint(node)))];
  const controlsByNode = new Map(
    nodes.filter((node) => outcomeOf(node)?.kind === "failed").map((node) => [
      node,
      others.values().filter((control) => canVouchFor(node, control)).take(CONTROLS_PER_NODE).toArray(),
    ]),
  );
  const controls = await dialOnce({ ...job, ownChain: undefined }, [...controlsByNode.values()].flat(), signal);
  return nodes.map((node): NodeVerdict => {
    const outcome = outcomeOf(node);
    if (outcome === undefined) {
      return { status: "unknown", reason: "--only or --exclude rules it out", isMisnamed: true };
    }
    if (outcome.kind === "reachable") return { status: "up", chain: outcome.chain, forkHeight: outcome.forkHeight };
    const own = controlsByNode.get(node);
    const isWayOpen = own?.length === 0
      ? isLoopback(node)
      : own?.some((control) => controls.get(formatEndpoint(control))?.outcome?.kind === "reachable");
    return { status: isWayOpen ? "down" : "unknown", reason: outcome.reason };
  });
}
