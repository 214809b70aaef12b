import assert from "node:assert/strict";
import { crawl } from "../../mod.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { realNodeTest } from "../support/bitcoind.ts";
import { at, drain, LOCAL, Peers, sample } from "../support/peers.ts";
import { emptyStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

fullTest("auto finds a node that refuses v1, and v2 tests the claim of bit 11", async () => {
  await using store = await emptyStore("sqlite");
  await using peers = new Peers();
  const [both, liar, old] = [
    peers.node(),
    peers.node({ transports: ["v1"] }),
    peers.node({ transports: ["v1"], services: 9n }),
  ];
  const hidden = peers.node();
  const seeds = [both, liar, old, peers.telling([hidden], { transports: ["v2"] })];
  await crawl({ ...LOCAL, db: store.db, dataDir: store.dataDir, seed: seeds.map(formatEndpoint), retryDelayMs: 1 });
  const roster = await store.sql("SELECT transport FROM nodes_seen ORDER BY host");
  assert.deepEqual(roster.map(({ transport }) => transport), ["v1", "v1", "v1", "v1", "v2"]);
  assert.deepEqual((await sample(seeds, { transport: "v1" })).transports, { v1: 3 });
  const strict = await sample([...seeds, peers.raw(drain)], {
    only: ["127.1.0.0/16"],
    transport: "v2",
    handshakeTimeoutMs: 2000,
  });
  assert.deepEqual([strict.transports, strict.failures], [{ v2: 3 }, {
    V2ClaimFalse: 1,
    V1Only: 1,
    ConnectTimeout: 1,
  }]);
});

for (const on of [1, 0]) {
  realNodeTest(`a real node with v2transport=${on} is dialled over v2`, [`-v2transport=${on}`], async (node) => {
    for (let n = 0; n < 200; n++) await node.call("addpeeraddress", `11.${n}.0.1`, 8333);
    await using peers = new Peers();
    const seeds = [at("127.0.0.1", node.p2pPort), peers.node()].map(formatEndpoint);
    const summary = await crawl({ ...LOCAL, seed: seeds, transport: "v2", noPublish: true, retryDelayMs: 1 });
    const sampled = Math.floor((await node.call("getnodeaddresses", 0)).length * 0.23);
    assert.deepEqual(
      [summary.transports, summary.failures, summary.discovery.addresses_disclosed],
      on ? [{ v2: 2 }, {}, sampled] : [{ v2: 1 }, { V1Only: 1 }, 0],
    );
  });
}
