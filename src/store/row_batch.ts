import { Buffer } from "node:buffer";

/** An address's totals as 32-bit words. An amount is a low word, then a high one. */
export const RECEIVED = 0;
export const SENT = 2;
export const TX_COUNT = 4;
export const FIRST_HEIGHT = 5;
export const LAST_HEIGHT = 6;
/** -1 if it has never spent more than zero. */
export const LAST_SPEND_HEIGHT = 7;
export const TOTAL_WORDS = 8;

/** A row of `address_stats`, less its time. */
export interface AddressRow {
  readonly address: string;
  readonly received_sat: bigint;
  readonly sent_sat: bigint;
  readonly tx_count: number;
  readonly first_height: number | null;
  readonly last_height: number | null;
  readonly last_spend_height: number | null;
}

/** Rows in address order, in a form that moves between threads without being copied. */
export interface RowBatch {
  /** The addresses, back to back. */
  readonly text: Uint8Array;
  readonly textEnds: Uint32Array;
  readonly totals: Int32Array;
}

function amountAt(words: Int32Array, at: number): bigint {
  const low = words[at]! >>> 0;
  const high = words[at + 1]! >>> 0;
  return high < 2 ** 21 ? BigInt(high * 2 ** 32 + low) : BigInt(high) << 32n | BigInt(low);
}

/** One at a time: a whole batch of objects outlives a collection, and the heap grows by a hundred megabytes. */
export function* rowsOf({ text, textEnds, totals }: RowBatch): Generator<AddressRow> {
  const addresses = Buffer.from(text.buffer, text.byteOffset, textEnds.at(-1) ?? 0);
  for (let row = 0, at = 0; row < textEnds.length; row++, at += TOTAL_WORDS) {
    yield {
      address: addresses.toString("latin1", row === 0 ? 0 : textEnds[row - 1], textEnds[row]),
      received_sat: amountAt(totals, at + RECEIVED),
      sent_sat: amountAt(totals, at + SENT),
      tx_count: totals[at + TX_COUNT]!,
      first_height: totals[at + FIRST_HEIGHT]!,
      last_height: totals[at + LAST_HEIGHT]!,
      last_spend_height: totals[at + LAST_SPEND_HEIGHT]! < 0 ? null : totals[at + LAST_SPEND_HEIGHT]!,
    };
  }
}
