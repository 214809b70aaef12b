import { join } from "node:path";
import type { Clock } from "../base/clock.ts";
import { BitcensusError, messageOf } from "../base/errors.ts";
import { removeIfPresent, statIfVisible } from "../base/files.ts";
import type { Reporter } from "../base/reporter.ts";
import type { Network } from "../bitcoin/networks.ts";
import { MethodUnavailableError, RpcError } from "../node/errors.ts";
import type { UtxoNode } from "../node/utxo_gate.ts";
import type { Dump, RichState } from "./rich_state.ts";
import { ACCESS_REMEDY, checkSnapshotFolder } from "./snapshot_folder.ts";

/** Rough sizes, with room to grow. Other networks' are small. */
const SNAPSHOT_BYTES: Readonly<Record<string, number>> = { mainnet: 13e9, testnet3: 15e9, testnet4: 2e9, signet: 5e9 };
/** A file that has not grown for this long is no longer being written. */
const STALLED_MS = 5000;
const POLL_MS = 100;
/** The call fails with -1 if a block lands just as it starts. */
const BLOCK_LANDED = -1;
const ATTEMPTS = 4;

export interface DumpSettings {
  readonly snapshotFolder: string;
  /** The Unix user that the node runs as, if that can be told. */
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

/** The dump that an earlier run asked for. The node goes on writing when its caller dies, so it is waited for. */
export async function earlierDump({ state, node, clock, signal }: DumpJob): Promise<Dump | undefined> {
  const dump = state.dump();
  if (dump === undefined) return undefined;
  // This call waits while the node hashes its coins, in which time the file stays empty.
  await node.height();
  for (let size = -1, grewAtMs = 0;; await clock.sleep(POLL_MS, signal)) {
    const partial = statIfVisible(`${dump.path}.incomplete`);
    if (statIfVisible(dump.path) !== undefined) return dump;
    if (partial === undefined) return undefined;
    if (partial.size > size) [size, grewAtMs] = [partial.size, clock.monotonicMs()];
    else if (clock.monotonicMs() - grewAtMs > STALLED_MS) return undefined;
  }
}

async function callDump({ privileged, state }: DumpJob, path: string): Promise<string> {
  for (let attempt = 1;; attempt++) {
    try {
      return (await privileged<{ txoutset_hash: string }>("dumptxoutset", path, "latest")).txoutset_hash;
    } catch (error) {
      // After any other failure the node may still be writing.
      if (!(error instanceof RpcError || error instanceof MethodUnavailableError)) throw error;
      if (error instanceof RpcError && error.rpcCode === BLOCK_LANDED && attempt < ATTEMPTS) continue;
      removeDump(state);
      if (error instanceof RpcError) {
        error.message += ". It must be Core 29 or newer, and able to write in --snapshot-dir";
      }
      throw error;
    }
  }
}

export async function newDump(job: DumpJob, { snapshotFolder, ...limits }: DumpSettings): Promise<Dump> {
  const { state, node, network, reporter } = job;
  removeDump(state);
  await node.checkSynced(network);
  checkSnapshotFolder(snapshotFolder, { ...limits, neededBytes: snapshotBytesOf(network) });
  // A name that no other file has, saved first: whatever happens next, the file is known to be ours.
  const path = join(snapshotFolder, `bitcensus-utxo-${crypto.getRandomValues(new Uint8Array(8)).toHex()}.dat`);
  state.saveDump({ path, hash: null });
  reporter.note(`The node is writing ${path}. On mainnet it answers little else for some minutes`);
  const dump = state.saveDump({ path, hash: await callDump(job, path) });
  try {
    Deno.openSync(path).close();
    return dump;
  } catch (cause) {
    removeDump(state);
    const remedy = cause instanceof Deno.errors.NotFound
      ? "--snapshot-dir must be one folder, under the same path, for the node and for bitcensus"
      : ACCESS_REMEDY;
    throw new BitcensusError(`Cannot read the snapshot that the node wrote: ${messageOf(cause)}. ${remedy}`, { cause });
  }
}
