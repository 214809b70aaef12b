import { join } from "node:path";
import { BitcensusError, messageOf } from "../../base/errors.ts";
import { shellWord } from "../../base/text.ts";
import { readHeader } from "../../bitcoin/block.ts";
import { BLOCKS, listRecords, UNDO_RECORDS } from "../../bitcoin/block_file.ts";
import type { Network } from "../../bitcoin/networks.ts";
import { traverseAclCommands } from "../access_remedy.ts";
import { blockFileNumbers } from "../config/blocks_folder.ts";
import { type BlockFiles, KEY_BYTES, MaskedFile } from "./masked_file.ts";

function readXorKey(folder: string): Uint8Array {
  try {
    return Deno.readFileSync(join(folder, "xor.dat"));
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return new Uint8Array(KEY_BYTES);
    throw error;
  }
}

function openAndCheck(folder: string, network: Network): BlockFiles {
  const newest = blockFileNumbers(folder).at(-1) ?? 0;
  const files = { folder, key: readXorKey(folder), magic: Uint8Array.fromHex(network.magic) };
  if (files.key.length !== KEY_BYTES) throw new Error(`xor.dat has ${files.key.length} bytes, not ${KEY_BYTES}`);
  // Try the newest files too: permissions granted once do not cover files that the node has created since.
  for (const kind of [BLOCKS, UNDO_RECORDS]) new MaskedFile(files, kind, newest)[Symbol.dispose]();
  using first = new MaskedFile(files, BLOCKS, 0);
  for (const { head } of listRecords(first, files.magic, BLOCKS)) {
    if (readHeader(head).hash === network.genesisHash) return files;
  }
  throw new Error(`blk00000.dat does not hold the first block of ${network.id}`);
}

/** Throws, with the remedy, unless the folder can be read and holds this network's blocks. */
export function openBlockFiles(folder: string | undefined, network: Network): BlockFiles {
  const remedy = "Name the node's data folder with --bitcoin-dir";
  if (folder === undefined) throw new BitcensusError(`The node's block files are not on this box. ${remedy}`);
  try {
    return openAndCheck(folder, network);
  } catch (cause) {
    if (![cause, (cause as Error).cause].some((error) => error instanceof Deno.errors.PermissionDenied)) {
      const why = cause instanceof Deno.errors.NotFound ? "there is no such folder" : messageOf(cause);
      throw new BitcensusError(`Cannot use the block files in ${folder}: ${why}. ${remedy}`, { cause });
    }
    const user = `u:${Deno.uid()}`;
    const commands = [
      ...traverseAclCommands(Deno.uid()!, folder),
      `setfacl -R -m ${user}:rX,d:${user}:rX ${shellWord(folder)}`,
    ];
    throw new BitcensusError(
      `This user may not read the block files in ${folder}. Run as the node's user, or allow it as root: ` +
        commands.join(" && "),
      { cause },
    );
  }
}
