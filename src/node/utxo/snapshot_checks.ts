import { BitcensusError } from "../../base/errors.ts";
import type { Reporter } from "../../base/reporter.ts";
import { grouped } from "../../base/text.ts";
import { satoshisOf } from "../../bitcoin/block_json.ts";
import type { SnapshotTotals } from "../../bitcoin/snapshot.ts";
import type { BlockId, ChainNode } from "../chain_node.ts";
import { MethodUnavailableError, RpcError } from "../errors.ts";
import { JsonText, type PrivilegedCall } from "./privileged.ts";
import type { SnapshotFile } from "./snapshot_file.ts";

export type SnapshotCheckName = "hash" | "count and total";

/** Pairs a node with the function that makes privileged calls to it. */
export interface UtxoNode {
  readonly node: ChainNode;
  readonly privileged: PrivilegedCall;
}

/** A snapshot is checked against these figures, which come from the node or the operator. */
export interface ExpectedUtxoSet {
  readonly hash?: string;
  readonly totals?: Pick<SnapshotTotals, "coins" | "satoshis">;
}

interface TxOutSetInfo {
  readonly bestblock: string;
  readonly txouts: number;
  readonly total_amount: number;
  readonly hash_serialized_3?: string;
}

/** A snapshot is well formed but does not match the node's UTXO set. */
export class SnapshotMismatchError extends BitcensusError {
  override name = "SnapshotMismatchError";
}

/** Returns the block at which a snapshot was taken, and throws unless it is on the node's active chain. */
export async function baseBlockOf(
  node: ChainNode,
  { path, header }: SnapshotFile,
): Promise<BlockId & { time: number }> {
  const block = await node.header(header.baseHash);
  if (block === undefined) {
    throw new BitcensusError(`${path} is of block ${header.baseHash}, which the node has never seen`);
  }
  if (await node.isActive(block)) return block;
  throw new BitcensusError(
    `${path} is of block ${block.height} (${block.hash}), which is on a stale branch, or beyond the node's tip. ` +
      "Have the node write a new snapshot",
  );
}

/** Asks the node for the totals of the UTXO set at `base`, and for its hash unless `hash` is given. */
export async function fetchExpectedUtxoSet(
  { node, privileged }: UtxoNode,
  { base, hash }: { base: BlockId; hash: string | undefined },
  reporter: Reporter,
): Promise<ExpectedUtxoSet> {
  const ask = async (...parameters: unknown[]): Promise<TxOutSetInfo | undefined> => {
    try {
      const info = await privileged<TxOutSetInfo>("gettxoutsetinfo", ...parameters);
      return info.bestblock === base.hash ? info : undefined;
    } catch (error) {
      // The call is forbidden, or the node has no coinstatsindex, or that index is behind.
      if (error instanceof MethodUnavailableError || error instanceof RpcError) return undefined;
      throw error;
    }
  };
  let info: TxOutSetInfo | undefined;
  if (hash === undefined && await node.height() === base.height) {
    reporter.note("Asking the node to hash its coins, which takes minutes on mainnet");
    info = await ask();
  }
  info ??= await ask("none", new JsonText(base.hash));
  return {
    hash: hash?.toLowerCase() ?? info?.hash_serialized_3,
    totals: info && { coins: info.txouts, satoshis: satoshisOf(info.total_amount) },
  };
}

/** Compares a snapshot with what is expected, and throws on a mismatch. Returns the checks that could be made. */
export function checkSnapshotTotals(
  path: string,
  found: SnapshotTotals,
  { hash, totals }: ExpectedUtxoSet,
): SnapshotCheckName[] {
  const refuse = (problem: string): never => {
    throw new SnapshotMismatchError(`${path} does not agree with the node: ${problem}. Have the node write it again`);
  };
  if (totals !== undefined && (totals.coins !== found.coins || totals.satoshis !== found.satoshis)) {
    const [ours, theirs] = [found, totals].map(({ coins, satoshis }) =>
      `${grouped(coins)} coins worth ${grouped(satoshis)} sat`
    );
    refuse(`it holds ${ours}, and the node counts ${theirs}`);
  }
  if (hash !== undefined && hash !== found.hash) refuse(`its coins hash to ${found.hash}, not ${hash}`);
  return [...hash === undefined ? [] : ["hash" as const], ...totals === undefined ? [] : ["count and total" as const]];
}
