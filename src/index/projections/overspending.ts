/** No address can send more than it has received. A row that says so proves that earlier rows or blocks are missing. */
import { BitcensusError } from "../../base/errors.ts";
import type { TableBatch } from "../../store/row_batch.ts";
import type { AddressRow } from "../../tables/address_index.ts";
import { addressAt } from "../../tally/sorted_records.ts";

function overspentError(address: string): BitcensusError {
  return new BitcensusError(
    `The index would show ${address} as having sent more than it received, so earlier rows or blocks are missing. ` +
      "Nothing was written. Rebuild with index --full --restart",
  );
}

export function refuseOverspentRows(rows: readonly AddressRow[]): void {
  const overspent = rows.find(({ sent_sat, received_sat }) => sent_sat > received_sat);
  if (overspent !== undefined) throw overspentError(overspent.address);
}

export function refuseOverspentBatch({ records, offsets }: TableBatch): void {
  const { words, width } = records;
  for (
    let row = 0, sent = offsets.sent_sat!, received = offsets.received_sat!;
    row < records.textEnds.length;
    row++, sent += width, received += width
  ) {
    const excess = words[sent + 1]! - words[received + 1]! || (words[sent]! >>> 0) - (words[received]! >>> 0);
    if (excess > 0) throw overspentError(addressAt(records, row));
  }
}
