/** How much one question may ask. A server shares its time, so it allows less than a command or the library does. */
import { UsageError } from "../../base/errors.ts";
import { grouped } from "../../base/text.ts";

export interface Limits {
  readonly addresses: number;
  /** Each is an item of the answer. */
  readonly "used addresses": number;
  /** An address counts once for each of its keys. */
  readonly derivations: number;
  /** Read from the node. */
  readonly blocks: number;
  /** Of the addresses whose balance is summed over time. */
  readonly transactions: number;
}

export const SERVER_LIMITS: Limits = {
  "addresses": 1000,
  "used addresses": 10_000,
  "derivations": 50_000,
  "blocks": 100,
  "transactions": 100_000,
};
export const LOCAL_LIMITS: Limits = {
  "addresses": 100_000,
  "used addresses": 1_000_000,
  "derivations": 1_000_000,
  "blocks": 2000,
  "transactions": 2_000_000,
};
/** The default is the size of Bitcoin Core's keypool. */
export const GAP_LIMIT = { default: 1000, max: 100_000 };

export function checkLimit(limits: Limits, what: keyof Limits, count: number, remedy: string): void {
  if (count <= limits[what]) return;
  throw new UsageError(`That takes ${grouped(count)} ${what}, and the limit is ${grouped(limits[what])}. ${remedy}`);
}
