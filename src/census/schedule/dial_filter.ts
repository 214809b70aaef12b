import type { Endpoint } from "../../bitcoin/p2p/endpoint.ts";
import {
  addressOf,
  contains,
  type IpRange,
  isReserved,
  isWhollyReserved,
  isWithinLimits,
  type RangeLimits,
} from "../../bitcoin/p2p/ip_ranges.ts";

/** These ports belong to other services, and Core avoids them too. */
// deno-fmt-ignore
const BAD_PORTS: ReadonlySet<number> = new Set([
  0, 1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101, 102, 103, 104, 109, 110,
  111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427, 465, 512, 513, 514, 515, 526, 530, 531, 532,
  540, 548, 554, 556, 563, 587, 601, 636, 989, 990, 993, 995, 1719, 1720, 1723, 2049, 3306, 3389, 3659, 4045, 5060,
  5061, 5432, 5900, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6697, 10080, 27017,
]);

/** An address comes from the operator or from a peer. The operator's seeds may use private ranges and any port. */
export type AddressSource = "operator" | "peer";

/** Decides which addresses may become candidates. */
export class DialFilter {
  readonly #limits: RangeLimits;
  /** These private ranges may be dialled. A broad range such as `--only 0.0.0.0/0` does not unlock the LAN. */
  readonly #allowedPrivateRanges: readonly IpRange[];

  constructor(only: readonly IpRange[], exclude: readonly IpRange[]) {
    this.#limits = { only, exclude };
    this.#allowedPrivateRanges = only.filter(isWhollyReserved);
  }

  /** CJDNS is dialled by IP too, so ranges and ports are checked for it. */
  allows(endpoint: Endpoint, namedBy: AddressSource): boolean {
    if (endpoint.network === "onion" || endpoint.network === "i2p") {
      return endpoint.port > 0 || endpoint.network === "i2p";
    }
    const address = addressOf(endpoint);
    if (!isWithinLimits(this.#limits, address)) return false;
    if (namedBy === "operator") return true;
    if (BAD_PORTS.has(endpoint.port)) return false;
    return endpoint.network === "cjdns" || !isReserved(address) ||
      this.#allowedPrivateRanges.some((range) => contains(range, address));
  }
}
