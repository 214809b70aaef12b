import type { Reporter } from "../base/reporter.ts";
import type { Network } from "../bitcoin/networks.ts";
import type { AddressContext } from "../queries/addresses/context.ts";
import type { AddressLookups } from "../queries/addresses/lookups.ts";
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
  /** Runs a question that derives addresses, reads blocks or looks up many addresses. Only so many run at once. */
  heavy<T>(work: (context: AddressContext) => Promise<T>): Promise<T>;
}
