import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { crawl } from "../../mod.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { sampleCrawl } from "../../src/census/crawl.ts";
import { OwnChain } from "../../src/census/net/chain_check.ts";
import { Bitcoind } from "../../tasks/support/bitcoind.ts";
import { moveNode, realNodeTest } from "../support/bitcoind.ts";
import { TIPS } from "../support/chain.ts";
import { never, scratch, until } from "../support/fixtures.ts";
import { crawlJob, fakeInternet, LOCAL, Peers } from "../support/peers.ts";
import { emptyStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const idOf = (header) => hash("sha256", hash("sha256", header, "buffer"), "buffer");

/** `chain` up to `from`, and then made-up headers up to `to`. */
function branch(chain, from, to, mark = 1) {
  const headers = chain.slice(0, from + 1);
  while (headers.length <= to) {
    const header = new Uint8Array(80).fill(mark);
    header.set(idOf(headers.at(-1)), 4);
    headers.push(header);
  }
  return headers;
}

const TIP = 30_000;
const OURS = branch([new Uint8Array(80)], 0, TIP, 0);
const ourHashes = (heights) => Promise.resolve(heights.map((height) => idOf(OURS[height]).reverse().toString("hex")));

async function verdictOf(profile, options = {}, fetch = ourHashes) {
  await using peers = new Peers();
  const job = crawlJob(
    { seed: [formatEndpoint(peers.telling([peers.node()], profile))], only: ["127.1.0.0/16"], ...options },
    fakeInternet().dialer,
  );
  const { chains, fork_heights, reachable } = await sampleCrawl(
    { ...job, ownChain: await OwnChain.open(TIP, 70016, fetch) },
    [],
    never,
  );
  assert.equal(reachable, 2);
  return [...Object.keys(chains), ...Object.keys(fork_heights)].join(" ");
}

fullTest("a peer's headers tell whether it follows our chain, lags, or left it and where", async () => {
  for (
    const [headers, expected] of [
      [OURS, "same"],
      [branch(OURS, TIP, TIP + 50), "same"],
      [OURS.slice(0, TIP - 5), "same"],
      [branch(OURS, TIP - 6, TIP), "same"],
      [OURS.slice(0, TIP - 6), "behind"],
      [OURS.slice(0, 12_345), "behind"],
      [OURS.slice(0, 2), "behind"],
      [branch(OURS, TIP - 7, TIP), `other ${TIP - 7}`],
      [branch(OURS, TIP - 4001, TIP), `other ${TIP - 4001}`],
      [branch(OURS, 11_111, 11_112), "other 11111"],
      [branch(OURS, 0, 3000), "other 0"],
      // A node with no block past the first answers as one does that has too little work to answer.
      [OURS.slice(0, 1), ""],
      [undefined, ""],
    ]
  ) assert.equal(await verdictOf({ headers }), expected);
  assert.equal(await verdictOf({ headers: branch(OURS, 9000, TIP) }, { transport: "v2" }), "other 9000");
  const late = { headers: OURS, userAgent: "/Satoshi:0.21.1/", getaddrDelayMs: 200 };
  assert.equal(await verdictOf(late, { getaddrTimeoutMs: 2000 }), "same");
});

Deno.test("if our own node fails during a run, the peer is still counted and asked, and its chain is unknown", async () => {
  let calls = 0;
  const failing = (heights) => calls++ === 0 ? ourHashes(heights) : Promise.reject(new Error("gone"));
  assert.equal(await verdictOf({ headers: branch(OURS, 9000, TIP) }, {}, failing), "");
});

realNodeTest("real nodes on two branches, one forked over 4,000 blocks back", [], async (ours) => {
  using folder = scratch();
  await using running = new AsyncDisposableStack();
  await using store = await emptyStore("sqlite");
  const others = {};
  for (const name of ["same", "behind", "deep", "new"]) {
    Deno.mkdirSync(folder.at(name));
    others[name] = running.use(await Bitcoind.start(folder.at(name)));
  }
  for (const node of [ours, others.same, others.behind, others.deep]) await moveNode(node, TIPS[0]);
  await others.deep.call("generatetodescriptor", 30, "raw(52)");
  const mine = async (count, followers) => {
    await ours.call("generatetodescriptor", count, "raw(51)");
    const height = await ours.call("getblockcount");
    for (const node of followers) {
      await node.call("addnode", `127.0.0.1:${ours.p2pPort}`, "onetry");
      await until(async () => await node.call("getblockcount") === height);
      await node.call("disconnectnode", `127.0.0.1:${ours.p2pPort}`);
    }
  };
  await mine(2500, [others.behind]);
  await mine(1600, [others.same]);
  const seed = Object.values(others).map(({ p2pPort }) => `127.0.0.1:${p2pPort}`);
  for (const transport of ["v1", "v2"]) {
    const places = { db: store.db, dataDir: store.dataDir, rpcUrl: ours.url, bitcoinDir: ours.folder };
    await crawl({ ...LOCAL, ...places, noNode: false, seed, transport, getaddrTimeoutMs: 500 });
    const rows = await store.sql("SELECT port, chain, fork_height FROM nodes_seen");
    assert.deepEqual(
      Object.values(others).map(({ p2pPort }) => Object.values(rows.find(({ port }) => port === p2pPort)).slice(1)),
      [["same", null], ["behind", null], ["other", TIPS[0].height], [null, null]],
    );
  }
});
