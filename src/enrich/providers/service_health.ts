import { grouped } from "../../base/text.ts";
import type { IpRow } from "../../tables/ipinfo.ts";
import type { Answers, DoubtfulAnswer } from "./provider.ts";

/** More rejections in a row than this look like an outage, even if the next answer is good. */
const PENDING_MAX = 3;
const QUOTA_REQUESTS_MAX = 2;
const FAILED_REQUESTS_MAX = 3;
const FAILED_ADDRESSES_MAX = 20;

/**
 * Decides from a run's replies whether the service is working. Stored rows are never looked up again, so a rejection is
 * stored only once the service has answered properly for other addresses.
 */
export class ServiceHealth {
  #answered = false;
  #pending: DoubtfulAnswer[] = [];
  #inARow = { requests: 0, addresses: 0, overQuota: 0 };
  #stopReason: string | undefined;

  /** Set once the run should send no more requests. */
  get stopReason(): string | undefined {
    return this.#stopReason;
  }

  /** Takes one request's outcome. Returns the rows to store, which may include some from the requests before it. */
  record({ asked, rows, doubtful = [], problem, overQuota }: Answers): IpRow[] {
    if (asked === 0) return [];
    if (rows.length > 0) {
      this.#answered = true;
      this.#inARow = { requests: 0, addresses: 0, overQuota: 0 };
      return [...rows, ...[...this.#takePending(), ...doubtful].map(({ row }) => row)];
    }
    this.#pending = doubtful.length === asked ? [...this.#pending, ...doubtful] : [];
    const failed = this.#inARow;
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

  /** Returns the held rejections to store at the end of a list. There are none unless the list was `finished`. */
  endList(finished: boolean): IpRow[] {
    const pending = this.#takePending();
    return finished && this.#answered ? pending.filter(({ saysWrongIp }) => saysWrongIp).map(({ row }) => row) : [];
  }

  #takePending(): DoubtfulAnswer[] {
    const pending = this.#pending.splice(0);
    return pending.length <= PENDING_MAX ? pending : [];
  }
}
