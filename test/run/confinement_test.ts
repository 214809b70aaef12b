/** The crawler and the server can reach the node's wallets neither as files nor over RPC. */
import assert from "node:assert/strict";
import { commandLine, withRuntimeFiles } from "../../src/app/run/runtime.ts";
import { NodeProxy } from "../../src/node/rpc/proxy.ts";
import { locateNode } from "../../src/node/config/locate.ts";
import { CHECKOUT, run } from "../../tasks/support/process.ts";
import { recordedNode } from "../support/chain.ts";
import { cli } from "../support/cli.ts";
import { scratch } from "../support/fixtures.ts";
import { LOCAL_FLAGS, Peers, seedFlags } from "../support/peers.ts";
import { childrenOf, running } from "../support/running.ts";
import { fullTest } from "../support/suite.ts";

/** A wallet's contents would show in the results, if a job could read them as a geo database. */
const WALLET = "127.0.0.0,127.255.255.255,KP\n";

fullTest("neither the crawler nor the server can read a wallet that is made later, in an odd place", async () => {
  using home = scratch();
  await using node = recordedNode();
  await using peers = new Peers();
  const env = { HOME: home.path, BITCENSUS_RPC_URL: node.url }, seeds = seedFlags(peers.node());
  await using site = await running(["--without", "geo,index,rich-list", "--every", "1s", ...seeds], { env });
  await site.status(({ jobs }) => jobs.crawl.last_success);
  const server = (await childrenOf(site.pid)).get("serve");
  const known = await run("sh", ["-c", `cat /proc/${server}/environ /proc/${server}/cmdline`]);
  assert.deepEqual([known.includes("run-job"), known.includes(node.credentials)], [true, false]);

  Deno.mkdirSync(home.at("Documents"));
  const geoDir = home.at(".local/state/bitcensus/geo");
  Deno.symlinkSync(home.write("Documents/savings.dat", WALLET), `${geoDir}/planted.csv`);
  await site.said(/crawl: failed.*planted\.csv.*permission denied/i);
  await site.until(async () => {
    assert.doesNotMatch((await site.get("/v1/nodes")).text, /KP/);
    return /serve: .*planted\.csv.*permission denied/i.test(site.seen.stderr);
  }, "the server's refusal");

  const unconfined = await cli(["crawl", "--no-publish", ...LOCAL_FLAGS, ...seeds, "--getaddr-timeout-ms=0"], { env });
  assert.deepEqual(unconfined.json.countries, { KP: 1 });
});

Deno.test("the kernel holds a confined process to its paths, whatever code it comes to run", async () => {
  using own = scratch();
  using node = scratch();
  const [wallet, result] = [node.write("wallet.dat", "keys"), own.write("result", "figures")];
  const attempts = [
    `cat ${result}`,
    `echo more >> ${result}`,
    `cat ${wallet}`,
    `ls ${node.path}`,
    `truncate -s 0 ${wallet}`,
    `ln ${wallet} ${own.at("hard")}`,
    `ln -s ${wallet} ${own.at("soft")}`,
    `cat /proc/${Deno.pid}/environ`,
    `cat /proc/${Deno.pid}/cmdline`,
    `touch ${CHECKOUT}/planted`,
  ];
  const script = attempts.map((attempt) => `if (${attempt}) >/dev/null 2>&1; then echo yes; else echo no; fi`).join(
    "\n",
  );
  const given = [["/bin/sh", "-c", script], withRuntimeFiles({ read: [], write: [own.path] })].map((each) =>
    JSON.stringify(each)
  );
  const code = `(await import("./src/ops/landlock.ts")).execConfined(${given}, () => console.log("no Landlock"))`;
  const answers = await run(Deno.execPath(), ["eval", code], { cwd: CHECKOUT });
  assert.deepEqual(answers.trim().split("\n"), ["yes", "yes", ...Array(8).fill("no")]);
});

Deno.test("the runtime holds it to them too, for a kernel without Landlock", async () => {
  using own = scratch();
  using node = scratch();
  const lookUp = (path: string) => {
    const [program, ...args] = commandLine(["geo", "lookup", "127.0.0.1", "--geo-dir", own.path, "--geo-csv", path], {
      read: [],
      write: [own.path],
    });
    return run(program, args);
  };
  await assert.rejects(lookUp(node.write("wallet.dat", WALLET)), /no geo database/);
  assert.match(await lookUp(own.write("countries.dat", WALLET)), /KP/);
});

Deno.test("the proxy passes on only the calls that a login was given", async () => {
  await using node = recordedNode();
  const asked = [];
  node.intercept = (what) => void asked.push(what);
  await using proxy = new NodeProxy(() => locateNode({ rpcUrl: node.url }));
  const { origin, username, password } = new URL(proxy.urlFor(["getblockcount"]));
  const call = (method: string) => JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: [] });
  const send = async (body?: string, { path = "/", login = `${username}:${password}` } = {}) => {
    const response = await fetch(origin + path, {
      method: body ? "POST" : "GET",
      body,
      headers: { authorization: `Basic ${btoa(login)}` },
    });
    return [response.status, await response.text()];
  };
  assert.deepEqual(await send(call("getblockcount")), [200, '{"jsonrpc":"2.0","id":1,"result":200}']);
  for (const body of [call("listdescriptors"), `[${call("getblockcount")},${call("backupwallet")}]`, "[]", "{"]) {
    assert.deepEqual(await send(body), [403, ""], body);
  }
  assert.deepEqual(await send(call("getblockcount"), { login: node.credentials }), [401, ""]);
  assert.deepEqual(await send(undefined, { path: "/rest/mempool/contents.json", login: "" }), [401, ""]);
  // Core takes the first of two equal keys, and JSON.parse the last.
  await send(call("getblockcount").replace("{", '{"method":"listdescriptors",'), { path: "/wallet/savings" });
  assert.deepEqual(asked, ["getblockcount", "getblockcount"]);
});
