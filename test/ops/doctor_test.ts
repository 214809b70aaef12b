import assert from "node:assert/strict";
import { SimulatedSam, SimulatedSocks } from "../../src/sim/proxies.ts";
import { PASSWORD } from "../../tasks/support/postgres_server.ts";
import { freePort } from "../../tasks/support/process.ts";
import { moveNode, realNodeTest } from "../support/bitcoind.ts";
import { jobFlags, TIPS } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { coinNode } from "../support/coins.ts";
import { scratch } from "../support/fixtures.ts";
import { publishRounds, ROUNDS } from "../support/past.ts";
import { publishCoins } from "../support/site.ts";
import { emptyStore, fullTestEachStore, uniqueName } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

async function doctor(flags: string[], options?) {
  const { code, json, stdout } = await cli(["doctor", ...flags], options);
  const line = ({ verdict, detail, remedy }) => `${verdict}: ${detail}${remedy ? ` -> ${remedy}` : ""}`;
  const said = (name: string) => json.findings.filter(({ check }) => check === name).map(line).join("\n");
  return { code, said, stdout };
}

fullTestEachStore("doctor passes a sound setup and creates nothing, then finds a table in the way", async (store) => {
  await using node = coinNode();
  const fresh = await doctor(jobFlags(store, node));
  assert.equal(fresh.code, 0, fresh.stdout);
  assert.match(fresh.said("index tables"), /^ok: created on first use/);
  assert.deepEqual([...Deno.readDirSync(store.folder.path)], []);
  await publishCoins(store);
  await store.sql(`CREATE TABLE nodes_seen (ip text)${store.engine === "clickhouse" ? " ENGINE = Memory" : ""}`);
  const { code, said } = await doctor(jobFlags(store, node));
  assert.deepEqual([code, said("index tables")], [1, "ok: present and writable"]);
  assert.match(said("crawl tables"), /^fail: .*another shape.*--db-schema/);
});

Deno.test("doctor gives the remedy for each fault of the node", async () => {
  await using store = await emptyStore("sqlite");
  await using node = coinNode();
  const flags = jobFlags(store, node);
  node.rest = false;
  node.whitelist = ["getblockcount", "getblockhash", "getblock"];
  const limited = await doctor(flags);
  assert.equal(limited.code, 0, limited.stdout);
  assert.match(limited.said("rest"), /^warn: .*rest=1/);
  node.whitelist = /rpcwhitelist=\S+:(\S+)$/.exec(limited.said("whitelist"))[1].split(",");
  node.methods.getnetworkinfo = () => ({ version: 280100, subversion: "/Satoshi:28.1.0/" });
  node.methods.getblockchaininfo = () => ({ blocks: 200, headers: 200, pruned: true, pruneheight: 50 });
  const old = await doctor(flags);
  assert.deepEqual([old.code, old.said("whitelist"), node.dumps], [1, "ok: every method is allowed", []]);
  assert.match(old.said("version"), /^fail: .*too old for rich-list/);
  assert.match(old.said("history"), /^fail: .*pruned.*prune=0/);
  node.credentials = "other:other";
  assert.match((await doctor(flags)).said("node"), /^fail: .*refused the credentials/);
});

Deno.test("doctor checks proxies, geo age, descriptors and disk", async () => {
  using folder = scratch();
  await using tor = new SimulatedSocks(() => 1);
  await using sam = new SimulatedSam(() => "TIMEOUT");
  const csv = folder.write("old.csv", "1.0.0.0,1.0.0.255,AU\n");
  Deno.utimeSync(csv, 0, Date.now() / 1000 - 100.5 * 86_400);
  const proxies = ["--tor", tor.address, "--i2p-sam", sam.address, "--proxy", `127.0.0.1:${freePort()}`];
  const under = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"];
  const { code, said } = await doctor(["--data-dir", folder.path, "--geo-csv", csv, "--min-free", "900T", ...proxies], {
    under,
  });
  assert.deepEqual([code, tor.dialled, sam.sessions.size], [1, [], 0]);
  assert.match(said("proxy"), /^ok: --tor .*\nfail: --proxy .*refused.*\nok: --i2p-sam/);
  assert.match(said("geo"), /^warn: .*100 days ago -> .*geo update/);
  assert.match(said("descriptors"), /^warn: the limit is 256.*LimitNOFILE=1404/);
  assert.match(said("disk"), /^fail: .*Make room/);
  assert.match(said("node"), /^warn: none is found/);
});

fullTest("doctor names the grant that a PostgreSQL user lacks, and no password", async () => {
  await using store = await emptyStore("postgres");
  const user = uniqueName();
  await publishCoins(store);
  await store.sql(`CREATE ROLE ${user} LOGIN PASSWORD '${PASSWORD}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC;
    GRANT ALL ON ALL TABLES IN SCHEMA public TO ${user}; REVOKE DELETE ON rich_list FROM ${user}`);
  const { said, stdout } = await doctor([
    "--data-dir",
    store.dataDir,
    "--db",
    store.db.replace("//postgres:", `//${user}:`),
  ]);
  assert.match(said("rich-list tables"), /GRANT DELETE ON rich_list TO/);
  assert.match(said("crawl tables"), /GRANT CREATE ON SCHEMA public TO/);
  assert.match(said("index tables"), /^warn: .*does not own address_stats/);
  assert.ok(!stdout.includes(PASSWORD));
});

fullTest("doctor fails each job whose tables this user may not create or write, and names the command", async () => {
  await using store = await emptyStore("postgres");
  const user = uniqueName();
  await publishCoins(store);
  await publishRounds(store, Object.fromEntries(Object.entries(ROUNDS).slice(0, 1)));
  await store.sql(`CREATE ROLE ${user} LOGIN PASSWORD '${PASSWORD}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC;
    GRANT ALL ON ALL TABLES IN SCHEMA public TO ${user}`);
  const verdicts = async () => {
    const { said } = await doctor(["--data-dir", store.dataDir, "--db", store.db.replace("//postgres:", `//${user}:`)]);
    return ["crawl", "index", "rich-list"].map((which) => said(`${which} tables`));
  };
  // Only the owner could rebuild the index.
  assert.deepEqual((await verdicts()).map((verdict) => verdict.split(":")[0]), ["ok", "warn", "ok"]);
  await store.sql(`DROP TABLE nodes_spans, rich_run_ages; REVOKE UPDATE ON address_ranks FROM ${user}`);
  const [crawl, index, richList] = await verdicts();
  assert.match(crawl, /^fail: .*may not create -> .*GRANT CREATE ON SCHEMA public TO/);
  assert.match(index, /^fail: .*GRANT UPDATE ON address_ranks TO/);
  assert.match(richList, /^fail: .*may not create -> .*GRANT CREATE ON SCHEMA public TO/);
});

const THREE_METHODS = "-rpcwhitelist=__cookie__:getblockcount,getblockhash,getblock,submitblock";
realNodeTest("a real node takes the whitelist line that doctor gives", ["-rest", THREE_METHODS], async (node) => {
  using folder = scratch();
  await moveNode(node, TIPS[0]);
  const flags = [...node.flags, "--data-dir", folder.path, "--min-free", "0"];
  const [line] = /rpcwhitelist=\S+$/.exec((await doctor(flags)).said("whitelist"));
  await node.stop();
  await node.launch(["-rest", `-${line}`]);
  const { code, said } = await doctor(flags);
  assert.deepEqual([code, said("whitelist"), said("rest")], [0, "ok: every method is allowed", "ok: on"]);
});
