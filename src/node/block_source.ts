import { BitcensusError, DecodeError, messageOf } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import { type BlockBytes, type Header, type RawBlock, readHeader } from "../bitcoin/block.ts";
import { blockBytesOf, type VerboseBlock } from "../bitcoin/block_json.ts";
import { checkMerkleRoot } from "../bitcoin/merkle.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { BlockId, ChainNode } from "./chain_node.ts";
import { RpcError } from "./errors.ts";
import type { BlockFiles } from "./files/masked_file.ts";
import { openBlockFiles } from "./files/open.ts";
import { replyText } from "./rpc/http.ts";

export const SOURCE_CHOICES = ["auto", "files", "rest", "rpc"] as const;
export type SourceChoice = typeof SOURCE_CHOICES[number];
/**
 * Blocks are requested over one of these interfaces. A scan of the block files still requests the blocks that they
 * lack.
 */
export type SourceName = "rest" | "rpc";

export interface BlockSource {
  readonly node: ChainNode;
  readonly source: SourceName;
}

export interface Block extends BlockBytes, BlockId {
  readonly parent: string;
}

export const REST_REMEDY = "run Bitcoin Core 30 or newer with rest=1";

/** Core answers this over REST when it cannot read a block, or its undo record, from disk. */
const REST_READ_FAILURE = /I\/O error|undo not available/;
/** Core returns RPC_MISC_ERROR or RPC_INTERNAL_ERROR for unreadable data, but also for missing or pruned data. */
const RPC_READ_FAILURES = [-1, -32603];

/** The node cannot read its copy of a block, or that copy fails its hash or merkle root. */
class DamagedBlockError extends BitcensusError {}

async function fetchOverRest(node: ChainNode, path: string): Promise<Uint8Array> {
  const reply = await node.rest(path);
  if (reply.status === 200) return reply.body;
  const message = `The node answered HTTP ${reply.status}: ${replyText(reply) || `REST is off; ${REST_REMEDY}`}`;
  throw REST_READ_FAILURE.test(message) ? new DamagedBlockError(message) : new BitcensusError(message);
}

async function fetchOverRpc<Result>(node: ChainNode, hash: string, verbosity: number): Promise<Result> {
  try {
    return await node.call<Result>("getblock", hash, verbosity);
  } catch (cause) {
    if (
      cause instanceof RpcError && RPC_READ_FAILURES.includes(cause.rpcCode) && !/not available/.test(cause.message)
    ) {
      // A damaged amount trips an assertion in Core. Keep only the first line: the rest asks for a bug report.
      throw new DamagedBlockError(cause.message.split("\\x0a")[0], { cause });
    }
    throw cause;
  }
}

/** Core verifies undo data as it reads it, but not transactions. */
function withCheckedRoot<Bytes extends BlockBytes | RawBlock>(bytes: Bytes): Bytes {
  try {
    checkMerkleRoot(bytes.block);
  } catch (cause) {
    throw cause instanceof DecodeError ? new DamagedBlockError(cause.message, { cause }) : cause;
  }
  return bytes;
}

function bytesOfHex(hex: string): Uint8Array {
  try {
    return Uint8Array.fromHex(hex);
  } catch (cause) {
    throw new BitcensusError("The node's reply to getblock is not a block in hex", { cause });
  }
}

async function fetchRaw({ node, source }: BlockSource, hash: string): Promise<RawBlock> {
  const block = source === "rest"
    ? await fetchOverRest(node, `block/${hash}.bin`)
    : bytesOfHex(await fetchOverRpc<string>(node, hash, 0));
  return withCheckedRoot({ block });
}

async function fetchWithSpent(from: BlockSource, hash: string, raw?: RawBlock): Promise<BlockBytes> {
  const { node, source } = from;
  if (source === "rpc") return withCheckedRoot(blockBytesOf(await fetchOverRpc<VerboseBlock>(node, hash, 3)));
  const { block } = raw ?? await fetchRaw(from, hash);
  return { block, spent: await fetchOverRest(node, `spenttxouts/${hash}.bin`) };
}

