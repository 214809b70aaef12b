import type { Problem } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { BlockId } from "../node/chain_node.ts";
import type { NodeAddress } from "../node/config/locate.ts";
import type { AddressTotals } from "./addresses/schemas.ts";
import type { WalletWorker } from "./wallets/worker.ts";
import type { IndexReader } from "./index/reader.ts";
import type { Limits } from "./limits.ts";
import type { Moment } from "./moments.ts";
import type { Published } from "./published.ts";

/** Holds what a reader could learn from the node. */
export interface NodeReport {
  /** The height is undefined if the node did not answer. */
  readonly height?: number;
  /** Lists the hashes of the blocks that were asked about and are not on the node's chain. */
  readonly staleHashes?: readonly string[];
  /** Says what is wrong with the node, if anything is. */
  readonly problem?: Problem;
  /** This process has no credentials that the node accepts, so nothing is known about the node. */
  readonly noLogin?: boolean;
}

/** Every question is answered from this, in a command, the library and the server alike. */
export interface QuestionContext {
  readonly published: Published;
  readonly index: IndexReader;
  readonly network: Network;
  readonly limits: Limits;
  readonly worker: WalletWorker;
  readonly signal: AbortSignal;
  readonly reporter: Reporter;
  /** Gives an address's totals, or undefined if there is no index. A server's lookups share reads. */
  lookUp(address: string, at?: Moment): Promise<AddressTotals | undefined>;
  askNode(blocks: readonly BlockId[]): Promise<NodeReport>;
  locateNode(): NodeAddress;
}
