/** What a fold sums for each day, from each address's balance at the end of each day on which it was active. */
import { ADDRESS_TYPES } from "../../bitcoin/script_type.ts";
import { addToBands, BAND_FLOORS } from "../../tally/balances.ts";
import { CHANGE_WORDS, HEIGHT, RECEIVED, SENT } from "../history/change_log.ts";
import { DaySums, exactSum } from "./day_sums.ts";

/** The slots of a day's row. Those from `REUSED` on are changes since the day before. */
export const [ACTIVE, NEW, REUSED] = [0, 1, 2];
export const BANDS = REUSED + ADDRESS_TYPES;
export const FOLDED_SLOTS = BANDS + 2 * BAND_FLOORS.length;

export class AddressDays {
  readonly sums: DaySums = new DaySums(FOLDED_SLOTS);
  /** By height. Set it before the addresses come. */
  days: Uint16Array = new Uint16Array(0);

  /** `changes` are all of one address's, as `ChangeLog` gives them. `type` is its script type. */
  add(changes: Int32Array, count: number, type: number): void {
    const { days } = this, end = count * CHANGE_WORDS;
    for (let at = 0, balance = 0, hasSpent = 0; at < end;) {
      const day = days[changes[at + HEIGHT]!]!, row = this.sums.rowOf(day);
      if (at === 0) row[NEW]!++;
      row[ACTIVE]!++;
      addToBands(row, balance, -1, BANDS);
      row[REUSED + type]! -= hasSpent * balance;
      for (; at < end && days[changes[at + HEIGHT]!] === day; at += CHANGE_WORDS) {
        const [sentLow, sentHigh] = [changes[at + SENT]!, changes[at + SENT + 1]!];
        const low = (changes[at + RECEIVED]! >>> 0) - (sentLow >>> 0);
        balance = exactSum(balance, (changes[at + RECEIVED + 1]! - sentHigh) * 2 ** 32 + low);
        if ((sentLow | sentHigh) !== 0) hasSpent = 1;
      }
      addToBands(row, balance, 1, BANDS);
      row[REUSED + type]! += hasSpent * balance;
    }
  }
}
