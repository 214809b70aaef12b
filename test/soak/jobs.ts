/**
 * Each job, set up over an earlier result. `assertWhole` holds at any moment, and `assertDone` once the job has ended
 * well. `service` is the simulated server that it depends on.
 */
import assert from "node:assert/strict";
import { crawl, enrich } from "../../mod.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { SimulatedIpinfo } from "../../src/sim/ipinfo.ts";
import { SimulatedNetwork } from "../../src/sim/network.ts";
import { runIndex, statsOf, TIPS } from "../support/chain.ts";
import { assertRichAt, coinNode, runRich } from "../support/coins.ts";
import { ips } from "../support/enrich.ts";
import { LOCAL, LOCAL_FLAGS, seedFlags } from "../support/peers.ts";
import { tcpRelay } from "../support/relay.ts";
import { assertFigures } from "../support/replay.ts";
import { blocksTo, statsAt } from "./oracle.ts";

const relayTo = ({ url }) => tcpRelay(() => Number(new URL(url).port));

function nodeRig({ store, resources }) {
  const node = resources.use(coinNode(TIPS[0]));
  const relay = resources.use(relayTo(node));
  const cookie = store.folder.write("cookie", node.credentials);
  const url = new URL(relay.through(node.url)).origin;
  const newCookie = () => store.folder.write("cookie", node.credentials = `__cookie__:${crypto.randomUUID()}`);
  const flags = ["--rpc-url", url, "--rpc-cookie", cookie, "--min-free", "0"];
  return { node, flags, service: { server: node, relay, onRestart: newCookie } };
}

async function indexJob(rig, mode: string[]) {
  const { store } = rig, { node, flags, service } = nodeRig(rig);
  // No reorg here reaches the earlier tip, so a margin would only cost time.
  await runIndex(store, node, { full: true, history: true, source: "rpc", tipMargin: 0 });
  node.chain = TIPS[2].chain;
  const assertWhole = async () => {
    const [{ indexed_hash }] = await store.sql("SELECT indexed_hash FROM address_index_meta");
    assert.deepEqual(await statsOf(store), statsAt(indexed_hash));
    await assertFigures(store, blocksTo(indexed_hash));
    return indexed_hash;
  };
  const assertDone = async () => assert.equal(await assertWhole(), node.chain.at(-1));
  // Without the block files, only RPC gives the ages of coins.
  const args = ["index", ...mode, "--source", "rpc", "--workers", "2", ...flags];
  return { args, node, service, assertWhole, assertDone };
}

async function richJob(rig) {
  const { store } = rig, { node, flags, service } = nodeRig(rig);
  await runRich(store, node);
  node.chain = TIPS[2].chain;
  const tipNow = () => TIPS.find(({ chain }) => chain === node.chain);
  return {
    args: ["rich-list", "--bitcoin-dir", store.folder.path, ...flags],
    node,
    service,
    async assertWhole() {
      const [{ snapshot_height }] = await store.sql("SELECT snapshot_height FROM chain_stats");
      await assertRichAt(store, [TIPS[0], TIPS[2], tipNow()].find(({ height }) => height === snapshot_height));
    },
    assertDone: () => assertRichAt(store, tipNow()),
  };
}

async function crawlJob({ store, resources }) {
  const plan = { live: 40, refusing: 40, silent: 0, hidden: 0, latencyMs: [0, 10], lateReplyMs: 20, height: 100 };
  const network = resources.use(new SimulatedNetwork({ ...plan, seed: 1, network: NETWORKS.regtest }));
  const earlier = network.seeds.slice(0, 3);
  const only = earlier.map(({ host }) => `${host}/32`);
  await crawl({ ...LOCAL, db: store.db, dataDir: store.dataDir, only, seed: earlier.map(formatEndpoint) });
  const assertWhole = async () => {
    const runs = await store.sql("SELECT * FROM nodes_census ORDER BY finished_at");
    const rest = runs.slice(1).map(({ reachable, tested, complete }) => [reachable, tested, complete]);
    assert.deepEqual([runs[0].reachable, ...rest], [3, ...rest.map(() => [40, 80, 1])]);
    assert.equal(new Set(runs.map(({ started_at }) => started_at)).size, runs.length);
    const counted = await store.sql("SELECT run_id FROM nodes_networks WHERE network = 'ipv4' ORDER BY finished_at");
    assert.deepEqual(counted, runs.map(({ run_id }) => ({ run_id })));
    const expected = (rest.length > 0 ? network.live : earlier).map(formatEndpoint).sort();
    for (const table of ["nodes_seen", "nodes_history"]) {
      assert.deepEqual((await store.sql(`SELECT * FROM ${table}`)).map(formatEndpoint).sort(), expected, table);
    }
    return rest.length;
  };
  return {
    args: ["crawl", ...LOCAL_FLAGS, "--no-node", ...seedFlags(...network.seeds)],
    assertWhole,
    assertDone: async () => assert.ok(await assertWhole() > 0),
  };
}

async function enrichJob({ store, resources, overlapping }) {
  const server = resources.use(new SimulatedIpinfo());
  const relay = resources.use(relayTo(server));
  const [all, logDir] = [ips(3100), store.folder.at("logs")];
  for (const ip of all) server.entries.set(ip, { ip, city: `City of ${ip}`, country: "SE" });
  const asking = { ipinfoUrl: server.url, ipinfoToken: server.token, rateLimit: 0, logDir };
  const ipsFile = store.folder.write("ips.txt", all.slice(0, 100).join("\n"));
  await enrich({ db: store.db, dataDir: store.dataDir, ...asking, ipsFile });
  store.folder.write("ips.txt", all.join("\n"));
  const assertWhole = async () => {
    // docs/stores.md: in ClickHouse, two jobs that overlap can give an address two rows.
    const once = store.engine === "clickhouse" && overlapping ? "LIMIT 1 BY ip" : "";
    const rows = await store.sql(`SELECT ip, city FROM ipinfo ${once}`);
    assert.deepEqual(rows.filter(({ ip, city }) => city !== `City of ${ip}`), []);
    assert.ok(rows.length >= 100 && new Set(rows.map(({ ip }) => ip)).size === rows.length);
    return rows.length;
  };
  return {
    args: [
      ...["enrich", "--ips-file", ipsFile, "--log-dir", logDir, "--ipinfo-url", relay.through(server.url)],
      ...["--ipinfo-token", server.token, "--rate-limit", "0", "--max-ips", "5000", "--retry-delay", "0.3"],
    ],
    service: { server, relay },
    // It exits 0 after a signal or a failed lookup, so only its summary can claim that all is done.
    leavesWork: (stdout: string) => stdout === "" || /"lookup_failed":\s*[1-9]|"interrupted":\s*true/.test(stdout),
    assertWhole,
    assertDone: async () => assert.equal(await assertWhole(), all.length),
  };
}

export const JOBS = {
  "index --full": (rig) => indexJob(rig, ["--full", "--history", "--tip-margin", "6", "--checkpoint-blocks", "40"]),
  "index --incremental": (rig) => indexJob(rig, ["--incremental"]),
  "rich-list": richJob,
  crawl: crawlJob,
  enrich: enrichJob,
};
