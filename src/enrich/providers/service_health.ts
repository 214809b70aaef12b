import { grouped } from "../../base/text.ts";
import type { IpRow } from "../../tables/ipinfo.ts";
import type { Answers, DoubtfulAnswer } from "./provider.ts";

/** More rejections in a row than this look like an outage, even if the next answer is good. */
const HELD_REJECTIONS_MAX = 3;
const QUOTA_REQUESTS_MAX = 2;
const FAILED_REQUESTS_MAX = 3;
const FAILED_ADDRESSES_MAX = 20;

/**
 * Decides from a run's replies whether the service is working. Stored rows are never looked up again, so a rejection is
 * stored only once the service has answered properly for other addresses.
 */
export class ServiceHealth {
  #hasAnswered = false;
  #heldRejections: DoubtfulAnswer[] = [];
  #failedInARow = { requests: 0, addresses: 0, overQuota: 0 };
  #stopReason: string | undefined;

  /** The reason is set once the run should send no more requests. */
  get stopReason(): string | undefined {
    return this.#stopReason;
  }

  /** Takes one request's outcome. Returns the rows to store, which may include some from the requests before it. */
  record({ asked, rows, doubtful = [], problem, overQuota }: Answers): IpRow[] {
    if (asked === 0) return [];
    if (rows.length > 0) {
      this.#hasAnswered = true;
      this.#failedInARow = { requests: 0, addresses: 0, overQuota: 0 };
      return [...rows, ...[...this.#takeHeldRejections(), ...doubtful].map(({ row }) => row)];
    }
    this.#heldRejections = doubtful.length === asked ? [...this.#heldRejections, ...doubtful] : [];
    const failed = this.#failedInARow;
    failed.requests++;
    failed.addresses += asked;
    failed.overQuota = overQuota ? failed.overQuota + 1 : 0;
    if (failed.overQuota >= QUOTA_REQUESTS_MAX) {
      this.#stopReason = `says that its quota is spent (${problem}). Wait for it to renew, or use a larger plan`;
    } else if (failed.requests >= FAILED_REQUESTS_MAX && failed.addresses >= FAILED_ADDRESSES_MAX) {
      this.#stopReason = `gave no answer for ${grouped(failed.addresses)} addresses in a row (${problem}). ` +
        "Check the service, IPINFO_BASE_URL and any proxy";
    }
    return [];
  }

  /** Returns the held rejections that can be stored when a list of addresses ends, or none if it was cut short. */
  endList(finished: boolean): IpRow[] {
    const held = this.#takeHeldRejections();
    return finished && this.#hasAnswered ? held.filter(({ saysWrongIp }) => saysWrongIp).map(({ row }) => row) : [];
  }

  #takeHeldRejections(): DoubtfulAnswer[] {
    const held = this.#heldRejections.splice(0);
    return held.length <= HELD_REJECTIONS_MAX ? held : [];
  }
}
