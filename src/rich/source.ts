import { BitcensusError } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import type { BlockId, ChainNode } from "../node/chain_node.ts";
import { NodeUnavailableError } from "../node/errors.ts";
import { staleBlocks } from "../node/fork.ts";
import { SnapshotFile } from "../node/utxo/snapshot_file.ts";
import { BlockAncestry, UnknownBlockError } from "../node/ancestry.ts";
import {
  baseBlockOf,
  type ExpectedUtxoSet,
  fetchExpectedUtxoSet,
  type UtxoNode,
} from "../node/utxo/snapshot_checks.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { PublishedList } from "../queries/rich_block.ts";
import { type DumpJob, type DumpSettings, earlierDump, newDump } from "./dump.ts";

/** An earlier run's dump is reused if it is at most this many blocks (about a day) behind the tip. */
const RESUME_BLOCKS_MAX = 144;

/** An open snapshot that has passed the checks that can be made before reading its coins. */
export interface CheckedSnapshot extends Disposable {
  readonly file: SnapshotFile;
  /** This is the snapshot's base block, or undefined if there is no node to ask. */
  readonly base: (BlockId & { readonly time: number }) | undefined;
  readonly expected: ExpectedUtxoSet;
  readonly origin: "file" | "new dump" | "earlier dump";
}

export interface SnapshotCheckContext {
  readonly network: Network;
  readonly utxo: UtxoNode | undefined;
  readonly published: PublishedList | undefined;
  readonly dryRun: boolean;
  readonly reporter: Reporter;
}

/** Throws if the snapshot is older than the published list, unless a reorg has made that list's block stale. */
async function refuseOlder(node: ChainNode, base: BlockId, published: PublishedList | undefined): Promise<void> {
  if (published === undefined || base.height >= published.height) return;
  const { height, hash } = published;
  try {
    const stale = hash === undefined ? [] : await staleBlocks(node, new BlockAncestry(node, []), { height, hash });
    if (stale !== "behind" && stale.length > 0) return;
  } catch (error) {
    if (!(error instanceof UnknownBlockError)) throw error;
  }
  throw new BitcensusError(`The snapshot is of block ${base.height}, older than the published list's block ${height}`);
}

export async function openCheckedSnapshot(
  { path, hash, origin }: { path: string; hash: string | undefined; origin: CheckedSnapshot["origin"] },
  { network, utxo, published, dryRun, reporter }: SnapshotCheckContext,
): Promise<CheckedSnapshot> {
  using resources = new DisposableStack();
  const file = resources.use(new SnapshotFile(path));
  file.expectNetwork(network);
  const base = utxo && await baseBlockOf(utxo.node, file);
  let expected: ExpectedUtxoSet = { hash: hash?.toLowerCase() };
  if (utxo !== undefined && base !== undefined) {
    await refuseOlder(utxo.node, base, published);
    if (origin === "earlier dump" && await utxo.node.height() - base.height > RESUME_BLOCKS_MAX) {
      throw new BitcensusError(`It is over ${RESUME_BLOCKS_MAX} blocks old`);
    }
    expected = await fetchExpectedUtxoSet(utxo, { base, hash }, reporter);
  }
  if (!dryRun && expected.hash === undefined && expected.totals === undefined) {
    const remedy = origin === "file"
      ? "Give --txoutset-hash as dumptxoutset printed it, or --bitcoin-cli, or leave out --snapshot"
      : "Its reply to dumptxoutset, with the hash, was lost. Run the same command, past any proxy that cuts long calls";
    throw new BitcensusError(
      `Nothing can vouch for ${path}: the node has moved on and has no coinstatsindex, or forbids gettxoutsetinfo. ` +
        remedy,
    );
  }
  resources.move();
  return { file, base, expected, origin, [Symbol.dispose]: () => file[Symbol.dispose]() };
}

/** Opens the dump that an interrupted run left, if it is still good, or else has the node write a new one. */
export async function openNodeDump(
  job: DumpJob,
  settings: DumpSettings,
  checkContext: SnapshotCheckContext,
): Promise<CheckedSnapshot> {
  const earlier = await earlierDump(job);
  try {
    if (earlier !== undefined) {
      const source = await openCheckedSnapshot(
        { path: earlier.path, hash: earlier.hash ?? undefined, origin: "earlier dump" },
        checkContext,
      );
      job.reporter.note(`Resuming with ${earlier.path}`);
      return source;
    }
  } catch (error) {
    if (!(error instanceof BitcensusError) || error instanceof NodeUnavailableError || job.signal.aborted) throw error;
    job.reporter.note(`An earlier run's snapshot will not do, so the node will write another. ${error.message}`);
  }
  const { path, hash } = await newDump(job, settings);
  return await openCheckedSnapshot({ path, hash: hash ?? undefined, origin: "new dump" }, checkContext);
}
