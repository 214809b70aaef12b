/** Writes blk and rev files as Core does, and lists their blocks for the simulated node. */
import { join } from "node:path";
import { readHeader } from "../../src/bitcoin/block.ts";
import { BLOCKS, listRecords } from "../../src/bitcoin/block_file.ts";
import { ByteWriter, concat, sha256d } from "../../src/bitcoin/bytes.ts";
import { NETWORKS } from "../../src/bitcoin/networks.ts";
import { blockFileNumbers, blockFilePath } from "../../src/node/config/blocks_folder.ts";
import { MaskedFile } from "../../src/node/files/masked_file.ts";
import { openBlockFiles } from "../../src/node/files/open.ts";
import type { SimulatedBlock } from "../../src/sim/node.ts";

const FILE_BYTES = 2 ** 27;
const MAGIC = Uint8Array.fromHex(NETWORKS.regtest.magic);
/** Core XORs its files with a key of eight bytes. This one repeats a byte, which is as much work to remove. */
const MASK = 0x5a;

export class BlockFileWriter implements Disposable {
  readonly #folder: string;
  #number = 0;
  #files = { blk: new ByteWriter(), rev: new ByteWriter() };

  constructor(folder: string) {
    this.#folder = folder;
    Deno.mkdirSync(folder, { recursive: true });
    Deno.writeFileSync(join(folder, "xor.dat"), new Uint8Array(8).fill(MASK));
  }

  add(block: Uint8Array, undo: Uint8Array | undefined): void {
    if (this.#files.blk.length + block.length > FILE_BYTES) this[Symbol.dispose]();
    this.#files.blk.bytes(MAGIC).uint32(block.length).bytes(block);
    if (undo === undefined) return;
    this.#files.rev.bytes(MAGIC).uint32(undo.length).bytes(undo).bytes(sha256d(concat([block.subarray(4, 36), undo])));
  }

  /** Writes the current pair of files. */
  [Symbol.dispose](): void {
    for (const prefix of ["blk", "rev"] as const) {
      const bytes = this.#files[prefix].finish();
      for (let at = 0; at < bytes.length; at++) bytes[at]! ^= MASK;
      Deno.writeFileSync(blockFilePath(this.#folder, prefix, this.#number), bytes);
    }
    this.#number++;
    this.#files = { blk: new ByteWriter(), rev: new ByteWriter() };
  }
}

/** Each block has only its header and its count of transactions: enough for a node whose files are read directly. */
export function listHeaders(folder: string): SimulatedBlock[] {
  const files = openBlockFiles(folder, NETWORKS.regtest);
  return blockFileNumbers(folder).flatMap((number) => {
    using file = new MaskedFile(files, BLOCKS, number);
    return listRecords(file, MAGIC, BLOCKS).toArray();
  }).map(({ head, count }, height) => ({
    height,
    hash: readHeader(head).hash,
    block: new ByteWriter().bytes(head).compactSize(count).finish(),
    spent: new Uint8Array(0),
  }));
}
