import assert from "node:assert/strict";
import { CHECKOUT, findProgram, installDebianPackages, run } from "../../tasks/support/process.ts";
import { cli, replacing } from "../support/cli.ts";
import { scratch } from "../support/fixtures.ts";
import { fullTest } from "../support/suite.ts";

const NOT_ROOT = Deno.uid() === 0 ? { uid: 65534, gid: 65534 } : {};

fullTest("the units pass systemd-analyze, and an edited one is kept", async () => {
  if (findProgram("systemd-analyze") === undefined) await installDebianPackages("systemd");
  using folder = scratch();
  const args = ["systemd", folder.path, "--executable", "/bin/sh", "--user", "satoshi", "--bitcoin-dir", "/srv/btc"];
  const units = (await cli(args)).json.files.filter((name) => !name.endsWith(".example")).map(folder.at);
  assert.equal(units.length, 11);
  // It reports an unknown setting, and still exits 0.
  assert.equal(await run("sh", ["-c", 'systemd-analyze verify "$@" 2>&1', "sh", ...units]), "");
  assert.match(
    Deno.readTextFileSync(folder.at("bitcensus-serve.service")),
    /User=satoshi\n[^]*InaccessiblePaths=-\/srv\/btc\n/,
  );

  const env = ["--env-file", folder.at("bitcensus.env.example"), "--data-dir", folder.path];
  for (const unit of units.filter((path) => path.endsWith(".service"))) {
    const words = /ExecStart=\S+ (.*)/.exec(Deno.readTextFileSync(unit))[1].split(" ");
    // The flags parse, and the run ends at the one bad value, before any work.
    assert.match((await cli([...words, ...replacing(env, "--data-dir", "")])).stderr, /--data-dir must be/, unit);
  }

  const edited = folder.write("bitcensus-crawl.timer", "mine");
  assert.deepEqual([(await cli(args)).code, Deno.readTextFileSync(edited)], [1, "mine"]);
  assert.equal((await cli([...args, "--force"])).code, 0);
  assert.equal((await cli(["systemd", folder.path, "--bitcoin-dir", "/a b"])).code, 2);
});

Deno.test("the units hide every wallet, wherever the node keeps it, and not its blocks", async () => {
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
  const hiddenBy = (unit: string) =>
    Deno.readTextFileSync(other.at(`bitcensus-${unit}.service`)).matchAll(/^InaccessiblePaths="?-(.*?)"?$/gm)
      .map(([, path]) => path).toArray();
  const hidden = hiddenBy("index");
  const usual = ["", "testnet3/", "testnet4/", "signet/", "signet_54d26fbd/", "regtest/"]
    .flatMap((folder) => [`${folder}wallets`, `${folder}wallet.dat`]);
  const wallets = [...usual, "old one", "legacy", "regtest/backup.bak"].map(node.at);
  assert.deepEqual(hidden.toSorted(), [...wallets, other.at("keys")].sort());
  assert.deepEqual(hiddenBy("serve"), [node.path, other.at("keys")]);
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
