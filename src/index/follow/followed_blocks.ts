import { setImmediate } from "node:timers/promises";
import { BitcensusError, messageOf } from "../../base/errors.ts";
import type { BlockBytes } from "../../bitcoin/block.ts";
import { type Block, withBlock } from "../../node/block_source.ts";
import type { BlockId } from "../../node/chain_node.ts";
import { NodeUnavailableError } from "../../node/errors.ts";
import { BlockCatalog } from "../../node/files/catalog.ts";
import type { BlockFiles } from "../../node/files/masked_file.ts";
import { BlockFileReader } from "../../node/files/reader.ts";
import type { IndexJob } from "../job.ts";

/** A block file holds at least this many full blocks. */
const BLOCKS_PER_FILE = 30;

/**
 * `heights` asks for the heights of spent coins, which only the block files and RPC give. `many` says that many blocks
 * will be read, for which the files are fastest.
 */
type BlockNeeds = "heights" | "many" | undefined;

/** Reads the follower's blocks from the node, or from its newest files, which keep growing. */
export class FollowedBlocks implements Disposable {
  /** This is the node's height when it was last asked. It bounds how many of the newest files a block may be in. */
  nodeHeight = 0;
  readonly #job: IndexJob;
  /** The files are undefined until they are first needed, and null if they cannot be read. */
  #files: BlockFiles | null | undefined;
  #open: { readonly catalog: BlockCatalog; readonly reader: BlockFileReader } | undefined;

  constructor(job: IndexJob) {
    this.#job = job;
  }

  async read<T>(id: BlockId, needs: BlockNeeds, read: (block: Block) => T): Promise<T> {
    const { node, source, signal } = this.#job;
    // Reading the files never waits, so this yields to the event loop for a signal to be handled.
    await setImmediate();
    signal.throwIfAborted();
    const fromFiles = needs && await this.#fromFiles(id);
    return await withBlock({ node, source: needs === "heights" ? "rpc" : source }, id, read, fromFiles);
  }

  /** Does what `read` does, but its error tells the operator what to do if the node cannot give the block. */
  async readForReorg<T>(id: BlockId, needs: BlockNeeds, read: (block: Block) => T): Promise<T> {
    try {
      return await this.read(id, needs, read);
    } catch (cause) {
      if (cause instanceof NodeUnavailableError || this.#job.signal.aborted) throw cause;
      throw new BitcensusError(
        `${messageOf(cause)}. The index cannot undo a reorg without the node's copy of that block. ` +
          "Use a node that has it, or rebuild with index --full",
        { cause },
      );
    }
  }

  [Symbol.dispose](): void {
    this.#open?.catalog[Symbol.dispose]();
    this.#open?.reader[Symbol.dispose]();
    this.#open = undefined;
  }

  /** Returns undefined if the block files cannot give the block. */
  async #fromFiles({ height, hash }: BlockId): Promise<BlockBytes | undefined> {
    const { openFiles, state, signal } = this.#job;
    if (this.#files === undefined) this.#files = openFiles?.() ?? null;
    if (this.#files === null) return undefined;
    try {
      let place = await this.#open?.catalog.place(hash, signal);
      if (place === undefined) {
        this[Symbol.dispose]();
        const filesMax = 2 + Math.max(0, this.nodeHeight - height) / BLOCKS_PER_FILE;
        const catalog = new BlockCatalog(this.#files, { workFolder: state.folder, newestFirst: true, filesMax });
        this.#open = { catalog, reader: new BlockFileReader(this.#files) };
        place = await catalog.place(hash, signal);
      }
      return place && this.#open!.reader.read(place);
    } catch (error) {
      // A file that the node has made since may be closed to this user. The node can still be asked.
      if (!(error instanceof BitcensusError) || signal.aborted) throw error;
      return undefined;
    }
  }
}
