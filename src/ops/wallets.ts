/** Finds the wallet files that the systemd unit must hide. systemd takes no patterns, so each path has to be named. */
import { isAbsolute, join, resolve } from "node:path";
import { isWithin, namesIn, readFully, statIfVisible } from "../base/files.ts";
import { NETWORKS } from "../bitcoin/networks.ts";
import { customSignetsIn, type FolderHints, nodeFilesOf, readBitcoinConf } from "../node/config/data_folder.ts";

const STANDARD_SUBFOLDERS = /^(blocks|chainstate(_snapshot)?|indexes|wallets|regtest|signet(_[\da-f]{8})?|testnet\d)$/;
/** A wallet's name may hold slashes, so its folder may be nested. */
const DEPTH_MAX = 3;
const SQLITE_HEADER = "SQLite format 3\0";
/** A legacy wallet has Berkeley DB's magic number at byte 12. */
const BTREE_MAGIC = 0x00053162;

/** Returns the default wallet paths of every network, whether or not they exist yet. */
export function usualWalletPaths(bitcoinDir: string): string[] {
  return Object.values(NETWORKS).flatMap(({ subfolder }) => walletPathsIn(join(bitcoinDir, subfolder)));
}

function walletPathsIn(dataFolder: string): string[] {
  return [join(dataFolder, "wallets"), join(dataFolder, "wallet.dat")];
}

/** The node's own files are neither SQLite nor Berkeley DB, so any such file must be a wallet or a backup of one. */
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
  return namesIn(folder).filter((name) => !STANDARD_SUBFOLDERS.test(name)).flatMap((name) => {
    const path = join(folder, name);
    if (statIfVisible(path)?.isFile) return isWalletFile(path) ? [path] : [];
    return name === "database" ? [path] : walletFolders(path, 1);
  });
}

/** Returns the wallets that settings.json lists for loading at start-up. */
function savedWallets(dataFolder: string): string[] {
  try {
    return [JSON.parse(Deno.readTextFileSync(join(dataFolder, "settings.json"))).wallet ?? []].flat().map(String);
  } catch {
    return [];
  }
}

/** Returns the paths of this node's wallets on every network, as far as this user can see them. */
export function findWallets(hints: FolderHints & { readonly bitcoinDir: string }): string[] {
  const conf = readBitcoinConf(hints);
  const networks = Object.values(NETWORKS);
  const datadirs = networks.flatMap((network) => conf.get("datadir", network) || []);
  const bitcoinDirs = [...new Set([hints.bitcoinDir, ...datadirs].map((path) => resolve(path)))];
  const dataFolders = bitcoinDirs.flatMap((bitcoinDir) => [
    ...networks.map(({ subfolder }) => join(bitcoinDir, subfolder)),
    ...[...customSignetsIn(bitcoinDir), conf.signet()].filter((network) => network !== NETWORKS.signet)
      .map(({ magic }) => join(bitcoinDir, `signet_${magic}`)),
  ]);
  const configuredPaths = networks.flatMap((network) => {
    const settings = nodeFilesOf(hints, network).conf;
    return [...settings.all("walletdir", network), ...settings.all("wallet", network)];
  }).concat(dataFolders.flatMap(savedWallets)).filter(isAbsolute).map((path) => resolve(path));
  // Hiding a folder that holds the node's data would hide its cookie and blocks too.
  const holdsData = (folder: string): boolean => dataFolders.some((dataFolder) => isWithin(dataFolder, folder));
  return [...dataFolders.flatMap(walletPathsIn), ...configuredPaths.filter((path) => !holdsData(path))]
    .concat([...dataFolders, ...configuredPaths.filter(holdsData)].flatMap(walletsAmongFiles));
}
