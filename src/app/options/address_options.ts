import { GAP_LIMIT } from "../../queries/addresses/limits.ts";
import { NODE_OPTIONS } from "./common_options.ts";
import { choice, integer, list, type Option, text, toggle } from "../../base/options.ts";
import { READER_OPTIONS } from "./store_options.ts";

const AT = text(
  "height|date",
  "as of this block (800000 or block:2024), the end of this UTC date, or this time",
) as Option<
  string | number | undefined
>;
const PAGING = {
  limit: integer("with --history or --transactions: list only this many of the newest", { min: 1 }),
  cursor: text("text", "go on from where a list with --limit ended"),
};
const WALLET = {
  history: toggle("list each block's change, with the balance after it"),
  gapLimit: integer("stop deriving after this many unused addresses in a row", {
    fallback: GAP_LIMIT.default,
    min: 1,
    max: GAP_LIMIT.max,
  }),
};

export const TOTALS_OPTIONS = { at: AT, ...READER_OPTIONS };
export const HISTORY_OPTIONS = { ...PAGING, ...TOTALS_OPTIONS };
export const TRANSACTIONS_OPTIONS = { ...HISTORY_OPTIONS, ...NODE_OPTIONS };
export const WALLET_OPTIONS = { ...WALLET, ...HISTORY_OPTIONS };

export const ADDRESS_OPTIONS = {
  file: list("path", "read addresses, descriptors or keys from this file, one on each line"),
  transactions: toggle("list each transaction, from the node's blocks"),
  format: choice(["table", "csv", "json"], "the output format (default: table for a list on a terminal, else json)"),
  ...WALLET_OPTIONS,
  ...NODE_OPTIONS,
};
