import { NEVER, withTimeout } from "../base/abort.ts";
import { type Reporter, silentReporter } from "../base/reporter.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { AddressContext } from "../queries/addresses/context.ts";
import { SERVER_LIMITS } from "../queries/addresses/limits.ts";
import { AddressLookups } from "../queries/addresses/lookups.ts";
import type { Published } from "../queries/published.ts";
import type { AskNode } from "../queries/stats.ts";

/** What routes and pages answer from. */
export interface Services {
  readonly published: Published;
  readonly network: Network;
  readonly askNode: AskNode;
  readonly lookups: AddressLookups;
  /** Gets the causes that are kept from clients. */
  readonly reporter: Pick<Reporter, "note">;
  /** Runs a question that derives addresses, reads blocks or looks up many addresses. */
  heavy<T>(work: (context: AddressContext) => Promise<T>): Promise<T>;
}

export const TIMEOUT_MS = { store: 20_000, heavy: 120_000 };

export interface ServiceParts extends Pick<Services, "published" | "network" | "askNode" | "reporter"> {
  /** The reader has connections of its own, so that other requests do not wait for these. */
  readonly heavy: Pick<AddressContext, "reader" | "worker" | "locateNode">;
}

export function servicesOf({ published, network, askNode, reporter, heavy }: ServiceParts): Services {
  let lastNote = "";
  return {
    published,
    network,
    askNode,
    lookups: new AddressLookups(published.reader.index, TIMEOUT_MS.store),
    reporter: { note: (text) => text === lastNote ? undefined : reporter.note(lastNote = text) },
    heavy: (work) =>
      withTimeout(
        TIMEOUT_MS.heavy,
        NEVER,
        (signal) => work({ ...heavy, network, limits: SERVER_LIMITS, reporter: silentReporter, signal }),
      ),
  };
}
