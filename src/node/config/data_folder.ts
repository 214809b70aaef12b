/** Finds where a local node keeps its settings, its cookie and each network's files. */
import { join, resolve } from "node:path";
import { homeFolder, isDenied, namesIn, statIfVisible } from "../../base/files.ts";
import { type Network, networkByMagic, NETWORKS } from "../../bitcoin/networks.ts";
import { BitcoinConf } from "./bitcoin_conf.ts";

export interface FolderHints {
  readonly bitcoinDir?: string;
  readonly bitcoinConf?: string;
}

export interface NodeFiles {
  readonly conf: BitcoinConf;
  /** `top` is the node's data folder, after any `datadir=` has been applied. */
  readonly top: string;
  /** `data` is this network's subfolder of `top`. */
  readonly data: string;
  readonly cookiePath: string;
}

export function bitcoinDirOf(hints: FolderHints): string {
  const standard = Deno.build.os === "darwin" ? "Library/Application Support/Bitcoin" : ".bitcoin";
  return resolve(hints.bitcoinDir ?? join(homeFolder() ?? "/nonexistent", standard));
}

/** Reads `bitcoin.conf` and its includes for `network`, which defaults to the one that the file selects. */
export function readBitcoinConf(hints: FolderHints, network?: Network): BitcoinConf {
  const conf = new BitcoinConf();
  const folder = bitcoinDirOf(hints);
  conf.read(hints.bitcoinConf ?? join(folder, "bitcoin.conf"), { required: hints.bitcoinConf !== undefined });
  conf.readIncludes(folder, network ?? conf.network() ?? NETWORKS.mainnet);
  return conf;
}

/** Returns the network for a subfolder name of Core's, such as `testnet4` or `signet_54d26fbd`. */
export function networkOfSubfolder(name: string): Network | undefined {
  const magic = /^signet_([\da-f]{8})$/.exec(name)?.[1];
  return magic === undefined
    ? Object.values(NETWORKS).find(({ subfolder }) => subfolder === name)
    : networkByMagic(magic);
}

export function customSignetsIn(top: string): Network[] {
  return namesIn(top).filter((name) => name.startsWith("signet_")).flatMap((name) => networkOfSubfolder(name) ?? []);
}

function exists(path: string): boolean {
  return statIfVisible(path) !== undefined;
}

function filesIn(top: string, conf: BitcoinConf, network: Network): NodeFiles {
  // Newer versions of Core give each custom signet a folder. Older ones keep any signet in `signet`.
  const magic = (network === NETWORKS.signet ? conf.signet() : network).magic;
  const folders = [...network.name === "signet" ? [`signet_${magic}`] : [], network.subfolder]
    .map((name) => join(top, name));
  const data = folders.find((folder) => exists(join(folder, ".cookie"))) ?? folders.find(exists) ?? folders.at(-1)!;
  return { conf, top, data, cookiePath: resolve(data, conf.get("rpccookiefile", network) || ".cookie") };
}

/** Tells whether a node has run on this network in this folder, as far as this user can see. */
export function holdsNode({ data, cookiePath }: NodeFiles): boolean {
  return exists(cookiePath) || exists(join(data, "blocks"));
}

export function nodeFilesOf(
  hints: FolderHints,
  network: Network,
  conf: BitcoinConf = readBitcoinConf(hints, network),
): NodeFiles {
  const here = filesIn(bitcoinDirOf(hints), conf, network);
  const datadir = conf.get("datadir", network);
  // If the configured datadir does not exist here, it is probably a path inside the node's container.
  if (!datadir || !(exists(datadir) || isDenied(datadir))) return here;
  const moved = filesIn(resolve(datadir), conf, network);
  // A node started with -datadir ignores the datadir in bitcoin.conf, so look for signs of a node in this folder. In
  // the default folder only a cookie counts, because old blocks are often left there after a move.
  const ignoresDatadir = hints.bitcoinDir === undefined
    ? exists(here.cookiePath) && !exists(moved.cookiePath)
    : exists(join(here.data, ".cookie")) || exists(join(here.data, "blocks"));
  return ignoresDatadir ? here : moved;
}
