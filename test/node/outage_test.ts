import assert from "node:assert/strict";
import { NEVER } from "../../src/base/abort.ts";
import { silentReporter } from "../../src/base/reporter.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { ChainNode } from "../../src/node/chain_node.ts";
import { locateNode } from "../../src/node/config/locate.ts";
import { privilegedCalls } from "../../src/node/utxo/privileged.ts";
import { SimulatedRpcError } from "../../src/sim/node.ts";
import { recordedNode } from "../support/chain.ts";

function clientOf(node: { url: string }) {
  let nowMs = 0;
  const clock = { wallMs: () => 0, monotonicMs: () => nowMs, sleep: (ms) => Promise.resolve(void (nowMs += ms)) };
  return new ChainNode(locateNode({ rpcUrl: node.url }), {
    waitMs: 60_000,
    clock,
    reporter: silentReporter,
    signal: NEVER,
  });
}

const REST_PATH = `block/${NETWORKS.regtest.genesisHash}.bin`;

Deno.test("a proxy's error is waited out on RPC and REST, from the first contact", async () => {
  await using node = recordedNode();
  node.methods.gettxoutsetinfo = () => "coins";
  for (const status of [429, 500, 502, 503, 504, 522]) {
    for (const body of ["<html>", JSON.stringify({ error: { code: status, message: "upstream" } })]) {
      let requests = 0;
      node.intercept = () => requests++ % 3 < 2 ? new Response(body, { status }) : undefined;
      using client = clientOf(node);
      assert.equal((await client.network()).id, "regtest");
      assert.equal((await client.rest(REST_PATH)).status, 200);
      assert.equal(await privilegedCalls(client, undefined)("gettxoutsetinfo"), "coins");
    }
  }
  node.intercept = () => new Response("", { status: 502 });
  using client = clientOf(node);
  await assert.rejects(client.height(), { name: "NodeUnavailableError", message: /HTTP 502/ });
});

Deno.test("the node's own 500, and a proxy that has no REST, are not waited for", async () => {
  await using node = recordedNode();
  using client = clientOf(node);
  node.intercept = () => Response.json({ result: null, error: { code: -8, message: "no" } }, { status: 500 });
  await assert.rejects(client.height(), { name: "RpcError" });
  for (const [status, body] of [[500, "I/O error reading 00ff\r\n"], [501, ""]]) {
    node.intercept = () => new Response(body, { status });
    assert.equal((await client.rest(REST_PATH)).status, status);
  }
});

Deno.test("a scan waits for the one whose reply was lost", async () => {
  await using node = recordedNode();
  using client = clientOf(node);
  let calls = 0;
  node.methods.scantxoutset = () => {
    if (calls++ < 2) throw new SimulatedRpcError(-8, "Scan already in progress");
    return "scanned";
  };
  assert.equal(await privilegedCalls(client, undefined)("scantxoutset"), "scanned");
});
