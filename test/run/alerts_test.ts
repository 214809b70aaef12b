import assert from "node:assert/strict";
import { readWatchFile } from "../../src/alerts/watch_file.ts";
import { parseAddress } from "../../src/bitcoin/address.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { formatEndpoint } from "../../src/bitcoin/p2p/endpoint.ts";
import { testNodes } from "../../src/census/watched_nodes.ts";
import { servePeer } from "../../src/sim/peer.ts";
import { BLOCKS, recordedNode, TIPS } from "../support/chain.ts";
import { DatedChain, nodeOf } from "../support/dated_chain.ts";
import { fixtureText, never, scratch } from "../support/fixtures.ts";
import { at, crawlJob, osError, Peers, pipe, seedFlags, silence } from "../support/peers.ts";
import { tcpRelay } from "../support/relay.ts";
import { running } from "../support/running.ts";
import { emptyStore, fullTestEachStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

/** By descriptor, what Core's `deriveaddresses` gave for its receive and change chains. */
const { keys: [KEY], derived: DERIVED } = JSON.parse(fixtureText("node/deriveaddresses.json.gz"));
const [WALLET, MULTISIG] = ["wpkh(", "wsh(sortedmulti("].map((start) =>
  Object.keys(DERIVED).find((text) => text.startsWith(start))
);
const [[RECEIVE], [CHANGE]] = DERIVED[WALLET];
const [ADDRESS] = TIPS[0].stats[0].split(",");
const BTC = 1e8;

function receiver() {
  const inbox = { posts: [], status: 200 };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    inbox.posts.push({ ...await request.json(), status: inbox.status });
    return new Response(null, { status: inbox.status, headers: { location: "/elsewhere" } });
  });
  return Object.assign(inbox, {
    url: `http://127.0.0.1:${server.addr.port}/hook/s3cr3t-t0ken`,
    /** Lists the events that were taken, each once. */
    events: (
      types = /./,
    ) => [
      ...new Map(
        inbox.posts.filter(({ status, type }) => status === 200 && types.test(type)).map((event) => [event.id, event]),
      ).values(),
    ],
    [Symbol.asyncDispose]: () => server.shutdown(),
  });
}

const pay = (address: string, value: number) => ({
  script: parseAddress(address, NETWORKS.regtest).script,
  address,
  value,
});
const mined = (outputs = [pay(ADDRESS, 0)]) => ({ inputs: [], outputs });

/** The wallet has 5 BTC before it is watched, gets 2 more, and then spends 1.5 of those. */
function walletChain(blocks: number) {
  const chain = new DatedChain().grow(10, 1);
  const steps = [
    () => [mined([pay(RECEIVE, 5 * BTC)])],
    () => [mined([pay(RECEIVE, 2 * BTC)])],
    () => [mined(), {
      inputs: [chain.chain.take(chain.chain.coins.length - 1)],
      outputs: [pay(ADDRESS, 1.5 * BTC), pay(CHANGE, 0.5 * BTC)],
    }],
  ];
  for (const step of steps.slice(0, blocks)) chain.add(step());
  return chain;
}

async function checkCoinAlerts(store, flags: string[]) {
  const [whole, other] = [walletChain(3), walletChain(2)];
  for (const value of [1, 2]) other.add([mined([pay(DERIVED[MULTISIG][0][0], value)])]);
  await using node = nodeOf(whole, other);
  node.chain = whole.chain.hashes.slice(0, 12);
  await using inbox = receiver();
  const watch = store.folder.write("watch.txt", `${WALLET} Savings\nnonsense here\nwpkh(${KEY}/*/*) Broken\n`);
  const log = store.folder.at("events.log");
  const all = [
    ...store.flags,
    "--rpc-url",
    node.url,
    "--without",
    "crawl,geo,rich-list",
    "--watch",
    watch,
    "--notify",
    inbox.url,
    "--notify-command",
    `cat >> ${log}`,
    ...flags,
  ];
  const coinEvents = () => inbox.events(/received|spent|reorg/);
  let said = "";
  {
    await using site = await running(all);
    await site.said(/Line 2 of the --watch file is left out[^]*Line 3 of the --watch file is left out/);
    inbox.status = 302;
    node.chain = whole.chain.hashes.slice(0, 13);
    await site.said(/--notify did not take an alert: it answered HTTP 302/);
    said = (await site.kill("SIGKILL")).stderr;
  }
  node.chain = whole.chain.hashes;
  inbox.status = 200;
  await using site = await running(all);
  await site.until(() => coinEvents().length === 2, "two events");
  node.chain = other.chain.hashes;
  await site.until(() => coinEvents().length === 3, "the reorg");

  const [received, spent, reorg] = coinEvents();
  assert.deepEqual(
    coinEvents().map((
      event,
    ) => [event.type, event.label, event.height, event.received_sat, event.sent_sat, event.balance_sat]),
    [
      ["received", "Savings", 12, 2 * BTC, 0, 7 * BTC],
      ["spent", "Savings", 13, 0.5 * BTC, 2 * BTC, 5.5 * BTC],
      ["reorg", "Savings", 13, undefined, undefined, 7 * BTC],
    ],
  );
  assert.match(spent.text, /^Savings spent 1\.50000000 BTC (in|by) block 13\. The balance is 5\.50000000 BTC$/);
  assert.deepEqual([inbox.posts[0].id, reorg.reverts, spent.block_hash], [
    received.id,
    spent.id,
    whole.chain.hashes[13],
  ]);
  await site.until(() => Deno.readTextFileSync(log).includes(reorg.id), "the command");
  const logged = Deno.readTextFileSync(log).trim().split("\n").map((line) => JSON.parse(line).id);
  assert.deepEqual([...new Set(logged)], inbox.events().map(({ id }) => id));
  const everything = [said, site.seen.stderr, JSON.stringify(inbox.posts), (await site.get("/v1/status")).text].join();
  assert.doesNotMatch(everything, new RegExp(`${KEY.slice(20, 60)}|s3cr3t`));
}

