import { dayOf, timeText } from "../base/days.ts";
import type { AddressEncoder } from "../bitcoin/address_encoder.ts";
import { readHeader } from "../bitcoin/block.ts";
import { readCoinbase } from "../bitcoin/coinbase.ts";
import { MEDIAN_BLOCKS, medianTimeOf } from "../bitcoin/median_time.ts";
import type { BlockId } from "../node/chain_node.ts";
import { declareTable, type RowOf } from "../store/declaration.ts";
import { DERIVED, SINCE_FORMAT_3 } from "./daily_figure.ts";

export const CHAIN_BLOCKS = declareTable({
  ...DERIVED,
  name: "chain_blocks",
  about: "Each block up to the indexed one.",
  key: ["height"],
  columns: {
    height: { type: "int" },
    hash: { type: "text" },
    time: { type: "time", about: "what its header says" },
    median_time: { type: "time", about: "the median of its time and the ten before, which never runs backwards" },
    version: {
      type: "int",
      ...SINCE_FORMAT_3,
      about: "this and the rest are null unless bitcensus has read the block",
    },
    bits: { type: "uint32", ...SINCE_FORMAT_3, about: "the target, in its compact form" },
    coinbase_script: { type: "text", ...SINCE_FORMAT_3, about: "the script of the coinbase's input, in hex" },
    coinbase_address: { type: "text", ...SINCE_FORMAT_3, about: "of the coinbase's largest output, if that has one" },
  },
});

/** Holds what a block's row needs. Only the height, hash and time are known of a block that was listed from its header. */
export interface BlockSummary
  extends BlockId, Partial<Omit<RowOf<typeof CHAIN_BLOCKS>, keyof BlockId | `${string}time`>> {
  /** The time is in Unix seconds. */
  readonly time: number;
}

export function summaryOf(
  { height, block }: { height: number; block: Uint8Array },
  encoder: AddressEncoder,
): BlockSummary {
  const { hash, time, version, bits } = readHeader(block);
  const { script, address } = readCoinbase(block, encoder);
  return { height, hash, time, version, bits, coinbase_script: script, coinbase_address: address };
}

/** Takes block times in order, and gives the median time past and the day of the latest block. */
export class MedianTimeWindow {
  #times: readonly number[];

  /** `times` are those of the preceding blocks, oldest first. Only the last eleven matter. */
  constructor(times: readonly number[] = []) {
    this.#times = times;
  }

  add(time: number): void {
    this.#times = [...this.#times, time].slice(-MEDIAN_BLOCKS);
  }

  get medianTime(): number {
    return medianTimeOf(this.#times);
  }

  get day(): number {
    return dayOf(this.medianTime);
  }
}

export function blockRow(block: BlockSummary, medianTime: number): RowOf<typeof CHAIN_BLOCKS> {
  const { height, hash, time, version = null, bits = null, coinbase_script = null, coinbase_address = null } = block;
  const times = { time: timeText(time), median_time: timeText(medianTime) };
  return { height, hash, ...times, version, bits, coinbase_script, coinbase_address };
}
