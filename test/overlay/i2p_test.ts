import assert from "node:assert/strict";
import { i2pText } from "../../src/bitcoin/p2p/endpoint.ts";
import { crawlInside, probeInside } from "./crawler.ts";
import { SAM, startI2pNetwork } from "./i2p_network.ts";
import { CLOSED_PORT, startNode } from "./node.ts";
import { overlayTest } from "./overlay_case.ts";

const THROUGH_SAM = ["--i2p-sam", SAM.crawler];
/** i2pd first checks whether a new session is ready after this long. */
const SESSION_MS = 20_000;

// Each command waits for a session of its own, so commands run side by side.
overlayTest("a private network of real i2pd", ["i2pd"], async (namespace, test) => {
  const down = await startI2pNetwork(namespace, CLOSED_PORT);
  const userAgent = await startNode(namespace, [`-i2psam=${SAM.node}`]);
  const announced = () => /my address=(\w+\.b32\.i2p)/.exec(namespace.output("node"))?.[1];
  await namespace.until("the node's session", announced);
  const [live, unpublished] = [announced()!, i2pText(crypto.getRandomValues(new Uint8Array(32)))];

  let probes = [];
  await namespace.until("both lease sets", async () => {
    probes = await Promise.all([live, down].map((host) => probeInside(namespace, host, THROUGH_SAM)));
    return probes.every(({ status, reason }) => status !== "not tested" && reason !== "NotPublished");
  });
  await test.step("probe reaches the node, and fails a tunnel whose node is down", () => {
    assert.deepEqual(probes.map(({ status, reason, node }) => [status, reason, node?.user_agent]), [
      ["reachable", null, userAgent],
      ["failed", "EndOfStream", undefined],
    ]);
  });

  const crawl = (hosts: string[], transport: string) =>
    crawlInside(namespace, hosts, [...THROUGH_SAM, "--transport", transport]);
  const [v1, v2, withDown, withUnpublished] = await Promise.all([
    crawl([live], "v1"),
    crawl([live], "v2"),
    crawl([live, down], "auto"),
    crawl([live, unpublished], "auto"),
  ]);

  for (const [transport, { code, summary, nodes }] of Object.entries({ v1, v2 })) {
    await test.step(`crawl reaches the node over ${transport}`, () => {
      assert.deepEqual(nodes, [{ host: live, network: "i2p", user_agent: userAgent, transport }]);
      assert.deepEqual([code, summary.complete], [0, true]);
    });
  }

  await test.step("the wait for the session is not the node's latency", () => {
    assert.ok(v1.summary.median_latency_ms < SESSION_MS, `The latency is ${v1.summary.median_latency_ms} ms`);
  });

  const dead = [
    // i2pd says OK as soon as it has the lease set, and closes the stream when the far end refuses.
    ["a tunnel whose node is down", withDown, "EndOfStream"],
    ["an unpublished address", withUnpublished, "NotPublished"],
  ] as const;
  for (const [what, { code, summary, nodes }, reason] of dead) {
    await test.step(`${what} fails as ${reason} in a complete run`, () => {
      assert.deepEqual([summary.failures, summary.not_tested], [{ [reason]: 1 }, {}]);
      assert.deepEqual([code, summary.complete, summary.tested, nodes.map(({ host }) => host)], [0, true, 2, [live]]);
    });
  }
});
