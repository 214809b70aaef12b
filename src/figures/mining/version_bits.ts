import type { BlockFigure } from "../block_figure.ts";

/** A version's other bits are signals only if its top three are 001 (BIP9). */
const SIGNAL_BITS = 29;
/** Mining chips change the bits from this one up as they search, so those signal nothing (BIP320). */
const FIRST_ROLLED_BIT = 13;

export const VERSION_BITS: BlockFigure = {
  name: "version_bits",
  definition: "blocks by each version bit that they set; bits 13 to 28 are rolled by mining chips, and are no signal",
  since: 3,
  reads: ["version"],
  keys: { bit: { type: "int" }, rolled: { type: "boolean", about: "true for a bit that mining chips set at random" } },
  noLabels: "No block between those dates sets a version bit",
  labelsOf({ version }) {
    const bits: number[] = [];
    if (version! >>> SIGNAL_BITS !== 1) return bits;
    for (let bit = 0; bit < SIGNAL_BITS; bit++) if (version! >>> bit & 1) bits.push(bit);
    return bits;
  },
  describe: (bit) => ({ bit, rolled: Number(bit) >= FIRST_ROLLED_BIT }),
};
