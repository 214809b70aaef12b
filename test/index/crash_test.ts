import assert from "node:assert/strict";
import { SeededRandom } from "../../src/sim/random.ts";
import { statsAt } from "../soak/oracle.ts";
import { assertIndexAt, jobFlags, recordedNode, runIndex, statsOf, TIPS } from "../support/chain.ts";
import { cli, start } from "../support/cli.ts";
import { assertFigures, recordedBlocks, TIP_TABLES } from "../support/replay.ts";
import { fullTestEachStore } from "../support/stores.ts";

const KILL_AT_COMMIT = new URL("../support/kill_at_commit.ts", import.meta.url).pathname;

/** Runs a command that SIGKILLs itself at a seeded commit, again and again until it gets to its end. */
async function surviving(args: string[], { seed, within, afterKill = () => {} }) {
  const random = new SeededRandom(seed);
  for (let kills = 0; kills < 200; kills++) {
    const { code, stderr } = await cli(args, {
      preload: KILL_AT_COMMIT,
      env: { KILL_AT: `${1 + random.below(within)}` },
    });
    if (code === 0) return kills;
    assert.equal(code, 137, stderr);
    await afterKill();
  }
  assert.fail("It makes no progress");
}

fullTestEachStore("SIGKILL at seeded points in scan, fold, publish, apply and undo changes no row", async (store) => {
  await using node = recordedNode(TIPS[0]);
  await runIndex(store, node, { full: true });
  node.chain = TIPS[2].chain;
  const phases = new Set();
  const afterKill = async () => {
    const status = await runIndex(store, node, { status: true });
    phases.add(status.indexed_height > 200 ? "published" : status.unfinished_build?.phase);
    if (status.indexed_height === 200) await assertIndexAt(store, TIPS[0]);
  };
  // In ClickHouse the daily tables would add a minute of kills, and are written as the others are.
  const history = store.engine !== "clickhouse";
  const tables = [...TIP_TABLES, ...history ? ["chain_days", "chain_day_bands", "chain_day_scripts"] : []];
  const full = [
    "index",
    "--full",
    ...history ? ["--history"] : [],
    "--tip-margin",
    "32",
    "--checkpoint-blocks",
    "15",
    ...jobFlags(store, node),
  ];
  await surviving(full, { seed: 1, within: 40, afterKill });
  assert.ok(["scan", "fold"].every((phase) => phases.has(phase)), [...phases].join());
  await assertIndexAt(store, TIPS[2]);
  await assertFigures(store, recordedBlocks(TIPS[2]), tables);

  // This undoes one run and applies another. It is killed a little later each time.
  node.chain = TIPS[3].chain;
  const reached = new Set();
  for (let step = 1;; step += store.engine === "clickhouse" ? 7 : 1) {
    const env = { KILL_AT: `${step}`, KILL_ON: store.engine };
    const { code, stderr } = await cli(["index", "--incremental", ...jobFlags(store, node)], {
      preload: KILL_AT_COMMIT,
      env,
    });
    if (code === 0) break;
    assert.equal(code, 137, stderr);
    const { indexed_hash, indexed_height } = await runIndex(store, node, { status: true });
    reached.add(indexed_height);
    assert.deepEqual(await statsOf(store), statsAt(indexed_hash));
  }
  assert.ok(reached.has(TIPS[2].height) && reached.has(TIPS[2].height - 32), [...reached].join());
  await assertIndexAt(store, TIPS[3]);
  await assertFigures(store, recordedBlocks(TIPS[3]), tables);
});

fullTestEachStore("a build that is killed in its catch-up goes on from there", async (store) => {
  await using node = recordedNode(TIPS[1]);
  const args = ["index", "--full", "--tip-margin", "32", ...jobFlags(store, node)];
  await using first = start(args);
  node.intercept = async (what) => void (what.includes(`block/${node.chain.at(-3)}`) && await first.kill("SIGKILL"));
  assert.equal((await first.done).code, 137);
  node.intercept = undefined;
  const { build, blocks_applied } = (await cli(args)).json;
  assert.deepEqual([build.blocks_scanned, blocks_applied], [0, 32]);
  await assertIndexAt(store, TIPS[1]);
});

fullTestEachStore("a fold that was killed resumes after the tip has been reorganised", async (store) => {
  await using node = recordedNode(TIPS[2]);
  const flags = ["--tip-margin", "32", ...jobFlags(store, node)];
  await cli(["index", "--scan-only", ...flags]);
  await cli(["index", "--fold-only", ...flags], { preload: KILL_AT_COMMIT, env: { KILL_AT: "3", KILL_ON: "remove" } });
  node.chain = TIPS[4].chain;
  assert.equal((await cli(["index", "--full", ...flags])).json.build.blocks_scanned, 0);
  await assertIndexAt(store, TIPS[4]);
});

fullTestEachStore("SIGTERM checkpoints a scan and exits 143", async (store) => {
  await using node = recordedNode(TIPS[1]);
  const args = ["index", "--full", ...jobFlags(store, node)];
  await using first = start(args);
  node.intercept = async (what) => {
    if (!what.includes(`block/${node.chain[40]}`)) return;
    first.kill("SIGTERM");
    await new Promise((resolve) => setTimeout(resolve, 500));
  };
  assert.equal((await first.done).code, 143);
  node.intercept = undefined;
  assert.ok((await cli(args)).json.build.blocks_scanned < 195);
  await assertIndexAt(store, TIPS[1]);
});