async function damageRemedy(node: ChainNode, block: BlockId): Promise<string> {
  // `-reindex` downloads only blocks of the active chain, so it cannot repair a stale block.
  if (!await node.isActive(block).catch(() => true)) {
    return "Only another node (--rpc-url) can supply this stale block";
  }
  return "The node's copy is damaged. Check its disk, then start it once with -reindex, which fetches the block again, " +
    "or name another node with --rpc-url. Then run the same command";
}

/** Verifies a block's hash, then passes it to `read`. An error of either names the block. */
async function readVerified<Bytes extends BlockBytes | RawBlock, T>(
  node: ChainNode,
  { height, hash }: BlockId,
  fetch: () => Promise<Bytes>,
  read: (bytes: Bytes, header: Header) => T,
  fromFiles?: Bytes,
): Promise<T> {
  try {
    // Bytes from the files are valid only until the next read, so nothing is awaited for them.
    const bytes = fromFiles ?? await fetch();
    const header = readHeader(bytes.block);
    if (header.hash !== hash) throw new DamagedBlockError(`Its header hashes to ${header.hash}`);
    return read(bytes, header);
  } catch (error) {
    if (error instanceof BitcensusError && !node.signal.aborted) {
      const remedy = error instanceof DamagedBlockError ? await damageRemedy(node, { height, hash }) : undefined;
      const cause = remedy === undefined ? error.message : `${error.message.replace(/\.$/, "")}. ${remedy}`;
      error.message = `Cannot read block ${height} (${hash}). ${cause}`;
    }
    throw error;
  }
}

/**
 * Verifies a block's hash and merkle root, then passes it to `read`. The block is fetched from the node unless
 * `fromFiles` holds it, in which case `BlockFileReader` has already checked the merkle root.
 */
export function withBlock<T>(
  from: BlockSource,
  id: BlockId,
  read: (block: Block) => T,
  fromFiles?: BlockBytes,
): Promise<T> {
  const readBlock = (bytes: BlockBytes, { hash, parent }: Header): T =>
    read({ ...bytes, height: id.height, hash, parent });
  return readVerified(from.node, id, () => fetchWithSpent(from, id.hash), readBlock, fromFiles);
}

/** Fetches and verifies blocks, without the outputs that they spend. */
export async function fetchRawBlocks(from: BlockSource, [first, ...rest]: readonly BlockId[]): Promise<RawBlock[]> {
  if (first === undefined) return [];
  const fetch = (id: BlockId): Promise<RawBlock> =>
    readVerified(from.node, id, () => fetchRaw(from, id.hash), (bytes) => bytes);
  // The first goes alone, so that a wrong login is tried once. Then the node reads each while the last is verified.
  return [await fetch(first), ...await Promise.all(rest.map(fetch))];
}

/** Adds the spent outputs to a block that `fetchRawBlocks` gave, and passes it to `read`. */
export function withSpentOutputs<T>(
  from: BlockSource,
  id: BlockId,
  raw: RawBlock,
  read: (bytes: BlockBytes) => T,
): Promise<T> {
  return readVerified(from.node, id, () => fetchWithSpent(from, id.hash, raw), read);
}

export async function isRestEnabled(node: ChainNode, network: Network): Promise<boolean> {
  const probe = await node.rest(`spenttxouts/${network.genesisHash}.bin`);
  return probe.status === 200 && probe.body.toHex() === "0100";
}

/** Chooses between REST and RPC, and reports the result unless the user asked for exactly that one. */
export async function chooseSource(
  node: ChainNode,
  { wanted, network, needsAges }: { wanted: SourceChoice; network: Network; needsAges?: boolean },
  reporter: Reporter,
): Promise<SourceName> {
  if (wanted === "rpc") return wanted;
  if (needsAges && wanted !== "rest") {
    reporter.note(
      "Reading blocks over RPC, since REST lacks the ages of coins. It costs the node some 30 times as much",
    );
    return "rpc";
  }
  if (await isRestEnabled(node, network)) {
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

/**
 * Opens the block files, or returns undefined if the scan will not use them. `folder` is undefined for a remote node.
 */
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
