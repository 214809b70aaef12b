import { dirname, join, relative, resolve } from "node:path";
import { statIfVisible } from "../../base/files.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { holdsNode, nodeFilesOf } from "./data_folder.ts";
import { isLoopback, isNamedByAddress, type NodeAddress, type NodeHints } from "./locate.ts";

const BLOCK_FILE = /^blk(\d{5,})\.dat$/;

export interface NodeFolders {
  /** The node's folder for this network. */
  readonly data: string;
  readonly blocks: string;
  /** The owner of the node's files, taken to be the user that it runs as. Undefined if they are not visible. */
  readonly uid: number | undefined;
}

/** Where the node keeps its files. Undefined if the options suggest that it runs on another machine. */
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
  const moved = conf.get("blocksdir", network);
  const blocks = moved ? resolve(moved, relative(top, files.data), "blocks") : join(data, "blocks");
  const cookie = "cookiePath" in address ? statIfVisible(address.cookiePath) : undefined;
  return { data, blocks, uid: (cookie ?? statIfVisible(data) ?? statIfVisible(top))?.uid ?? undefined };
}

/** The numbers of the blk files, in order. */
export function blockFileNumbers(folder: string): number[] {
  const names = Array.from(Deno.readDirSync(folder), ({ name }) => name);
  return names.flatMap((name) => BLOCK_FILE.exec(name)?.[1] ?? []).map(Number).sort((a, b) => a - b);
}

export function blockFilePath(folder: string, prefix: "blk" | "rev", number: number): string {
  return join(folder, `${prefix}${String(number).padStart(5, "0")}.dat`);
}

/** The total size of the blk files. Null if they cannot be listed, or do not hold every block. */
export function rawBlocksBytes(folder: string): number | null {
  try {
    const numbers = blockFileNumbers(folder);
    // Pruning removes the first file. Core keeps the other folder until it has fetched all blocks before its snapshot.
    if (numbers[0] !== 0 || statIfVisible(join(folder, "..", "chainstate_snapshot"))) return null;
    return numbers.reduce((sum, number) => sum + Deno.statSync(blockFilePath(folder, "blk", number)).size, 0);
  } catch {
    return null;
  }
}
