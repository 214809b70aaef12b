import assert from "node:assert/strict";
import { CHECKOUT, findProgram, installDebianPackages, run } from "../../tasks/support/process.ts";
import { jobFlags, recordedNode, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { scratch } from "../support/fixtures.ts";
import { assertFigures, recordedBlocks } from "../support/replay.ts";
import { emptyStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const NOT_ROOT = Deno.uid() === 0 ? { uid: 65534, gid: 65534 } : {};

fullTest("the unit passes systemd-analyze, and an edited one is kept", async () => {
  if (findProgram("systemd-analyze") === undefined) await installDebianPackages("systemd");
  using folder = scratch();
  const args = ["systemd", folder.path, "--executable", "/bin/sh", "--user", "satoshi", "--bitcoin-dir", "/srv/btc"];
  assert.deepEqual((await cli(args)).json.files, ["bitcensus.service", "bitcensus.env.example"]);
  const unit = folder.at("bitcensus.service");
  // It reports an unknown setting, and still exits 0.
  assert.equal(await run("sh", ["-c", 'systemd-analyze verify "$@" 2>&1', "sh", unit]), "");
  assert.match(
    Deno.readTextFileSync(unit),
    /=\/bin\/sh run\nUser=satoshi\nEnvironment=BITCENSUS_BITCOIN_DIR=\/srv\/btc\n/,
  );

  const edited = folder.write("bitcensus.service", "mine");
  assert.deepEqual([(await cli(args)).code, Deno.readTextFileSync(edited)], [1, "mine"]);
  const earlier = folder.write("bitcensus-crawl.timer", "of an earlier release");
  const forced = await cli([...args, "--force"]);
  assert.deepEqual([forced.code, Deno.readTextFileSync(earlier)], [0, "of an earlier release"]);
  assert.match(forced.stderr, /systemctl disable --now bitcensus-crawl.timer/);
  assert.equal((await cli(["systemd", folder.path, "--bitcoin-dir", "/a b"])).code, 2);
});

Deno.test("one env file serves an earlier release's build and follower, with the variable for history", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  const env = { BITCENSUS_INDEX_HISTORY: "true" };
  for (const mode of ["--full", "--incremental"]) {
    assert.equal((await cli(["index", mode, ...jobFlags(store, node)], { env })).code, 0, mode);
  }
  await assertFigures(store, recordedBlocks(TIPS[0]));
  assert.equal((await cli(["index", "--incremental", "--history", ...jobFlags(store, node)])).code, 2);
});

Deno.test("the unit hides every wallet, wherever the node keeps it, and not its blocks", async () => {
  using node = scratch();
  using other = scratch();
  for (const name of ["blocks", "old one", "signet_54d26fbd/wallets", "regtest/blocks"]) {
    Deno.mkdirSync(node.at(name), { recursive: true });
  }
  node.write("bitcoin.conf", `[test]\nwalletdir=${other.at("keys")}\n[regtest]\nwalletdir=${node.at("regtest")}`);
  node.write("old one/wallet.dat", "");
  node.write("peers.dat", "no wallet");
  node.write("legacy", Uint8Array.fromHex("00000000010000000000000062310500"));
  node.write("regtest/backup.bak", "SQLite format 3\0");
  await cli(["systemd", other.path, "--bitcoin-dir", node.path]);
  const hidden = Deno.readTextFileSync(other.at("bitcensus.service")).matchAll(/^InaccessiblePaths="?-(.*?)"?$/gm)
    .map(([, path]) => path).toArray();
  const usual = ["", "testnet3/", "testnet4/", "signet/", "signet_54d26fbd/", "regtest/"]
    .flatMap((folder) => [`${folder}wallets`, `${folder}wallet.dat`]);
  const wallets = [...usual, "old one", "legacy", "regtest/backup.bak"].map(node.at);
  assert.deepEqual(hidden.toSorted(), [...wallets, other.at("keys")].sort());
});

fullTest("what install and package make works with the clone deleted, for a user who is not root", async () => {
  using box = scratch();
  const clone = box.at("clone");
  Deno.mkdirSync(clone);
  await run("sh", [
    "-c",
    'tar -c --exclude=./.git --exclude=./.cache --exclude=./test --exclude=./dist . | tar -x -C "$0"',
    clone,
  ], { cwd: CHECKOUT });
  const task = (...args: string[]) =>
    run(Deno.execPath(), ["task", ...args, "--offline", "--loopback-only"], { cwd: clone });
  await task("install", "--prefix", box.at("prefix"));
  const tarball = (await task("package", "--out-dir", box.path)).trim();
  Deno.removeSync(clone, { recursive: true });

  Deno.chmodSync(box.path, 0o777);
  const options = { ...NOT_ROOT, cwd: box.path, clearEnv: true, env: { HOME: box.at("home"), PATH: "/usr/bin:/bin" } };
  const shell = (script: string) => run("sh", ["-ec", script, tarball], options);
  const demo = JSON.parse(await shell("prefix/bin/bitcensus demo"));
  assert.match(Deno.readTextFileSync(demo.report.written_to), /<b>Simulated[^]*<strong>200</);
  await shell(`sha256sum -c "$0.sha256"; tar -xzf "$0"; cd "\${0%.tar.gz}"; sha256sum -c SHA256SUMS; grep -q MIT LICENSE
    ./bitcensus systemd ../units; diff -r systemd ../units`);
});
