/** Finds what the systemd units must hide. systemd takes no patterns, so each path has to be named. */
import { isAbsolute, join, relative, resolve } from "node:path";
import { namesIn, readFully, statIfVisible } from "../base/files.ts";
import { NETWORKS } from "../bitcoin/networks.ts";
import { customSignetsIn, type FolderHints, nodeFilesOf, readBitcoinConf } from "../node/config/data_folder.ts";

const NODES_OWN_FOLDERS = /^(blocks|chainstate(_snapshot)?|indexes|wallets|regtest|signet(_[\da-f]{8})?|testnet\d)$/;
/** A wallet's name may hold slashes, so its folder may be nested. */
const DEPTH_MAX = 3;
const SQLITE_HEADER = "SQLite format 3\0";
/** Berkeley DB's magic number, at byte 12 of a legacy wallet. */
const BTREE_MAGIC = 0x00053162;

/** Where wallets go by default on each network, whether or not there are any yet. */
export function usualWalletPaths(top: string): string[] {
  return Object.values(NETWORKS).flatMap(({ subfolder }) => walletPathsIn(join(top, subfolder)));
}

function walletPathsIn(data: string): string[] {
  return [join(data, "wallets"), join(data, "wallet.dat")];
}

/** The node's own files are neither SQLite nor Berkeley DB, so one that is must be a wallet or a backup of one. */
function isWalletFile(path: string): boolean {
  const head = new Uint8Array(16);
  try {
    using file = Deno.openSync(path);
    readFully(file, path, head);
  } catch {
    return false;
  }
  const magics = [true, false].map((littleEndian) => new DataView(head.buffer).getUint32(12, littleEndian));
  return new TextDecoder().decode(head) === SQLITE_HEADER || magics.includes(BTREE_MAGIC);
}

function walletFolders(folder: string, depth: number): string[] {
  if (statIfVisible(join(folder, "wallet.dat")) !== undefined) return [folder];
  return depth === DEPTH_MAX ? [] : namesIn(folder).flatMap((name) => walletFolders(join(folder, name), depth + 1));
}

/** Without a `wallets` folder, Core keeps wallets among its other files. `database` holds a legacy wallet's log. */
function walletsAmongFiles(folder: string): string[] {
  return namesIn(folder).filter((name) => !NODES_OWN_FOLDERS.test(name)).flatMap((name) => {
    const path = join(folder, name);
    if (statIfVisible(path)?.isFile) return isWalletFile(path) ? [path] : [];
    return name === "database" ? [path] : walletFolders(path, 1);
  });
}

/** The wallets that settings.json lists for loading at start-up. */
function savedWallets(data: string): string[] {
  try {
    return [JSON.parse(Deno.readTextFileSync(join(data, "settings.json"))).wallet ?? []].flat().map(String);
  } catch {
    return [];
  }
}

/** The places of this node's wallets on every network, as far as this user can see them now. */
export function findWallets(hints: FolderHints & { readonly bitcoinDir: string }): string[] {
  const conf = readBitcoinConf(hints);
  const networks = Object.values(NETWORKS);
  const datadirs = networks.flatMap((network) => conf.get("datadir", network) || []);
  const tops = [...new Set([hints.bitcoinDir, ...datadirs].map((path) => resolve(path)))];
  const dataFolders = tops.flatMap((top) => [
    ...networks.map(({ subfolder }) => join(top, subfolder)),
    ...[...customSignetsIn(top), conf.signet()].filter((network) => network !== NETWORKS.signet)
      .map(({ magic }) => join(top, `signet_${magic}`)),
  ]);
  const named = networks.flatMap((network) => {
    const settings = nodeFilesOf(hints, network).conf;
    return [...settings.all("walletdir", network), ...settings.all("wallet", network)];
  }).concat(dataFolders.flatMap(savedWallets)).filter(isAbsolute).map((path) => resolve(path));
  // Hiding a folder that holds the node's data would hide its cookie and blocks too.
  const holdsData = (folder: string): boolean => dataFolders.some((data) => !relative(folder, data).startsWith(".."));
  return [...dataFolders.flatMap(walletPathsIn), ...named.filter((path) => !holdsData(path))]
    .concat([...dataFolders, ...named.filter(holdsData)].flatMap(walletsAmongFiles));
}
