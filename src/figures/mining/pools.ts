import type { BlockFigure } from "../block_figure.ts";

export const POOLS: BlockFigure = {
  name: "pools",
  definition: "blocks by the pool that their coinbase names, in the list given with --pools-file",
  since: 3,
  reads: ["coinbase_script", "coinbase_address"],
  keys: { pool: { type: "text", about: "`unknown` if the list has neither the block's tag nor its address" } },
  usesPools: true,
  labelsOf: (block, pools) => [pools!.poolOf(block.coinbase_script!, block.coinbase_address) ?? "unknown"],
  describe: (pool) => ({ pool }),
};
