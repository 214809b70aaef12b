import assert from "node:assert/strict";
import { CRAWL_STATE, CrawlState } from "../../src/census/crawl_state.ts";
import { lockHolder } from "../../src/state/job_state.ts";
import { run } from "../../tasks/support/process.ts";
import { jobFlags, recordedNode, runIndex, TIPS } from "../support/chain.ts";
import { cli, start } from "../support/cli.ts";
import { coinNode, runRich } from "../support/coins.ts";
import { scratch, until } from "../support/fixtures.ts";
import { tcpRelay } from "../support/relay.ts";
import { publishCensus, publishCoins } from "../support/site.ts";
import { emptyStore, fullTestEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

fullTestEachStore("status shows a lagging index, a running follower and a stale job", async (store) => {
  await using node = recordedNode(TIPS[1]);
  const status = (...flags: string[]) => cli(["status", "--check", ...store.flags, "--rpc-url", node.url, ...flags]);
  assert.match((await status()).stderr, /no job has run/);
  await publishCoins(store);
  const lagging = await status();
  assert.deepEqual([lagging.code, lagging.json.problems], [1, ["the index is 40 blocks behind the node"]]);

  await using follower = start(["index", "--follow", ...jobFlags(store, node)]);
  await until(() => follower.seen.stderr.includes("at block 240"));
  const { code, json: { jobs, index } } = await status();
  assert.deepEqual([code, jobs.index.holder.pid, index.lag_blocks], [0, follower.pid, 0]);
  assert.deepEqual([jobs["rich-list"].running, jobs.crawl.stale], [false, false]);

  await follower.kill("SIGKILL");
  const stale = await status("--max-age", "rich-list=1ms,crawl=1d", "--prometheus");
  assert.equal(stale.code, 1);
  assert.match(stale.stderr, /crawl has never succeeded; rich-list last succeeded/);
  assert.match(stale.stdout, /^bitcensus_running\{task="address-index"\} 0$/m);
  assert.match(stale.stdout, /^bitcensus_stale\{task="rich-list"\} 1$/m);
});

Deno.test("status shows a checkpoint, and is a table on a terminal", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode(TIPS[0]);
  await runIndex(store, node, { scanOnly: true });
  const under = ["sh", "-c", `script -qec "$(printf "'%s' " "$@")" /dev/null`, "sh"];
  const { stdout } = await cli(["status", ...store.flags], { under });
  assert.match(stdout, /^index +idle +never \(STALE\) +- +build in scanned, at block 194/m);
});

Deno.test("lockHolder tells whether the lock is held", () => {
  using folder = scratch();
  {
    using _state = new CrawlState(folder.path);
    assert.equal(lockHolder(folder.path, CRAWL_STATE).pid, Deno.pid);
  }
  assert.equal(lockHolder(folder.path, CRAWL_STATE), undefined);
});

fullTest({
  name: "run as root, the readers leave no file of root's (needs root)",
  ignore: Deno.uid() !== 0,
  async fn() {
    await using store = await emptyStore("sqlite");
    await publishCoins(store);
    await publishCensus(store);
    await run("chown", ["-hR", "65534:65534", store.folder.path]);
    await using node = coinNode(TIPS[0]);
    assert.equal((await cli(["status", "--check", ...store.flags])).code, 0);
    const { code, stdout } = await cli(["doctor", ...jobFlags(store, node)]);
    assert.equal(code, 0, stdout);
    assert.equal(await run("find", [store.folder.path, "-user", "root"]), "");
  },
});

fullTestEachStore(
  "status --check fails when the node is down, or has left the published blocks behind",
  async (store) => {
    await using node = coinNode(TIPS[1]);
    await using relay = tcpRelay(() => Number(new URL(node.url).port));
    const url = relay.through(node.url);
    await runIndex(store, node, { full: true });
    await runRich(store, node);
    const status = async (...flags: string[]) => (await cli(["status", "--check", ...store.flags, ...flags])).json;
    assert.deepEqual((await status("--rpc-url", url)).problems, []);
    node.chain = TIPS[2].chain;
    assert.deepEqual((await status("--rpc-url", url)).problems, [
      "the index's block 240 is not on the node's chain",
      "the rich list's block 240 is not on the node's chain; run rich-list",
    ]);

    await using follower = start(["index", "--follow", ...jobFlags(store, { url })]);
    await until(async () => (await status()).index.lag_blocks === 0);
    relay.cut();
    await until(() => follower.seen.stderr.includes("Will try again"));
    for (
      const [flags, problem] of [[["--rpc-url", url], /^the node does not answer/], [
        [],
        /^the follower cannot reach the node/,
      ]]
    ) {
      const { index, problems } = await status(...flags);
      assert.equal(index.lag_blocks, null);
      assert.match(problems.join(), problem);
    }
  },
);

fullTest("status --check fails when published results are gone", async () => {
  await using store = await emptyStore("sqlite");
  await publishCoins(store);
  await publishCensus(store);
  Deno.removeSync(store.folder.at("results.index.sqlite"));
  await store.sql("DELETE FROM nodes_seen");
  await store.sql("DELETE FROM rich_list");
  const { code, json } = await cli(["status", "--check", ...store.flags]);
  assert.equal(code, 1);
  assert.match(
    json.problems.join("\n"),
    /nodes_seen has lost.*\nthe index was published, and is gone.*\n.*rich_list has lost/,
  );
});
