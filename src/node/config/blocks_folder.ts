import { dirname, join, relative, resolve } from "node:path";
import { sum } from "../../base/counts.ts";
import { statIfVisible } from "../../base/files.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { holdsNode, nodeFilesOf } from "./data_folder.ts";
import { isLoopback, isNamedByAddress, type NodeAddress, type NodeHints } from "./locate.ts";

const BLOCK_FILE = /^blk(\d{5,})\.dat$/;

export interface NodeFolders {
  /** `data` is the node's folder for this network. */
  readonly data: string;
  readonly blocks: string;
  /** The node is taken to run as the owner of its files. `uid` is undefined if the files are not visible. */
  readonly uid: number | undefined;
}

/** Finds the node's folders. Returns undefined if the options suggest that the node runs on another machine. */
export function nodeFoldersOf(hints: NodeHints, address: NodeAddress, network: Network): NodeFolders | undefined {
  const cookieFolder = hints.bitcoinDir === undefined && hints.rpcCookie !== undefined
    ? resolve(dirname(hints.rpcCookie))
    : undefined;
  const bitcoinDir = cookieFolder === undefined ? hints.bitcoinDir : resolve(cookieFolder, network.subfolder && "..");
  const files = nodeFilesOf({ ...hints, bitcoinDir }, network);
  // bitcoin.conf may name a non-loopback address that still belongs to this machine.
  const isLocal = isLoopback(address.url) || (!isNamedByAddress(hints) && holdsNode(files));
  if (hints.bitcoinDir === undefined && !isLocal) return undefined;
  const { top, conf } = files;
  const data = cookieFolder ?? files.data;
  const blocksdir = conf.get("blocksdir", network);
  const blocks = blocksdir ? resolve(blocksdir, relative(top, files.data), "blocks") : join(data, "blocks");
  const cookie = "cookiePath" in address ? statIfVisible(address.cookiePath) : undefined;
  return { data, blocks, uid: (cookie ?? statIfVisible(data) ?? statIfVisible(top))?.uid ?? undefined };
}

/** Returns the numbers of the blk files, in ascending order. */
export function blockFileNumbers(folder: string): number[] {
  const names = Array.from(Deno.readDirSync(folder), ({ name }) => name);
  return names.flatMap((name) => BLOCK_FILE.exec(name)?.[1] ?? []).map(Number).sort((a, b) => a - b);
}

export function blockFilePath(folder: string, prefix: "blk" | "rev", number: number): string {
  return join(folder, `${prefix}${String(number).padStart(5, "0")}.dat`);
}

/** Returns the total size of the blk files, or null if they cannot be listed or do not hold every block. */
export function rawBlocksBytes(folder: string): number | null {
  try {
    const numbers = blockFileNumbers(folder);
    // Pruning removes the first file. `chainstate_snapshot` exists until Core has fetched all blocks below its
    // snapshot.
    if (numbers[0] !== 0 || statIfVisible(join(folder, "..", "chainstate_snapshot"))) return null;
    return sum(numbers.map((number) => Deno.statSync(blockFilePath(folder, "blk", number)).size));
  } catch {
    return null;
  }
}
