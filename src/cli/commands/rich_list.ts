import { type RichResult, runRichListJob } from "../../app/jobs/rich_list.ts";
import { RICH_OPTIONS } from "../../app/options/rich_options.ts";
import { duration, grouped } from "../../base/text.ts";
import { bitcoins } from "../../bitcoin/amounts.ts";
import { type Command, OPENBITCOIN_ENV_FILES } from "../command.ts";
import { lines, publishedLine } from "../words.ts";

function describe(summary: RichResult): string {
  const { snapshot_height, snapshot_hash, supply_sat, coins, funded_addresses, ranked, duration_s } = summary;
  const block = snapshot_height === null ? snapshot_hash : grouped(snapshot_height);
  return lines(
    `At block ${block} there are ${bitcoins(supply_sat)} BTC in ${grouped(coins)} coins`,
    `Ranked ${grouped(ranked)} of ${grouped(funded_addresses)} funded addresses in ${duration(duration_s)}`,
    `Checks passed: ${summary.gates.join(", ")}`,
    publishedLine(summary),
    summary.audit && `The index ${summary.audit.passed ? "passed" : "FAILED"} its audit against this snapshot`,
  );
}

export const richListCommand: Command<typeof RICH_OPTIONS, RichResult> = {
  usage: "rich-list",
  help: "rank balances from a UTXO snapshot, checked against the node, and publish them",
  examples: ["", "--snapshot utxo.dat --dry-run"],
  options: RICH_OPTIONS,
  commonOptions: ["top", "audit", "dryRun", "snapshot", "snapshotDir", "bitcoinDir", "db"],
  inheritedEnvFiles: OPENBITCOIN_ENV_FILES,
  run: runRichListJob,
  describe,
  nextSteps: ({ published_to }) => published_to === null ? [] : [["snapshot", "see the list"]],
};
