/** Asks the operator's node for the chain that a crawl compares each peer's with. */
import { withTimeout } from "../../base/abort.ts";
import { systemClock } from "../../base/clock.ts";
import { BitcensusError, messageOf } from "../../base/errors.ts";
import { silentReporter } from "../../base/reporter.ts";
import { OwnChain } from "../../census/net/chain_check.ts";
import type { CrawlSettings } from "../../census/settings.ts";
import { ChainNode } from "../../node/chain_node.ts";
import type { RpcClient } from "../../node/rpc/client.ts";
import { confirmNetwork } from "../connect.ts";
import type { JobContext } from "../context.ts";

/** Returns undefined, after a note, if the node cannot supply its chain. */
export async function openOwnChain(
  connect: () => RpcClient,
  { network, protocolVersion, bootstrapTimeoutMs }: CrawlSettings,
  { signal, reporter }: JobContext,
  resources: DisposableStack,
): Promise<OwnChain | undefined> {
  const stop = resources.adopt(new AbortController(), (controller) => controller.abort(new Error("the run has ended")));
  const context = { signal: AbortSignal.any([signal, stop.signal]), reporter: silentReporter };
  /** A node that hangs once is not asked again, so that it cannot hold up every visit. */
  const inTime = <T>(work: () => Promise<T>): Promise<T> =>
    withTimeout(bootstrapTimeoutMs, context.signal, work).catch((error) => {
      if (error instanceof DOMException) stop.abort(error);
      throw error;
    });
  try {
    return await inTime(async () => {
      const node = new ChainNode(connect(), { ...context, waitMs: 0, clock: systemClock });
      await confirmNetwork(node, network);
      await node.checkSynced(network);
      const height = await node.height();
      if (height === 0) throw new BitcensusError("It has no blocks");
      return await OwnChain.open(
        height,
        protocolVersion,
        (heights) =>
          inTime(async () =>
            await node.hashesAt(heights) ?? Promise.reject(new BitcensusError("Its chain has shrunk"))
          ),
      );
    });
  } catch (error) {
    signal.throwIfAborted();
    reporter.note(`The nodes' chains stay unknown, since your own node cannot be compared with. ${messageOf(error)}`);
    return undefined;
  }
}
