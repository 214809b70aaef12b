import assert from "node:assert/strict";
import { index, wallet } from "../../mod.ts";
import { base58check, parseAddress } from "../../src/bitcoin/address.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { realNodeTest } from "../support/bitcoind.ts";
import { runIndex } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { DatedChain, nodeOf, PAYEES } from "../support/dated_chain.ts";
import { fixtureText } from "../support/fixtures.ts";
import { serving } from "../support/site.ts";
import { emptyStore, fullTestEachStore } from "../support/stores.ts";
import { madeUpKey } from "../support/wallet_files.ts";

/** By descriptor, what Core's `deriveaddresses` gave for its receive and change chains. */
const { keys: [KEY], derived: DERIVED } = JSON.parse(fixtureText("node/deriveaddresses.json.gz"));
const named = (start: string) => Object.keys(DERIVED).find((descriptor) => descriptor.startsWith(start));
const [SINGLE, TAPROOT, MULTISIG] = ["wpkh(", "tr(", "wsh(sortedmulti("].map(named);
const withVersion = (hex: string) =>
  base58check.encode(Uint8Array.of(...Uint8Array.fromHex(hex), ...base58check.decode(KEY).slice(4)));
const PRIVATE_KEY =
  "tprv8ZgxMBicQKsPd7Uf69XL1XwhmjHopUGep8GuEiJDZmbQz6o58LninorQAfcKZWARbtRtfnLcJ5MQ2AtHcQJCCRUcMRvmDUjyEmNUWwx8UbK";

/** Receive addresses 0, 20 and 41 are paid, so a gap limit of 20 just reaches the second and just misses the third. */
function walletChain() {
  const chain = new DatedChain(), [receive, change] = DERIVED[SINGLE];
  const to = (address, value) => ({ address, value, script: parseAddress(address, NETWORKS.regtest).script });
  const coinbase = (...outputs) => ({ inputs: [], outputs: [...outputs, { ...PAYEES.other(), value: 1 }] });
  chain.add([coinbase(to(receive[0], 1000), to(DERIVED[MULTISIG][1][3], 77))]);
  chain.add([coinbase(to(receive[20], 200), to(receive[41], 30), to(DERIVED[TAPROOT][0][1], 4))]);
  // 900 of this stays in the wallet.
  chain.add([coinbase(), {
    inputs: [chain.chain.coins[0]],
    outputs: [to(change[0], 900), { ...PAYEES.other(), value: 90 }],
  }]);
  return chain;
}

fullTestEachStore(
  "a wallet's balance counts both chains up to the gap limit, and a transfer inside it nets out",
  async (store) => {
    await using node = nodeOf(walletChain());
    await runIndex(store, node, { full: true, history: true, tipMargin: 0 });
    const ask = (sources, options = {}) => wallet(sources, { db: store.db, dataDir: store.dataDir, ...options });
    const found = await ask(SINGLE, { history: true, gapLimit: 20 });
    assert.deepEqual([found.balance_sat, found.warnings], [1100n, []]);
    assert.deepEqual(found.items.map(({ chain, index, balance_sat }) => [chain, index, balance_sat]), [[0, 0, 0n], [
      0,
      20,
      200n,
    ], [1, 0, 900n]]);
    assert.deepEqual(
      found.history.items.map(({ height, net_sat, balance_sat }) => [height, net_sat, balance_sat]),
      [[3, -100n, 1100n], [2, 200n, 1200n], [1, 1000n, 1000n]],
    );
    assert.deepEqual(Object.keys(found).filter((key) => /received|sent|tx/.test(key)), []);
    assert.equal((await ask(SINGLE, { at: 1 })).balance_sat, 1000n);
    if (store.engine !== "sqlite") return;
    assert.equal((await ask(SINGLE, { gapLimit: 21 })).balance_sat, 1130n);
    assert.equal((await ask(SINGLE, { gapLimit: 19 })).balance_sat, 900n);
    assert.equal((await ask(MULTISIG)).balance_sat, 77n);
    const bare = await ask([KEY, SINGLE, DERIVED[SINGLE][1][0]]);
    assert.deepEqual([bare.balance_sat, bare.script_types, bare.items.length], [1134n, ["wpkh", "tr"], 5]);
    assert.equal((await ask(`[0a0b0c0d/84h/1h/0h]${withVersion("045f1cf6")}`)).balance_sat, 1130n);
    assert.match((await ask(withVersion("044a5262"))).warnings.join(), /has no used address/);
  },
);

