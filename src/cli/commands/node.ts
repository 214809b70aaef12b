import { JSON_OPTION } from "../../app/options/common_options.ts";
import { NODE_HISTORY_OPTIONS } from "../../app/options/output_options.ts";
import { nodeWith } from "../../app/questions/figures.ts";
import { aligned, duration } from "../../base/text.ts";
import type { NodeHistory } from "../../queries/nodes/node.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";
import { rowsText } from "../table_output.ts";

const OPTIONS = { json: JSON_OPTION, ...NODE_HISTORY_OPTIONS };

function textOf(
  { address, status, as_of, failure, first_seen, last_seen, node, uptime, timeline }: NodeHistory,
): string {
  const shares = Object.entries(uptime).map(([name, { share, tested_s }]) => [
    `uptime, ${name}`,
    share === null ? "not tested" : `${(100 * share).toFixed(2)}% of ${duration(tested_s)} tested`,
  ]);
  const facts = aligned([
    [address, `${status} in the run of ${as_of}${failure === null ? "" : `; its last test failed with ${failure}`}`],
    ["agent", node.user_agent],
    ["chain", node.chain ?? "-"],
    ["first and last seen", `${first_seen}, ${last_seen}`],
    ...shares,
  ]);
  return `${facts}\n\n${rowsText(timeline, "table")}`;
}

export const nodeCommand: Command<typeof OPTIONS> = {
  usage: "node <host[:port]>",
  help: "show when the crawls found one node up, and its uptime. It dials nothing",
  options: OPTIONS,
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  async run(options, context, address) {
    const history = await nodeWith(options, context, address);
    return options.json || !Deno.stdout.isTerminal() ? history : void context.printLine(textOf(history));
  },
};
