import { dirname, join, resolve } from "node:path";
import { statIfVisible } from "../base/files.ts";
import type { Network } from "../bitcoin/networks.ts";
import { bitcoinDirOf, isLoopback, type NodeAddress, type NodeHints, readBitcoinConf } from "./locate.ts";

const BLOCK_FILE = /^blk(\d{5,})\.dat$/;

export interface NodeFolders {
  /** The node's folder for this network. */
  readonly data: string;
  readonly blocks: string;
  /** Who owns it, which is who the node runs as. Undefined if this user cannot see. */
  readonly uid: number | undefined;
}

/** Where the node keeps its files. Undefined if it is on another box, as far as anything says. */
export function nodeFoldersOf(hints: NodeHints, address: NodeAddress, network: Network): NodeFolders | undefined {
  if (hints.bitcoinDir === undefined && !isLoopback(address.url)) return undefined;
  const byCookie = hints.bitcoinDir === undefined && hints.rpcCookie !== undefined;
  const data = resolve(byCookie ? dirname(hints.rpcCookie!) : join(bitcoinDirOf(hints), network.subfolder));
  const top = byCookie ? resolve(data, network.subfolder && "..") : bitcoinDirOf(hints);
  const moved = readBitcoinConf(top, network).get("blocksdir");
  const blocks = moved === undefined ? join(data, "blocks") : resolve(moved, network.subfolder, "blocks");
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

/** The size of the blk files. Null if they cannot be listed, or the first is gone. */
export function rawBlocksBytes(folder: string): number | null {
  try {
    const numbers = blockFileNumbers(folder);
    if (numbers[0] !== 0) return null;
    return numbers.reduce((sum, number) => sum + Deno.statSync(blockFilePath(folder, "blk", number)).size, 0);
  } catch {
    return null;
  }
}
