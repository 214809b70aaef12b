import { hash } from "node:crypto";
import { i2pText } from "../../src/bitcoin/p2p/endpoint.ts";
import { locate, type Namespace } from "./namespace.ts";

const FLOODFILLS = 4;
const IDENTITY_BYTES = 391;
/** Each bridge is on a router of its own, so a stream has to cross the network. */
export const SAM = { node: "127.0.0.1:7656", crawler: "127.0.0.1:7666" };

const EVERY_ROUTER = [
  "netid = 77",
  "reservedrange = false",
  "nat = false",
  "ipv6 = false",
  "bandwidth = X",
  "log = stdout",
  "loglevel = info",
  "reseed.threshold = 0",
  "reseed.urls =",
  "reseed.yggurls =",
  // The address book stays on, because SAM's lookups use it.
  "addressbook.defaulturl =",
  "addressbook.subscriptions =",
  ...["nettime", "upnp", "ssu2", "http", "httpproxy", "socksproxy"].map((part) => `${part}.enabled = false`),
];

const bridge = (address: string) => ["sam.enabled = true", `sam.port = ${address.split(":")[1]}`];

/** Starts a router that knows the routers in `known`, and adds it to them. */
async function startRouter(namespace: Namespace, known: string[], lines: string[], tunnels: string[] = []) {
  const { folder } = namespace, name = `router${known.length}`;
  // i2pd 2.45 hangs up on loopback whatever `reservedrange` says. It takes this range, which is kept for tests.
  const host = `198.18.${known.length}.1`;
  await namespace.run([locate("ip")!, "address", "add", `${host}/32`, "dev", "lo"]);
  Deno.mkdirSync(folder.at(`${name}/netDb/rA`), { recursive: true });
  for (const other of known) {
    Deno.copyFileSync(folder.at(`${other}/router.info`), folder.at(`${name}/netDb/rA/${other}.dat`));
  }
  const settings = [...EVERY_ROUTER, `host = ${host}`, `address4 = ${host}`, "port = 12000", ...lines];
  namespace.start(name, [
    locate("i2pd")!,
    `--datadir=${folder.at(name)}`,
    `--conf=${folder.write(`${name}.conf`, settings.join("\n"))}`,
    `--tunconf=${folder.write(`${name}.tunnels`, tunnels.join("\n"))}`,
  ]);
  await namespace.until(name, () => namespace.output(name).includes("server tunnels created"));
  known.push(name);
  return name;
}

/** Starts a private I2P network with the bridges of `SAM`. Returns the address of a server tunnel to `port`. */
export async function startI2pNetwork(namespace: Namespace, port: number): Promise<string> {
  const known: string[] = [];
  for (let n = 0; n < FLOODFILLS; n++) await startRouter(namespace, known, ["floodfill = true", "sam.enabled = false"]);
  const tunnel = ["[tunnel]", "type = server", "host = 127.0.0.1", `port = ${port}`, "keys = tunnel.dat"];
  const server = await startRouter(namespace, known, bridge(SAM.node), tunnel);
  await startRouter(namespace, known, bridge(SAM.crawler));
  const keys = Deno.readFileSync(namespace.folder.at(`${server}/tunnel.dat`));
  return i2pText(hash("sha256", keys.subarray(0, IDENTITY_BYTES), "buffer"));
}
