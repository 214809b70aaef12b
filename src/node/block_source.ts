import { BitcensusError, messageOf } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import { type BlockBytes, readHeader } from "../bitcoin/block.ts";
import { blockBytesOf, type VerboseBlock } from "../bitcoin/block_json.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { BlockId, ChainNode } from "./chain_node.ts";
import type { BlockFiles } from "./files/masked_file.ts";
import { openBlockFiles } from "./files/open.ts";
import { replyText } from "./http.ts";

export const SOURCE_CHOICES = ["auto", "files", "rest", "rpc"] as const;
export type SourceChoice = typeof SOURCE_CHOICES[number];
/** How the node is asked for a block. Only a scan reads files, and it asks for what they lack. */
export type SourceName = "rest" | "rpc";

export interface Block extends BlockBytes, BlockId {
  readonly parent: string;
}

export const REST_REMEDY = "run Bitcoin Core 30 or newer with rest=1";

async function restBytes(node: ChainNode, path: string): Promise<Uint8Array> {
  const reply = await node.rest(path);
  if (reply.status === 200) return reply.body;
  throw new BitcensusError(
    `The node answered HTTP ${reply.status}: ${replyText(reply) || `REST is off; ${REST_REMEDY}`}`,
  );
}

async function fetchBytes(node: ChainNode, source: SourceName, hash: string): Promise<BlockBytes> {
  if (source === "rpc") return blockBytesOf(await node.call<VerboseBlock>("getblock", hash, 3));
  return { block: await restBytes(node, `block/${hash}.bin`), spent: await restBytes(node, `spenttxouts/${hash}.bin`) };
}

/** Fetches a block unless it is `atHand`, checks that it is the one asked for, and hands it to `read`. */
export async function withBlock<T>(
  { node, source }: { readonly node: ChainNode; readonly source: SourceName },
  { height, hash }: BlockId,
  read: (block: Block) => T,
  atHand?: BlockBytes,
): Promise<T> {
  try {
    const bytes = atHand ?? await fetchBytes(node, source, hash);
    const header = readHeader(bytes.block);
    if (header.hash !== hash) throw new BitcensusError(`Its header hashes to ${header.hash}`);
    return read({ ...bytes, height, hash, parent: header.parent });
  } catch (error) {
    if (error instanceof BitcensusError && !node.signal.aborted) {
      error.message = `Cannot read block ${height} (${hash}). ${messageOf(error)}`;
    }
    throw error;
  }
}

export async function restIsOn(node: ChainNode, network: Network): Promise<boolean> {
  const probe = await node.rest(`spenttxouts/${network.genesisHash}.bin`);
  return probe.status === 200 && probe.body.toHex() === "0100";
}

/** Settles how the node is asked. `reporter` is told, unless that was the choice. */
export async function chooseSource(
  node: ChainNode,
  { wanted, network }: { wanted: SourceChoice; network: Network },
  reporter: Reporter,
): Promise<SourceName> {
  if (wanted === "rpc") return wanted;
  if (await restIsOn(node, network)) {
    if (wanted !== "rest") reporter.note("Reading blocks over REST");
    return "rest";
  }
  if (wanted === "rest") {
    throw new BitcensusError(`The node serves no spent outputs over REST: ${REST_REMEDY}, or use --source rpc`);
  }
  reporter.note(
    `Reading blocks over RPC, which costs the node some 30 times as much as REST. For that, ${REST_REMEDY}`,
  );
  return "rpc";
}

/** The block files, if a scan is to read them. `folder` is undefined for a node on another box. */
export function chooseFiles(
  folder: string | undefined,
  { wanted, network }: { wanted: SourceChoice; network: Network },
  reporter: Reporter,
): BlockFiles | undefined {
  if (wanted !== "auto" && wanted !== "files") return undefined;
  try {
    const files = openBlockFiles(folder, network);
    if (wanted === "auto") reporter.note(`Reading blocks from the files in ${folder}`);
    return files;
  } catch (error) {
    if (wanted === "files") throw error;
    reporter.note(`The node's block files would be the fastest source. ${messageOf(error)}`);
    return undefined;
  }
}
