/** Finds out what the node can do for `run` at this moment. */
import { withTimeout } from "../../base/abort.ts";
import { BitcensusError, messageOf } from "../../base/errors.ts";
import { silentReporter } from "../../base/reporter.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { isNodeExpected, type NodeAddress } from "../../node/config/locate.ts";
import { NodeUnavailableError } from "../../node/errors.ts";
import { NODE_TIMEOUT_MS } from "../ask_node.ts";
import { connectNode, type NodeConnection } from "../connect.ts";
import type { NodeSettings } from "../settings/node_settings.ts";
import type { Explanation } from "./keep_going.ts";

export interface NodeCheck {
  /** These are set if the node answered. */
  readonly network?: Network;
  readonly address?: NodeAddress;
  readonly height?: number;
  readonly isPruned?: boolean;
  readonly lacksOldBlocks?: boolean;
  readonly isRemote?: boolean;
  /** The version is Core's number, such as 290000. It is undefined if the login may not ask for it. */
  readonly version?: number;
  readonly isAbsent?: boolean;
  /** Says why the jobs cannot use the node yet. */
  readonly wait?: Explanation;
  readonly error?: unknown;
}

async function describeNode({ node, network, folders }: NodeConnection): Promise<NodeCheck> {
  const progress = await node.syncProgress(network);
  return {
    network,
    address: node.address,
    height: await node.height(),
    isPruned: (await node.info())?.pruned,
    lacksOldBlocks: await node.lacksOldBlocks(),
    isRemote: folders() === undefined,
    version: (await node.optional<{ version: number }>("getnetworkinfo"))?.version,
    wait: progress === undefined ? undefined : { reason: `waiting for the node to sync: it is at ${progress}` },
  };
}

/** Keeps its connection between checks, so that it does not repeat the calls that the node refuses and logs. */
export class NodeChecker implements Disposable {
  readonly #settings: NodeSettings;
  readonly #network: Network;
  #open: { readonly connection: Promise<NodeConnection>; readonly stop: AbortController } | undefined;

  /** `network` is the one that `run` is on. */
  constructor(settings: NodeSettings, network: Network) {
    this.#settings = settings;
    this.#network = network;
  }

  async check(signal: AbortSignal): Promise<NodeCheck> {
    try {
      return await withTimeout(NODE_TIMEOUT_MS, signal, async () => await describeNode(await this.#connection()));
    } catch (error) {
      this[Symbol.dispose]();
      if (signal.aborted || !(error instanceof BitcensusError || error instanceof DOMException)) throw error;
      const isOutage = error instanceof NodeUnavailableError || error instanceof DOMException;
      if (isOutage && !isNodeExpected(this.#settings, this.#network)) return { isAbsent: true, error };
      const reason = isOutage ? "waiting for the node to answer" : "waiting for a node that it can use";
      return { wait: { reason, detail: messageOf(error), isProblem: !isOutage }, error };
    }
  }

  [Symbol.dispose](): void {
    this.#open?.stop.abort(new BitcensusError("The check has ended"));
    this.#open?.connection.then((connection) => connection[Symbol.dispose](), () => {});
    this.#open = undefined;
  }

  #connection(): Promise<NodeConnection> {
    if (this.#open === undefined) {
      const stop = new AbortController();
      const context = { signal: stop.signal, reporter: silentReporter };
      this.#open = { stop, connection: connectNode(this.#settings, context, { waitMs: 0 }) };
    }
    return this.#open.connection;
  }
}
