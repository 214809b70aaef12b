import assert from "node:assert/strict";
import { dirname } from "node:path";
import { NEVER } from "../../src/base/abort.ts";
import { silentReporter } from "../../src/base/reporter.ts";
import { NETWORKS, signetOf } from "../../src/bitcoin/networks.ts";
import { NODE_OPTIONS } from "../../src/app/options/common_options.ts";
import { connectNode } from "../../src/app/connect.ts";
import { completeOptions } from "../../src/base/options.ts";
import { nodeFoldersOf } from "../../src/node/config/blocks_folder.ts";
import { likelyNetwork, locateNode } from "../../src/node/config/locate.ts";
import { freePort } from "../../tasks/support/process.ts";
import { recordedNode } from "../support/chain.ts";
import { scratch } from "../support/fixtures.ts";

/** A data folder with these files, saved as Latin-1. `@` in them stands for the folder. */
function dataFolder(files: Record<string, string>) {
  const folder = scratch();
  for (const [name, text] of Object.entries(files)) {
    Deno.mkdirSync(dirname(folder.at(name)), { recursive: true });
    folder.write(name, Uint8Array.from(text.replaceAll("@", folder.path), (letter) => letter.charCodeAt(0)));
  }
  return folder;
}

/** Settings, where Core 31 listens with them and the login that it takes, and any other files. */
const CASES: [string, string, Record<string, string>?][] = [
  ["# caf\xe9\nregtest=1\nrpcuser=a\nrpcpassword=b", "127.0.0.1:18443 a:b"],
  ["testnet=1\nrpcpassword=", "127.0.0.1:18332 @/testnet3/.cookie"],
  ["chain=testnet4", "127.0.0.1:48332 @/testnet4/.cookie"],
  ["regtest=1\nregtest=0\n[test]\nsignet=1", "127.0.0.1:8332 @/.cookie"],
  ["testnet4=1\nnotestnet4=1\nnoregtest=0", "127.0.0.1:18443 @/regtest/.cookie"],
  ["rpcuser=x\nrpcpassword=y\n[main]\nnorpcpassword=1", "127.0.0.1:8332 x:0"],
  ["rpcport=1\nnorpcport=1\nrpcport=2\nrpcport=3", "127.0.0.1:2 @/.cookie"],
  ["regtest=1\ndatadir=@/moved", "127.0.0.1:18443 @/moved/regtest/.cookie", { "moved/x": "" }],
  ["datadir=@/moved", "127.0.0.1:18443 @/moved/regtest/.cookie", { "moved/regtest/.cookie": "" }],
  ["datadir=@/moved", "127.0.0.1:8332 @/.cookie", { "moved/x": "", "blocks/x": "" }],
  ["datadir=/only/in/a/container", "127.0.0.1:8332 @/.cookie"],
  ["rpcport=1\nrpcbind=127.0.0.2:2\nrpcallowip=127.0.0.0/8", "127.0.0.2:2 @/.cookie"],
  ["rpcport=1\nrpcbind=127.0.0.2:2", "127.0.0.1:1 @/.cookie"],
  ["rpcbind=192.0.2.1\nrpcbind=[::]:2\nrpcallowip=::1", "[::1]:2 @/.cookie"],
  ["regtest=1\nrpcconnect=127.0.0.3", "127.0.0.3:18443 @/regtest/.cookie"],
  ["rpcconnect=127.0.0.3:3", "127.0.0.3:3 @/.cookie"],
  ["rpcconnect=127.0.0.3:3\nrpcport=4", "127.0.0.3:4 @/.cookie"],
  ["includeconf=a", "127.0.0.1:5 :b", {
    a: "regtest=1\nincludeconf=b\nrpcpassword=b\n[regtest]\nrpcport=5",
    b: "rpcuser=nested",
  }],
  ["signet=1\n[signet]\nincludeconf=@/a", "127.0.0.1:6 @/signet/c", { a: "signet.rpcport=6\nrpccookiefile=c" }],
];

Deno.test("bitcoin.conf is read by Core's rules", () => {
  for (const [conf, expected, files] of CASES) {
    using folder = dataFolder({ "bitcoin.conf": conf, ...files });
    const { url, cookiePath, user, password } = locateNode({ bitcoinDir: folder.path });
    const login = cookiePath?.replace(folder.path, "@") ?? `${user}:${password}`;
    assert.equal(`${new URL(url).host} ${login}`, expected, conf);
  }
});

Deno.test("--bitcoin-conf leads to the data folder and the blocks, and must be readable", () => {
  using folder = dataFolder({ "node.conf": "regtest=1\ndatadir=@/d\nblocksdir=@/b", "d/regtest/.cookie": "" });
  const hints = { bitcoinConf: folder.at("node.conf") };
  const { data, blocks } = nodeFoldersOf(hints, locateNode(hints), NETWORKS.regtest);
  assert.deepEqual([data, blocks], [folder.at("d/regtest"), folder.at("b/regtest/blocks")]);
  assert.throws(() => locateNode({ bitcoinConf: folder.at("none") }), /--bitcoin-conf: .*Check the path/);
});

Deno.test("a custom signet is found in signet_MAGIC, and in the older folder", () => {
  // Core logs this magic for the challenge 51.
  for (const name of ["signet_54d26fbd", "signet"]) {
    using folder = dataFolder({ [`${name}/.cookie`]: "", "signet/blocks/x": "" });
    const hints = { bitcoinDir: folder.path };
    for (const network of [undefined, signetOf("51")]) {
      assert.equal(locateNode(hints, network).cookiePath, folder.at(`${name}/.cookie`));
    }
    assert.equal(nodeFoldersOf(hints, locateNode(hints), signetOf("51")).blocks, folder.at(`${name}/blocks`));
  }
  using folder = dataFolder({ "bitcoin.conf": "signet=1\nsignetchallenge=51\nrpcpassword=b" });
  assert.equal(likelyNetwork({ bitcoinDir: folder.path }).id, "signet-54d26fbd");
});

const connect = (hints) =>
  connectNode(completeOptions(NODE_OPTIONS, hints), { signal: NEVER, reporter: silentReporter }, { waitMs: 0 });

Deno.test("a node is reached past a stale cookie, or a bind address that only its container has", async () => {
  await using node = recordedNode();
  const { port } = new URL(node.url);
  const settings = [
    `regtest=1\nrpcport=${freePort()}\n[regtest]\nrpcport=${port}`,
    `rpcport=${port}\nrpcbind=127.0.0.2\nrpcallowip=127.0.0.0/8`,
  ];
  for (const conf of settings) {
    using folder = dataFolder({
      "bitcoin.conf": conf,
      ".cookie": node.credentials,
      "regtest/.cookie": node.credentials,
    });
    using connection = await connect({ bitcoinDir: folder.path });
    assert.deepEqual([connection.network.id, connection.node.address.url], ["regtest", `http://127.0.0.1:${port}/`]);
  }
});

Deno.test("a node whose blocks have reached its headers is synced, however old its tip", async () => {
  await using node = recordedNode();
  using connection = await connect({ rpcUrl: node.url });
  const check = (blocks: number, headers: number) => {
    node.methods.getblockchaininfo = () => ({ blocks, headers, initialblockdownload: true });
    return connection.node.checkSynced(NETWORKS.mainnet);
  };
  await check(12, 12);
  await assert.rejects(check(11, 12), /block 11 of 12/);
  await assert.rejects(check(0, 0), /still syncing/);
});
