import { BitcensusError } from "../base/errors.ts";
import type { BlockId, ChainNode } from "./chain_node.ts";

export class UnknownBlockError extends BitcensusError {
  constructor({ height, hash }: BlockId) {
    super(
      `The index holds block ${height} (${hash}), which the node has never seen, so it is unchanged. ` +
        "Check that this is the right node and store, or rebuild with index --full",
    );
  }
}

/**
 * Walks from blocks to their parents: by the store's recent hashes, else the saved trail, else the node's headers.
 * Each is looked up by hash, so a trail that is lost or is about another branch simply has no answer.
 */
export class Trail {
  readonly #node: ChainNode;
  readonly #saved: (hash: string) => string | undefined;
  readonly #parents = new Map<string, string>();

  constructor(
    node: ChainNode,
    recent: readonly BlockId[],
    saved: (hash: string) => string | undefined = () => undefined,
  ) {
    this.#node = node;
    this.#saved = saved;
    recent.forEach(({ height, hash }, index) => {
      const before = recent[index - 1];
      if (before?.height === height - 1) this.#parents.set(hash, before.hash);
    });
  }

  async parentOf(block: BlockId): Promise<BlockId> {
    const hash = this.#parents.get(block.hash) ?? this.#saved(block.hash) ??
      (await this.#node.header(block.hash))?.previousblockhash;
    if (hash === undefined) throw new UnknownBlockError(block);
    this.#parents.set(block.hash, hash);
    return { height: block.height - 1, hash };
  }

  async ancestorAt(block: BlockId, height: number): Promise<BlockId> {
    while (block.height > height) block = await this.parentOf(block);
    return block;
  }

  /** A block, and in `recent` the last `count` blocks up to it, oldest first. */
  async positionOf({ height, hash }: BlockId, count: number): Promise<BlockId & { recent: BlockId[] }> {
    const heights = Array.from({ length: Math.min(count, height + 1) }, (_, back) => height - back).reverse();
    // Asked oldest first, so if the last is still ours then all are on one branch.
    const hashes = await this.#node.hashesAt(heights);
    if (hashes?.at(-1) === hash) {
      return { height, hash, recent: heights.map((at, index) => ({ height: at, hash: hashes[index]! })) };
    }
    const recent: BlockId[] = [{ height, hash }];
    while (recent.length < heights.length) recent.unshift(await this.parentOf(recent[0]!));
    return { height, hash, recent };
  }
}
