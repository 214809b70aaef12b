import { basename, join } from "node:path";
import type { Clock } from "../base/clock.ts";
import { BitcensusError, messageOf } from "../base/errors.ts";
import { removeIfPresent, statIfVisible } from "../base/files.ts";
import type { Reporter } from "../base/reporter.ts";
import { backoffMs, retry } from "../base/retry.ts";
import type { Network } from "../bitcoin/networks.ts";
import { MethodUnavailableError, NodeUnavailableError, RpcError } from "../node/errors.ts";
import type { UtxoNode } from "../node/utxo/snapshot_checks.ts";
import type { Dump, RichState } from "./rich_state.ts";
import { ACCESS_REMEDY, checkSnapshotFolder } from "./snapshot_folder.ts";

/** Approximate snapshot sizes, with a margin for growth. Those of other networks are negligible. */
const SNAPSHOT_BYTES: Readonly<Record<string, number>> = { mainnet: 13e9, testnet3: 15e9, testnet4: 2e9, signet: 5e9 };
/** A file that has not grown for this long is no longer being written. */
const STALLED_MS = 5000;
const POLL_MS = 100;
/** `dumptxoutset` fails with this code if a new block arrives just as it starts. */
const NEW_BLOCK_ERROR = -1;
const NEW_BLOCK_ATTEMPTS_MAX = 4;
/** If no file appears this long after a lost reply, the node is taken never to have got the call. */
const FILE_WAIT_MS = 500;
const RESEND_MS = { first: 50, max: 5000 };

export interface DumpSettings {
  readonly snapshotFolder: string;
  /** Gives the snapshot folder's path as the node sees it, if that differs. */
  readonly nodeSnapshotDir?: string;
  /** The node runs as this Unix user. The id is undefined if it cannot be found out. */
  readonly nodeUid: number | undefined;
  readonly minFreeBytes: number;
}

export interface DumpJob extends UtxoNode {
  readonly network: Network;
  readonly state: RichState;
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly signal: AbortSignal;
}

export function snapshotBytesOf({ id }: Network): number {
  return SNAPSHOT_BYTES[id] ?? 0;
}

export function removeDump(state: RichState): void {
  const dump = state.dump();
  if (dump === undefined) return;
  try {
    for (const path of [`${dump.path}.incomplete`, dump.path]) removeIfPresent(path);
  } catch (cause) {
    throw new BitcensusError(`Cannot remove the snapshot: ${messageOf(cause)}. Remove it as its owner`, { cause });
  }
  state.forgetDump();
}

/**
 * Waits while the node writes `path`, which it keeps doing after its caller disconnects. Returns true if it finished.
 */
async function waitForDump({ node, clock, signal }: DumpJob, path: string): Promise<boolean> {
  // This call blocks while the node hashes its coins. The file does not grow in that time, and would look stalled.
  await node.height();
  let size = -1;
  let grewAtMs = 0;
  while (true) {
    const partial = statIfVisible(`${path}.incomplete`);
    if (statIfVisible(path) !== undefined) return true;
    if (partial === undefined) return false;
    if (partial.size > size) {
      size = partial.size;
      grewAtMs = clock.monotonicMs();
    } else if (clock.monotonicMs() - grewAtMs > STALLED_MS) return false;
    await clock.sleep(POLL_MS, signal);
  }
}

/** Returns the dump that an earlier run asked for, if the node finished it. */
export async function earlierDump(job: DumpJob): Promise<Dump | undefined> {
  const dump = job.state.dump();
  return dump !== undefined && await waitForDump(job, dump.path) ? dump : undefined;
}

/** Resolves to the coins' hash, or to null if the node wrote the file and its reply was lost. */
async function callDumpOnce(job: DumpJob, path: string, nodePath: string): Promise<string | null> {
  try {
    return (await job.privileged<{ txoutset_hash: string }>("dumptxoutset", nodePath, "latest")).txoutset_hash;
  } catch (cause) {
    if (!(cause instanceof NodeUnavailableError)) throw cause;
    // A proxy's error does not say whether the node got the call, so check for the file.
    await job.clock.sleep(FILE_WAIT_MS, job.signal);
    if (await waitForDump(job, path)) return null;
    if (statIfVisible(`${path}.incomplete`) === undefined) throw cause;
    throw new BitcensusError(`The node stopped writing ${path}: ${cause.message}. Run the same command`, { cause });
  }
}

async function callDump(job: DumpJob, path: string, nodePath: string): Promise<string | null> {
  let newBlockErrors = 0;
  try {
    return await retry(() => callDumpOnce(job, path, nodePath), {
      clock: job.clock,
      signal: job.signal,
      delayMs({ error, attempt, elapsedMs }) {
        if (error instanceof RpcError && error.rpcCode === NEW_BLOCK_ERROR) {
          newBlockErrors++;
          if (newBlockErrors < NEW_BLOCK_ATTEMPTS_MAX) return 0;
        }
        const isTransient = error instanceof NodeUnavailableError && elapsedMs < job.node.waitMs;
        return isTransient ? backoffMs(attempt, RESEND_MS.first, RESEND_MS.max) : undefined;
      },
    });
  } catch (error) {
    // After any other failure the node may still be writing.
    if (error instanceof RpcError || error instanceof MethodUnavailableError) removeDump(job.state);
    if (error instanceof RpcError) {
      error.message += ". It must be Core 29 or newer, and able to write in --snapshot-dir. " +
        "If it runs in a container, give its own path to that folder with --node-snapshot-dir";
    }
    throw error;
  }
}

export async function newDump(
  job: DumpJob,
  { snapshotFolder, nodeSnapshotDir = snapshotFolder, ...limits }: DumpSettings,
): Promise<Dump> {
  const { state, node, network, reporter } = job;
  removeDump(state);
  await node.checkSynced(network);
  checkSnapshotFolder(snapshotFolder, { ...limits, neededBytes: snapshotBytesOf(network) });
  // Save a unique name before the call, so that after a crash the file can be recognised and removed safely.
  const path = join(snapshotFolder, `bitcensus-utxo-${crypto.getRandomValues(new Uint8Array(8)).toHex()}.dat`);
  state.saveDump({ path, hash: null });
  reporter.note(`The node is writing ${path}. On mainnet it answers little else for some minutes`);
  const hash = await callDump(job, path, join(nodeSnapshotDir, basename(path)));
  const dump = state.saveDump({ path, hash });
  try {
    Deno.openSync(path).close();
    return dump;
  } catch (cause) {
    removeDump(state);
    const remedy = cause instanceof Deno.errors.NotFound
      ? "--snapshot-dir must be a folder that the node shares. If its path there differs, give --node-snapshot-dir"
      : ACCESS_REMEDY;
    throw new BitcensusError(`Cannot read the snapshot that the node wrote: ${messageOf(cause)}. ${remedy}`, { cause });
  }
}
