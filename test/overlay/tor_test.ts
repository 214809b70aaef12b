import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { onionText } from "../../src/bitcoin/p2p/endpoint.ts";
import { crawlInside, probeInside } from "./crawler.ts";
import { CLOSED_PORT, NODE_PORT, startNode } from "./node.ts";
import { overlayTest } from "./overlay_case.ts";
import { SOCKS, startTorNetwork } from "./tor_network.ts";

/** From a real key, because Tor refuses any other without looking for it. */
const unpublishedOnion = () =>
  onionText(generateKeyPairSync("ed25519").publicKey.export({ type: "spki", format: "der" }).subarray(-32));

overlayTest("a private network of real Tor", ["tor", "tor-gencert"], async (namespace, test) => {
  const userAgent = await startNode(namespace);
  const [live, down] = await startTorNetwork(namespace, NODE_PORT, [NODE_PORT, CLOSED_PORT]);
  const through = (socks: string) => ["--tor", socks, "--tor-timeout-ms", "30000"];
  const probe = (host: string, flags = through(SOCKS.plain)) => probeInside(namespace, `${host}:${NODE_PORT}`, flags);
  const crawl = (hosts: string[], flags: string[]) =>
    crawlInside(namespace, hosts.map((host) => `${host}:${NODE_PORT}`), flags);
  await namespace.until("the node's onion", async () => (await probe(live)).status === "reachable");
  await namespace.until("the other onion", async () => (await probe(down)).reason === "ProxyRefused");

  for (const transport of ["v1", "v2"]) {
    const flags = [...through(SOCKS.plain), "--transport", transport];
    await test.step(`probe and crawl reach the node over ${transport}`, async () => {
      const { status, node } = await probe(live, flags);
      assert.deepEqual([status, node?.user_agent, node?.transport], ["reachable", userAgent, transport]);
      const { code, summary, nodes } = await crawl([live], flags);
      assert.deepEqual(nodes, [{ host: live, network: "onion", user_agent: userAgent, transport }]);
      assert.deepEqual([code, summary.complete], [0, true]);
    });
  }

  const dead = [
    ["an onion whose node is down", down, SOCKS.plain, "GeneralFailure"],
    ["an onion whose node is down, with ExtendedErrors,", down, SOCKS.extendedErrors, "GeneralFailure"],
    ["an unpublished onion", unpublishedOnion(), SOCKS.plain, "HostUnreachable"],
    ["an unpublished onion, with ExtendedErrors,", unpublishedOnion(), SOCKS.extendedErrors, "NotPublished"],
  ];
  for (const [what, host, socks, reason] of dead) {
    await test.step(`${what} fails as ${reason} in a complete run`, async () => {
      const { code, summary, nodes } = await crawl([live, host], through(socks));
      assert.deepEqual([summary.failures, summary.not_tested], [{ [reason]: 1 }, {}]);
      assert.deepEqual([code, summary.complete, summary.tested, nodes.map(({ host }) => host)], [0, true, 2, [live]]);
    });
  }

  await test.step("--tor-circuits decides whether dials queue inside Tor", async () => {
    const queued = () => namespace.output("client").includes("client circuits pending");
    const burst = (circuits: number) => {
      const flags = [...through(SOCKS.extendedErrors), "--rate", "10000", "--tor-circuits", `${circuits}`];
      return crawl([live, ...Array.from({ length: 48 }, unpublishedOnion)], flags);
    };
    // Well under Tor's 32, because its own circuits count too.
    const { summary } = await burst(16);
    assert.deepEqual([summary.reachable, summary.tested, queued()], [1, 49, false]);
    await burst(128);
    assert.ok(queued());
  });
});
