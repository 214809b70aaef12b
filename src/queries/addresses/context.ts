import type { Reporter } from "../../base/reporter.ts";
import type { Network } from "../../bitcoin/networks.ts";
import type { NodeAddress } from "../../node/config/locate.ts";
import type { IndexReader } from "../index/reader.ts";
import type { Limits } from "./limits.ts";
import type { AddressWorker } from "./worker.ts";

/** What the questions that may take long are asked with. */
export interface AddressContext {
  readonly reader: IndexReader;
  readonly network: Network;
  readonly worker: AddressWorker;
  readonly limits: Limits;
  readonly signal: AbortSignal;
  readonly reporter: Pick<Reporter, "progress">;
  /** Called only when blocks are needed. */
  locateNode(): NodeAddress;
}
