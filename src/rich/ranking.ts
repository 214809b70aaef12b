import { ADDRESS_BYTES_MAX, AddressEncoder } from "../bitcoin/address_encoder.ts";
import type { Network } from "../bitcoin/networks.ts";
import { FIRST_HEIGHT, RECEIVED, TX_COUNT } from "../store/row_batch.ts";
import { type AddressTable, ENTRY_WORDS, TOTALS } from "../tally/table.ts";

/** Bucket 0 is 1 to 999 satoshis, and the predecessor gives its floor as 0. */
const FLOORS = Array.from({ length: 13 }, (_, bucket) => bucket === 0 ? 0 : 10 ** (bucket + 2));

/** No balance passes 21 million coins, so a double holds it exactly. */
export interface Holder {
  readonly address: string;
  readonly balance: number;
  readonly coins: number;
  readonly oldestHeight: number;
}

export interface Band {
  readonly bucket: number;
  readonly floor_sat: number;
  addresses: number;
  balance_sat: number;
}

/** Keeps the largest balances and the distribution of all, spelling out only the addresses that might rank. */
export class Ranking {
  readonly #size: number;
  readonly #encoder: AddressEncoder;
  readonly #text = new Uint8Array(ADDRESS_BYTES_MAX);
  readonly #decoder = new TextDecoder();
  readonly #bands: Band[] = FLOORS.map((floor_sat, bucket) => ({ bucket, floor_sat, addresses: 0, balance_sat: 0 }));
  #holders: Holder[] = [];
  #lowest = 1;

  constructor(network: Network, size: number) {
    this.#size = size;
    this.#encoder = new AddressEncoder(network);
  }

  add({ entries, size }: AddressTable): void {
    for (let at = 0; at < size * ENTRY_WORDS; at += ENTRY_WORDS) {
      const totals = at + TOTALS;
      const balance = entries[totals + RECEIVED + 1]! * 2 ** 32 + (entries[totals + RECEIVED]! >>> 0);
      if (balance === 0) continue;
      let bucket = 0;
      while (bucket < FLOORS.length - 1 && balance >= FLOORS[bucket + 1]!) bucket++;
      const band = this.#bands[bucket]!;
      band.addresses++;
      band.balance_sat += balance;
      if (balance < this.#lowest) continue;
      const address = this.#decoder.decode(this.#text.subarray(0, this.#encoder.write(entries, at, this.#text, 0)));
      const holder = {
        address,
        balance,
        coins: entries[totals + TX_COUNT]!,
        oldestHeight: entries[totals + FIRST_HEIGHT]!,
      };
      if (this.#holders.push(holder) >= 2 * this.#size) this.#lowest = this.top().at(-1)!.balance;
    }
  }

  /** In rank order: by balance, then by address, bytewise. */
  top(): readonly Holder[] {
    this.#holders.sort((a, b) => b.balance - a.balance || (a.address < b.address ? -1 : 1));
    return this.#holders = this.#holders.slice(0, this.#size);
  }

  distribution(): Band[] {
    return this.#bands.filter(({ addresses }) => addresses > 0);
  }
}
