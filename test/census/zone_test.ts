import assert from "node:assert/strict";
import { Geo } from "../../src/geo/geo.ts";
import { debianProgram, freePort, run } from "../../tasks/support/process.ts";
import { cli } from "../support/cli.ts";
import { until } from "../support/fixtures.ts";
import { core, DOWN, publishRounds } from "../support/past.ts";
import { emptyStore } from "../support/stores.ts";
import { fullTest } from "../support/suite.ts";

const ORIGIN = "seed.example.org";
const hoursAgo = (hours) => new Date(Date.now() - hours * 3_600_000).toISOString().slice(0, -1);
const exportZone = (store, ...more) =>
  cli(["export", "zone", "--origin", ORIGIN, "--name-server", "ns.example.org", ...store.flags, ...more]);
/** The first number of an address is its operator. */
const geo = new Geo([{ path: "", lookup: ({ host }) => ({ asn: parseInt(host) }) }]);
const hosts = (count, name) => Object.fromEntries(Array.from({ length: count }, (_, n) => [name(n), core(30)]));

fullTest("NSD serves the zone, and dig reads good nodes from it, one for each operator", async () => {
  await using store = await emptyStore("sqlite");
  const nodes = {
    ...hosts(200, (n) => `11.${n}.0.1`),
    ...hosts(30, (n) => `${20 + n}.0.0.1`),
    ...hosts(20, (n) => `2a${10 + n}::1`),
    "60.0.0.1": core(30, { services: "1032" }),
    "61.0.0.1": core(30, { chain: "other", forkHeight: 1 }),
    "62.0.0.1": core(30, { chain: "behind" }),
    "63.0.0.1": core(30, { services: "73" }),
  };
  const flapping = (result) => ({ ...nodes, "64.0.0.1": result });
  const rounds = {
    [hoursAgo(2)]: flapping(core(30)),
    [hoursAgo(1)]: flapping(DOWN),
    [hoursAgo(0)]: flapping(core(30)),
  };
  await publishRounds(store, rounds, { port: 18444, geo });
  assert.equal((await exportZone(store, "--out", store.folder.at("seed.zone"))).code, 0);
  assert.doesNotMatch(Deno.readTextFileSync(store.folder.at("seed.zone")), / 6[124]\.0\.0\.1/);

  const [nsd, dig, port] = [
    await debianProgram("nsd", "nsd"),
    await debianProgram("dig", "bind9-dnsutils"),
    freePort(),
  ];
  const files = ["pidfile", "xfrdfile", "zonelistfile", "logfile"].map((name) => `${name}: "${store.folder.at(name)}"`);
  const config = store.folder.write(
    "nsd.conf",
    `server:\n ip-address: 127.0.0.1@${port}\n username: ""\n database: ""\n ${files.join("\n ")}
remote-control:\n control-enable: no\nzone:\n name: ${ORIGIN}\n zonefile: "${store.folder.at("seed.zone")}"\n`,
  );
  await using _server = new Deno.Command(nsd, { args: ["-d", "-c", config], stderr: "null" }).spawn();
  const ask = async (name, type) =>
    (await run(dig, ["@127.0.0.1", "-p", `${port}`, "+short", "+noedns", "+ignore", "+tries=1", name, type]))
      .split("\n").filter(Boolean);
  await until(() => ask(ORIGIN, "NS").then((found) => found[0] === "ns.example.org.", () => false));
  for (const name of [ORIGIN, `x9.${ORIGIN}`]) {
    const found = await ask(name, "A");
    assert.equal(new Set(found.map((host) => parseInt(host))).size, 22);
    assert.ok(!found.includes("60.0.0.1"));
    assert.equal((await ask(name, "AAAA")).length, 13);
  }
  assert.deepEqual(await ask(`x49.${ORIGIN}`, "A"), ["63.0.0.1"]);
});

Deno.test("a stale or collapsed census, or one that knows no chain, leaves the old zone as it is", async () => {
  const many = hosts(10, (n) => `${20 + n}.0.0.1`);
  for (
    const [rounds, cause] of [
      [{ [hoursAgo(72)]: many }, /days? old|h old/],
      [{ [hoursAgo(1)]: many, [hoursAgo(0)]: hosts(4, (n) => `${20 + n}.0.0.1`) }, /under half/],
      [{ [hoursAgo(0)]: { "20.0.0.1": core(30, { chain: undefined }) } }, /which chain/],
    ]
  ) {
    await using store = await emptyStore("sqlite");
    await publishRounds(store, rounds, { port: 18444, geo });
    const zone = store.folder.write("seed.zone", "old"), { code, stderr } = await exportZone(store, "--out", zone);
    assert.match(stderr, cause);
    assert.deepEqual([code, Deno.readTextFileSync(zone)], [1, "old"]);
  }
});
