/** Derives the addresses of a wallet's chains. */
import { AddressEncoder } from "../address_encoder.ts";
import type { Network } from "../networks.ts";
import { addressKeyOf, parseDescriptor } from "./descriptor.ts";
import { deriveKeys, type IndexRange, type KeyColumn, valueAt } from "./key_derivation.ts";
import { isRanged } from "./keys.ts";
import type { KeyValues } from "./script.ts";

export interface AddressRange extends IndexRange {
  /** This is a descriptor that `chainsOf` returned, so it has a single path for each key. */
  readonly descriptor: string;
}

/** Derives the addresses of each range. A key that several ranges share, as a bare xpub's do, is derived only once. */
export function deriveAddresses(ranges: readonly AddressRange[], network: Network): string[][] {
  const encoder = new AddressEncoder(network);
  const columnsByRange = new Map<string, Map<string, KeyColumn>>();
  return ranges.map((range) => {
    const descriptor = parseDescriptor(range.descriptor, network);
    const keys = [...descriptor.keys.values()];
    const columns = columnsByRange.getOrInsert(`${range.first} ${range.count}`, new Map());
    const missing = [...new Map(keys.filter(({ text }) => !columns.has(text)).map((key) => [key.text, key])).values()];
    deriveKeys(missing, range).forEach((column, at) => columns.set(missing[at]!.text, column));
    const length = keys.some(isRanged) ? range.count : 1;
    const rows = Array.from({ length }, (_, row): KeyValues => (key) => valueAt(columns.get(key.text)!, row));
    return descriptor.outputScripts(rows).map((script) => encoder.textOf(addressKeyOf(script)!, 0));
  });
}
