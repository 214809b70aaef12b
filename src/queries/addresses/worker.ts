/** Derives addresses and reads blocks. That takes seconds, so it is done off the thread that answers requests. */
import { systemClock } from "../../base/clock.ts";
import { BitcensusError } from "../../base/errors.ts";
import { Queue } from "../../base/queue.ts";
import { silentReporter } from "../../base/reporter.ts";
import { serveWorker, WorkerThread } from "../../base/worker.ts";
import { abortable, withTimeout } from "../../base/abort.ts";
import type { AddressRange } from "../../bitcoin/derivation.ts";
import type { Chain } from "../../bitcoin/descriptors.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { findScriptTransactions, type ScriptTransaction } from "../../bitcoin/script_transactions.ts";
import { isRestEnabled, withBlock } from "../../node/block_source.ts";
import { type BlockId, ChainNode } from "../../node/chain_node.ts";
import type { NodeAddress } from "../../node/config/locate.ts";

export const WORKER_URL: string = import.meta.url;
export const WORKER_NAME = "bitcensus-addresses";
const NODE_TIMEOUT_MS = 60_000;

interface BlocksRequest {
  readonly address: NodeAddress;
  readonly network: Network;
  readonly blocks: readonly BlockId[];
  readonly script: Uint8Array;
}

class AddressService {
  readonly #stop = new AbortController();

  // These two methods load the descriptor library on first use, because it is large and only wallets need it.
  async chains({ text, network }: { text: string; network: Network }): Promise<Chain[]> {
    return (await import("../../bitcoin/descriptors.ts")).chainsOf(text, network);
  }

  async derive({ ranges, network }: { ranges: readonly AddressRange[]; network: Network }): Promise<string[][]> {
    return (await import("../../bitcoin/derivation.ts")).deriveAddresses(ranges, network);
  }

  /** Finds the script's transactions in each block. It uses REST, which needs no login, or else only `getblock`. */
  transactions({ address, network, blocks, script }: BlocksRequest): Promise<ScriptTransaction[][]> {
    return withTimeout(NODE_TIMEOUT_MS, this.#stop.signal, async (signal) => {
      using node = new ChainNode(address, { waitMs: 0, clock: systemClock, reporter: silentReporter, signal });
      // If the first of the node's likely addresses is wrong, an RPC call goes on to the others.
      const source = await isRestEnabled(node, network).catch(() => false) ? "rest" : "rpc";
      return await Array.fromAsync(
        blocks,
        (id) => withBlock({ node, source }, id, (block) => findScriptTransactions(block, script)),
      );
    });
  }

  stop(): void {
    this.#stop.abort(new BitcensusError("The question was stopped"));
  }
}

serveWorker(WORKER_NAME, () => new AddressService());

/** The thread starts at the first call. Calls take turns, so each should be short. */
export class AddressWorker implements AsyncDisposable {
  /** This is true if the node supplied the last blocks that were asked of it. */
  nodeAnswers = false;
  /** The node serves few connections, so only one is used. A node that hangs delays only the requests in this queue. */
  readonly #nodeTurns = new Queue({ atOnce: 1, waiting: 16 });
  #thread: WorkerThread<AddressService> | undefined;

  readonly call: WorkerThread<AddressService>["call"] = (method, ...argument) => {
    this.#thread ??= new WorkerThread(WORKER_URL, WORKER_NAME, () => {});
    return this.#thread.call(method, ...argument);
  };

  async transactions(request: BlocksRequest, signal: AbortSignal): Promise<ScriptTransaction[][]> {
    try {
      const found = await abortable(this.#nodeTurns.run(() => this.call("transactions", request), signal), signal);
      this.nodeAnswers = true;
      return found;
    } catch (error) {
      this.nodeAnswers = false;
      throw error;
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#thread?.call("stop").catch(() => {});
    await this.#thread?.close();
  }
}
