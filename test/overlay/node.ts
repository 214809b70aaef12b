import type { Namespace } from "./namespace.ts";

export const NODE_PORT = 18444;
/** Nothing listens here. */
export const CLOSED_PORT = 18499;
const DIAL_NOBODY = "-connect=0 -dnsseed=0 -fixedseeds=0 -natpmp=0 -discover=0 -listenonion=0".split(" ");

/**
 * Starts Bitcoin Core inside and returns its user agent, which has a mark that no other node has.
 * `Bitcoind` would not do: it waits on an RPC port that cannot be reached from out here.
 */
export async function startNode(namespace: Namespace, flags: string[] = []): Promise<string> {
  const [folder, mark] = [namespace.folder.at("node"), crypto.randomUUID().slice(0, 8)];
  Deno.mkdirSync(folder);
  const own = [`-datadir=${folder}`, `-bind=127.0.0.1:${NODE_PORT}`, `-uacomment=${mark}`, "-server=0"];
  namespace.start("node", [Deno.env.get("BITCOIND")!, "-regtest", "-listen", ...DIAL_NOBODY, ...own, ...flags]);
  await namespace.until("the node", () => namespace.output("node").includes("Done loading"));
  return `/Satoshi:${/ version v(\d+\.\d+\.\d+)/.exec(namespace.output("node"))![1]}(${mark})/`;
}