fullTestEachStore(
  "a wallet's events arrive in order, across a kill and an outage of the receiver",
  (store) => checkCoinAlerts(store, []),
);

fullTest("a payment that arrives during the first build is reported after it, and no earlier one is", async () => {
  await using store = await emptyStore("sqlite");
  const chain = walletChain(2), gate = Promise.withResolvers();
  await using node = nodeOf(chain);
  node.chain = chain.chain.hashes.slice(0, -1);
  node.intercept = (what) => what === "getblock" ? gate.promise : undefined;
  await using inbox = receiver();
  const alerts = ["--watch", store.folder.write("watch.txt", RECEIVE), "--notify", inbox.url];
  await using site = await running([
    ...store.flags,
    "--rpc-url",
    node.url,
    "--without",
    "crawl,geo,rich-list",
    ...alerts,
  ]);
  await site.said(/index: Reading blocks/);
  node.chain = chain.chain.hashes;
  gate.resolve();
  await site.until(() => inbox.events().length > 0, "the event");
  assert.deepEqual(inbox.events().map(({ type, address, received_sat }) => [type, address, received_sat]), [[
    "received",
    RECEIVE,
    2 * BTC,
  ]]);
});

fullTest("a wallet's events come from an index of totals alone too", async () => {
  await using store = await emptyStore("sqlite");
  await checkCoinAlerts(store, ["--no-history"]);
});

fullTest("a node that stops, returns or forks is reported once, and this box's own outage is not", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode(TIPS[3]);
  await using peers = new Peers();
  await using inbox = receiver();
  const headersOf = ({ chain }) =>
    chain.map((hash) => BLOCKS.find((block) => block.hash === hash).block.subarray(0, 80));
  const mine = { isUp: true, tip: TIPS[3] };
  let [isOnline, controlDials] = [true, 0];
  const own = formatEndpoint(
    peers.raw(async (connection) =>
      isOnline && mine.isUp && await servePeer(connection, NETWORKS.regtest, { headers: headersOf(mine.tip) })
    ),
  );
  const stranger = peers.raw(async (
    connection,
  ) => (controlDials++, isOnline && await servePeer(connection, NETWORKS.regtest, {})));
  const watch = store.folder.write("watch.txt", `${own}, Attic\n`);
  const flags = [...store.flags, "--rpc-url", node.url, "--without", "index,geo,rich-list", ...seedFlags(stranger)];
  await using site = await running([
    ...flags,
    "--watch",
    watch,
    "--notify",
    inbox.url,
    "--alert-after",
    "200ms",
    "--connect-timeout-ms",
    "2000",
  ]);
  await site.status(({ jobs }) => jobs.crawl.last_success);
  const nodeEvents = () => inbox.events(/^node/).map(({ type }) => type);

  isOnline = false;
  const before = controlDials;
  await site.until(() => controlDials >= before + 6, "several checks in the outage");
  assert.deepEqual(nodeEvents(), []);
  const expected = [];
  for (
    const [type, change] of Object.entries({
      node_down: { isUp: false },
      node_up: { isUp: true },
      node_forked: { tip: TIPS[2] },
      node_rejoined: { tip: TIPS[3] },
    })
  ) {
    Object.assign(mine, change);
    isOnline = true;
    expected.push(type);
    await site.until(() => nodeEvents().length >= expected.length, type);
    assert.deepEqual(nodeEvents(), expected);
  }
  const [down, , forked] = inbox.events(/^node/);
  assert.equal(JSON.parse(site.seen.stdout).url, site.url);
  assert.ok(down.text.startsWith(`Attic (${own}) stopped answering`));
  assert.equal(forked.height, TIPS[3].chain.findLastIndex((hash, height) => hash === TIPS[2].chain[height]));
  assert.deepEqual((await site.get("/v1/nodes")).json.nodes.map(({ host }) => host), [stranger.host]);
});

