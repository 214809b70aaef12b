import { BitcensusError } from "../../base/errors.ts";
import type { BlockBytes } from "../../bitcoin/block.ts";
import { BlockCatalog } from "../../node/files/catalog.ts";
import type { BlockFiles } from "../../node/files/masked_file.ts";
import { BlockFileReader } from "../../node/files/reader.ts";

/** A file holds more full blocks than this. */
const BLOCKS_PER_FILE = 30;

/** Finds the follower's blocks in the node's newest files, which keep growing. */
export class NewestBlocks implements Disposable {
  readonly #files: BlockFiles;
  readonly #workFolder: string;
  #open: { readonly catalog: BlockCatalog; readonly reader: BlockFileReader } | undefined;

  constructor(files: BlockFiles, workFolder: string) {
    this.#files = files;
    this.#workFolder = workFolder;
  }

  /** `depth` is how far the block is below the node's tip. Undefined if the files cannot give it. */
  async read(hash: string, depth: number, signal: AbortSignal): Promise<BlockBytes | undefined> {
    try {
      let place = await this.#open?.catalog.place(hash, signal);
      if (place === undefined) {
        this[Symbol.dispose]();
        const order = { workFolder: this.#workFolder, newestFirst: true, filesMax: 2 + depth / BLOCKS_PER_FILE };
        this.#open = { catalog: new BlockCatalog(this.#files, order), reader: new BlockFileReader(this.#files) };
        place = await this.#open.catalog.place(hash, signal);
      }
      return place && this.#open!.reader.read(place);
    } catch (error) {
      // A file that the node has made since may be closed to this user. The node can still be asked.
      if (!(error instanceof BitcensusError) || signal.aborted) throw error;
      return undefined;
    }
  }

  [Symbol.dispose](): void {
    this.#open?.catalog[Symbol.dispose]();
    this.#open?.reader[Symbol.dispose]();
    this.#open = undefined;
  }
}
