import { BitcensusError } from "../base/errors.ts";
import { type BlockId, type ChainNode, heightsFrom } from "./chain_node.ts";

export class UnknownBlockError extends BitcensusError {
  constructor({ height, hash }: BlockId) {
    super(
      `The index holds block ${height} (${hash}), which the node has never seen, so it is unchanged. ` +
        "Check that this is the right node and store, or rebuild with index --full",
    );
  }
}

/**
 * Finds a block's parent in the store's recent blocks, then in the job's saved hashes, then in the node's headers.
 * Lookups are by hash, so saved data that is missing or from another branch cannot give a wrong answer.
 */
export class BlockAncestry {
  readonly #node: ChainNode;
  readonly #savedParentOf: (hash: string) => string | undefined;
  readonly #parents = new Map<string, string>();

  constructor(
    node: ChainNode,
    recent: readonly BlockId[],
    savedParentOf: (hash: string) => string | undefined = () => undefined,
  ) {
    this.#node = node;
    this.#savedParentOf = savedParentOf;
    recent.forEach(({ height, hash }, index) => {
      const before = recent[index - 1];
      if (before?.height === height - 1) this.#parents.set(hash, before.hash);
    });
  }

  async parentOf(block: BlockId): Promise<BlockId> {
    const hash = this.#parents.get(block.hash) ?? this.#savedParentOf(block.hash) ??
      (await this.#node.header(block.hash))?.previousblockhash;
    if (hash === undefined) throw new UnknownBlockError(block);
    this.#parents.set(block.hash, hash);
    return { height: block.height - 1, hash };
  }

  async ancestorAt(block: BlockId, height: number): Promise<BlockId> {
    while (block.height > height) block = await this.parentOf(block);
    return block;
  }

  /** Returns the block together with `recent`, the last `count` blocks up to and including it, oldest first. */
  async positionOf({ height, hash }: BlockId, count: number): Promise<BlockId & { recent: BlockId[] }> {
    const heights = heightsFrom(Math.max(0, height - count + 1), height);
    // The hashes are requested oldest first, so if the last one matches, all of them are on its branch.
    const hashes = await this.#node.hashesAt(heights);
    if (hashes?.at(-1) === hash) {
      return { height, hash, recent: heights.map((at, index) => ({ height: at, hash: hashes[index]! })) };
    }
    const recent: BlockId[] = [{ height, hash }];
    while (recent.length < heights.length) recent.unshift(await this.parentOf(recent[0]!));
    return { height, hash, recent };
  }
}