Deno.test("only a node on the internet vouches for the way to the internet", async () => {
  const [watched, far, lan, self] = ["11.0.0.1", "12.0.0.1", "192.168.1.2", "127.0.0.1"].map((host) => at(host));
  const verdict = async (node, roster, answering, fail = silence) => {
    const dialer = (endpoint, signal) => {
      if (!answering.some(({ host }) => host === endpoint.host)) return fail(endpoint, signal);
      const [ours, theirs] = pipe();
      servePeer(theirs, NETWORKS.regtest, {}).catch(() => {});
      return Promise.resolve(ours);
    };
    const job = crawlJob({ connectTimeoutMs: 100, handshakeTimeoutMs: 5000 }, dialer);
    return (await testNodes(job, [node], roster, never))[0].status;
  };
  const refused = () => Promise.reject(osError("ECONNREFUSED"));
  assert.equal(await verdict(watched, [far], [far]), "down");
  assert.equal(await verdict(watched, [far, lan, self], [lan, self]), "unknown");
  assert.equal(await verdict(watched, [far], [], refused), "unknown");
  assert.equal(await verdict(watched, [], []), "unknown");
  assert.equal(await verdict(lan, [self], [self]), "unknown");
  assert.equal(await verdict(self, [far], [], refused), "down");
});

fullTest("a failing job and a node that cannot be reached are each reported, and so is their recovery", async () => {
  await using store = await emptyStore("sqlite");
  await using node = recordedNode();
  await using relay = tcpRelay(() => Number(new URL(node.url).port));
  await using inbox = receiver();
  await using peers = new Peers();
  const geoCsv = store.folder.write("countries.csv", "not a database");
  const flags = [
    ...store.flags,
    "--rpc-url",
    relay.through(node.url),
    "--without",
    "index,geo,rich-list",
    ...seedFlags(peers.node()),
  ];
  await using site = await running([...flags, "--geo-csv", geoCsv, "--notify", inbox.url, "--alert-after", "200ms"]);
  const last = (label: string) => inbox.events().findLast((event) => event.label === label);
  await site.until(() => last("crawl")?.type === "job_failing", "the crawl's failure");
  assert.match(last("crawl").text, /countries\.csv/);
  Deno.writeTextFileSync(geoCsv, "127.0.0.0,127.255.255.255,DE\n");
  await site.status(({ jobs }) => jobs.crawl.last_success);
  await site.until(() => last("crawl").type === "job_recovered", "its recovery");
  relay.cut();
  await site.until(() => last("rpc")?.type === "job_failing", "the node's outage");
  relay.up = true;
  await site.until(() => last("rpc").type === "job_recovered", "its end");

  await store.sql("UPDATE job_heartbeats SET last_success = '2020-01-01T00:00:00.000Z'");
  await site.until(() => last("crawl").type === "job_stale", "a stale crawl");
});

Deno.test("a watch file is read as people type or save it, and each bad line is named without its key", () => {
  using folder = scratch();
  const read = (...lines: string[]) => readWatchFile(folder.write("watch.txt", lines.join("\r\n")), NETWORKS.regtest);
  const { watches, problems } = read(
    `\ufeff# Mine`,
    `${RECEIVE.toUpperCase()}\tCold storage # since 2024`,
    `"${MULTISIG.replaceAll(",", ", ")}","Family, 2 of 3"`,
    KEY,
    ",,",
    "[::1]:18444;Attic",
    "node.example.org",
    `${RECEIVE} again`,
  );
  assert.deepEqual([watches.map(({ kind, text, label }) => [kind, text, label]), problems], [[
    ["address", RECEIVE, "Cold storage"],
    ["wallet", MULTISIG, "Family, 2 of 3"],
    ["wallet", KEY, "The wallet on line 4"],
    ["node", "[::1]:18444", "Attic"],
    ["node", "node.example.org", "node.example.org"],
  ], []]);

  const phrase = "legal winner thank year wave sausage worth useful legal winner thank yellow";
  const bad = [
    `Savings ${KEY}`,
    `${RECEIVE} ${CHANGE}`,
    RECEIVE.slice(0, -1),
    phrase,
    "1BitcoinEaterAddressDontSendf59kuE",
    "Attic 127.0.0.1",
  ];
  const mixed = read(...bad, CHANGE);
  assert.deepEqual(mixed.problems.map((text) => Number(/^Line (\d+) /.exec(text)[1])), [1, 2, 3, 4, 5, 6]);
  assert.deepEqual([mixed.watches.length, /tpub|sausage/.test(mixed.problems.join())], [1, false]);
});
