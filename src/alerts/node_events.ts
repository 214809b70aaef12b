import { grouped } from "../base/text.ts";
import type { NodeVerdict } from "../census/watched_nodes.ts";
import type { Conditions } from "./conditions.ts";
import type { Watch } from "./watch_file.ts";

export function observeNode(conditions: Conditions, { text: address, label }: Watch, verdict: NodeVerdict): void {
  const name = label === address ? `The node ${address}` : `${label} (${address})`;
  const about = { label, address };
  const answering = `answers ${address}`;
  if (verdict.status === "up") conditions.well(answering, { type: "node_up", ...about, text: `${name} answers again` });
  else if (verdict.status === "unknown") conditions.unknown(answering);
  else {
    conditions.fault(answering, { type: "node_down", ...about, text: `${name} stopped answering: ${verdict.reason}` });
  }
  const following = `follows ${address}`;
  if (verdict.chain === "same") {
    conditions.well(following, { type: "node_rejoined", ...about, text: `${name} is on your node's chain again` });
  } else if (verdict.chain === "other") {
    const text = `${name} is on another chain than your node, after block ${grouped(verdict.forkHeight!)}`;
    conditions.fault(following, { type: "node_forked", ...about, height: verdict.forkHeight, text });
  } else conditions.unknown(following);
}
