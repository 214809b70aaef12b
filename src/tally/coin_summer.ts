import { KEY_WORDS_MAX, readScriptKey } from "../bitcoin/address_key.ts";
import type { CoinVisitor } from "../bitcoin/snapshot.ts";
import { RECEIVED } from "../store/row_batch.ts";
import type { AddressTable } from "./table.ts";

/** Adds coins to a table: an address's balance as received, its coins as transactions, its oldest as first height. */
export class CoinSummer implements CoinVisitor {
  readonly unaddressed = { coins: 0, satoshis: 0 };
  readonly #table: AddressTable;
  readonly #whenFull: () => void;
  readonly #key = new Int32Array(KEY_WORDS_MAX);
  #coin = 0;

  constructor(table: AddressTable, whenFull: () => void) {
    this.#table = table;
    this.#whenFull = whenFull;
  }

  coin(amount: number, height: number, view: DataView, scriptAt: number, scriptLength: number): void {
    if (!readScriptKey(this.#key, view, scriptAt, scriptLength)) {
      this.unaddressed.coins++;
      this.unaddressed.satoshis += amount;
      return;
    }
    const table = this.#table;
    if (table.full) this.#whenFull();
    const totals = table.totalsOf(this.#key, 0);
    table.addAmount(totals + RECEIVED, amount | 0, amount / 2 ** 32 | 0);
    table.touch(totals, height, this.#coin = this.#coin + 1 | 0 || 1);
  }
}
