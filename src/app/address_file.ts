import { readUnchecked } from "../base/text.ts";
import { type Source, sourcesIn } from "../bitcoin/wallet_files/sources.ts";

const FILE_BYTES_MAX = 20e6;

/** Reads a list of addresses, descriptors or keys, or a file that a wallet exported. */
export function readAddressFile(path: string): Source[] {
  return sourcesIn(readUnchecked(path, "address file", FILE_BYTES_MAX), path);
}