Deno.test("by default a wallet is searched past a gap of 20, and in both chains whichever were named", async () => {
  await using store = await emptyStore("sqlite");
  await using node = nodeOf(walletChain());
  await runIndex(store, node, { full: true, tipMargin: 0 });
  const ask = async (...sources) => {
    const { balance_sat, chains, warnings } = await wallet(sources, { db: store.db, dataDir: store.dataDir });
    const funded = chains.filter((chain) => chain.balance_sat > 0n);
    return [balance_sat, funded.map(({ role, added }) => role + (added ? " added" : "")).join(), warnings.join()];
  };
  const [receive, change] = [0, 1].map((step) => `wpkh(${KEY}/${step}/*)`);
  assert.deepEqual(await ask(SINGLE), [1130n, "receive,change", ""]);
  assert.deepEqual(await ask(receive, change), [1130n, "receive,change", ""]);
  const unusedType = `pkh(${madeUpKey("unused")}/0/*)`;
  const exported = JSON.stringify({ descriptors: [unusedType, receive, change].map((desc) => ({ desc, next: 0 })) });
  assert.deepEqual(await ask(exported), [1130n, "receive,change", ""]);
  for (
    const [sources, balance, funded, warning] of [
      [[receive], 1130n, "receive,change added", /^The descriptor or key does not name its change addresses/],
      [[change], 1130n, "change,receive added", /does not name its receive addresses/],
      [[`wpkh(${KEY})`], 1130n, "receive added,change added", /its receive and change addresses.*<0;1>/],
      [[MULTISIG.replace(/\/<0;1>\/\*|#.*/g, "")], 77n, "change added", /its change addresses/],
      [[MULTISIG, receive], 1207n, "change,receive,change added", /^Descriptor or key 2 does not name its change/],
      [[SINGLE, `combo(${KEY}/<0;1>/*)`], 1130n, "receive,change", /^combo\(\) also covers coins/],
      [[MULTISIG, `pkh(${KEY}/9/*)`], 77n, "change", /^Descriptor or key 2 has no used address/],
    ]
  ) {
    const found = await ask(...sources);
    assert.deepEqual(found.slice(0, 2), [balance, funded]);
    assert.match(found[2], warning);
  }
});

Deno.test("a wallet that cannot be used is refused at once, and no key is repeated or logged", async () => {
  await using store = await emptyStore("sqlite");
  await using node = nodeOf(walletChain());
  await runIndex(store, node, { full: true });
  await using server = await serving(store.flags);
  const post = (body) => server.get("/v1/addresses", { method: "POST", body: JSON.stringify(body) });
  const said = [];
  for (
    const [body, message] of [
      [{ descriptor: `wpkh(${PRIVATE_KEY}/0/*)` }, /private key/],
      [{ addresses: [PRIVATE_KEY] }, /private key/],
      [{ [PRIVATE_KEY]: 1 }, /no option named/],
      [{ descriptor: KEY, at: KEY }, /not a height/],
      [{ descriptor: SINGLE.replace("<0;1>", "<0;2>") }, /descriptor's checksum/],
      [{ descriptor: `${KEY.slice(0, -1)}1` }, /key's checksum/],
      [{ descriptor: withVersion("0488b21e") }, /for mainnet, not for regtest/],
      [{ descriptor: withVersion("02575483") }, /multisig wallet/],
      [{ descriptor: `pk(${KEY}/0/*)` }, /coins that have no address/],
      [{ descriptor: `wpkh(${KEY}/84h/0/*)` }, /hardened step/],
      [{ descriptor: `wpkh(${KEY}/0/*` }, /not valid/],
      [{ descriptor: KEY, gapLimit: 100_001 }, /from 1 to 100,000/],
      [{ descriptors: [KEY, MULTISIG], gapLimit: 5000 }, /70,000 derivations, and the limit is 50,000/],
    ]
  ) {
    const { status, text } = await post(body);
    assert.match(text, message);
    assert.equal(status, 400);
    said.push(text);
  }
  said.push((await server.get(`/v1/address/${KEY}`)).text);
  assert.match(said.at(-1), /does not belong in a URL/);
  for (
    const args of [[PRIVATE_KEY], [`--descriptor=${PRIVATE_KEY}`], [`--file=${PRIVATE_KEY}`], [KEY, "--transactions"]]
  ) {
    const { code, stdout, stderr } = await cli(["address", ...args, ...store.flags]);
    assert.notEqual(code, 0);
    said.push(stdout, stderr);
  }
  assert.doesNotMatch([...said, server.seen.stderr].join(), /t(pub|prv)\w{8}/);

  // A lookup that is sent after a large wallet is answered before it.
  const large = post({ descriptor: SINGLE, gapLimit: 3000 }).then(({ json }) => json.balanceSat);
  const small = server.get(`/v1/address/${DERIVED[SINGLE][1][0]}`).then(({ json }) => json.confirmedSat);
  assert.deepEqual([await Promise.race([large, small]), await large], [900, 1130]);
});

realNodeTest("a wallet's balance is what the node's scantxoutset finds", [], async (node) => {
  await using store = await emptyStore("sqlite");
  for (const descriptor of Object.keys(DERIVED)) {
    const [receive, change] = await node.call("deriveaddresses", descriptor, 49);
    assert.deepEqual([receive, change], DERIVED[descriptor]);
    for (const address of [receive[0], receive[19], receive[19], receive[39], change[5]]) {
      await node.call("generatetoaddress", 1, address);
    }
  }
  const place = { db: store.db, dataDir: store.dataDir };
  await index({ ...place, rpcUrl: node.url, bitcoinDir: node.folder, minFree: 0, full: true, history: true });
  for (const desc of Object.keys(DERIVED)) {
    const { unspents } = await node.call("scantxoutset", "start", [{ desc, range: 100 }]);
    const worth = (coins) => BigInt(coins.reduce((sum, { amount }) => sum + Math.round(amount * 1e8), 0));
    assert.equal(unspents.length, 5);
    assert.equal((await wallet(desc, place)).balance_sat, worth(unspents));
    const at = unspents[0].height;
    assert.equal(
      (await wallet(desc, { ...place, at })).balance_sat,
      worth(unspents.filter(({ height }) => height <= at)),
    );
  }
});
