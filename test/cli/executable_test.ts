import assert from "node:assert/strict";
import { compile } from "../../tasks/compile.ts";
import { CHECKOUT, firstLine, run } from "../../tasks/support/process.ts";
import { fixtureText, scratch, until } from "../support/fixtures.ts";
import { LOCAL_FLAGS, Peers, seedFlags } from "../support/peers.ts";
import { emptyStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

/** On a terminal the demo stays up, with fees, transactions and new blocks, until Ctrl-C ends all of it. */
async function checkDemoOnTerminal(box, options) {
  const streams = { stdin: "piped", stdout: "piped" };
  await using demo = new Deno.Command("script", {
    ...options,
    ...streams,
    args: ["-qec", "exec ./bitcensus demo", "/dev/null"],
  }).spawn();
  let shown = "";
  const ended = demo.stdout.pipeThrough(new TextDecoderStream()).pipeTo(
    new WritableStream({ write: (text) => void (shown += text) }),
  );
  await until(() => /^.*index +running +block 301, lag 0/m.test(shown), "a new block in the live lines");
  const get = async (path: string) => await (await fetch(/Open (\S+)/.exec(shown)[1] + path)).text();
  const [{ address }] = JSON.parse(await get("v1/ranks")).items;
  assert.match(await get(`address/${address}`), /<b>Simulated[^]*[\da-f]{64}/);
  assert.doesNotMatch(await get(`address/${address}`), /cannot be read/);
  assert.match(await get("v1/series/fees_sat?format=csv"), /,[1-9]\d{4}\b/);
  const keyboard = demo.stdin.getWriter();
  await keyboard.write(Uint8Array.of(3));
  await ended;
  await keyboard.close();
  assert.deepEqual([(await demo.status).code, /failed/.test(shown)], [0, false]);
  await assert.rejects(run("pgrep", ["-f", `${box.path}/.* run-job`]));
}

fullTest("the offline executable works alone in an empty folder, also when two start at once", async () => {
  using built = scratch();
  using box = scratch();
  await compile({ output: built.at("bitcensus"), offline: true, loopbackOnly: true });
  Deno.copyFileSync(built.at("bitcensus"), box.at("bitcensus"));
  const options = { cwd: box.path, clearEnv: true, env: { HOME: box.at("home"), PATH: "/usr/bin:/bin" } };
  const bitcensus = (...args: string[]) => run(box.at("bitcensus"), args, options);

  await using peers = new Peers();
  await using store = await emptyStore("postgres");
  const [version, crawled] = await Promise.all([
    bitcensus("--version"),
    bitcensus("crawl", ...LOCAL_FLAGS, "--db", store.db, ...seedFlags(peers.telling([peers.node(), peers.node()]))),
  ]);
  const commit = await run("git", ["rev-parse", "--short=12", "HEAD"], { cwd: CHECKOUT }).catch(() => "unknown");
  assert.ok(version.includes(`(commit ${commit.trim()}`), version);
  assert.equal(JSON.parse(crawled).reachable, 3);
  assert.equal((await store.sql("SELECT * FROM nodes_seen")).length, 3);

  const cache = box.at("home/.cache/bitcensus");
  const [unpacked, ...others] = Deno.readDirSync(cache);
  assert.deepEqual([Deno.statSync(`${cache}/${unpacked.name}`).mode & 0o777, others], [0o700, []]);

  const demo = JSON.parse(await bitcensus("demo"));
  assert.deepEqual([demo.simulated, demo.crawl.reachable, demo.crawl.located, demo.crawl.complete], [
    true,
    200,
    200,
    true,
  ]);
  assert.deepEqual([demo.index.indexed_height, demo.index.standing], [300, "at tip"]);
  assert.ok(demo.crawl.published_to.includes("/bitcensus/demo/"));
  await bitcensus("export", "all", "--format", "parquet", "--out", "all", "--data-dir", demo.data_dir);
  assert.equal(JSON.parse(Deno.readTextFileSync(box.at("all/manifest.json"))).simulated, true);

  await checkDemoOnTerminal(box, options);
  const args = [...JSON.parse(await bitcensus("demo")).serve.split(" ").slice(1), "--port", "0"];
  await using server = new Deno.Command(box.at("bitcensus"), { ...options, args, stdout: "piped" }).spawn();
  const { url } = JSON.parse(await firstLine(server));
  await server.stdout.cancel();
  assert.match(await (await fetch(`${url}coins`)).text(), /<b>Simulated[^]*Supply by script type/);
  // The thread that draws the pages starts another for wallets.
  const body = JSON.stringify({ descriptor: JSON.parse(fixtureText("node/deriveaddresses.json.gz")).keys[0] });
  const { chains } = await (await fetch(`${url}v1/addresses`, { method: "POST", body })).json();
  assert.deepEqual(chains.map(({ checkedAddresses }) => checkedAddresses), Array(8).fill(1000));
});
