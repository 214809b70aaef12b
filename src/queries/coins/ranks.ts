/** Lists the live rich list, which the index keeps. */
import * as z from "zod";
import { ADDRESS_BANDS } from "../../figures/stocks/bands.ts";
import { ADDRESS_RANKS, RANKS_SHOWN } from "../../figures/ranks.ts";
import { ranksIn } from "../index/figures.ts";
import { readIndex } from "../index/reader.ts";
import { anchorOf, DEFAULT_PAGE_SIZE, PAGE_POSITION, pageOf, PAGING_WITH_OFFSET } from "../paging.ts";
import { declareQuestion } from "../question.ts";
import { BIGINT, INTEGER, listOf, namedObject, shapeOf } from "../schemas.ts";

const BAND = namedObject("BalanceBand", {
  ...shapeOf(ADDRESS_BANDS),
  addresses_or_more: BIGINT,
  balance_or_more_sat: BIGINT,
});
const OUTPUT = namedObject("Ranks", {
  indexed_height: INTEGER,
  indexed_hash: z.string(),
  ...PAGE_POSITION,
  ranks: listOf(namedObject("Rank", shapeOf(ADDRESS_RANKS))),
  bands: listOf(BAND).describe("all funded addresses, by the size of their balance"),
}, { ranks: "items" });
export type Ranks = z.infer<typeof OUTPUT>;

export const RANKS = declareQuestion({
  summary: "the largest balances at the indexed block",
  command: { usage: "ranks", examples: ["--limit 10", "--format csv"] },
  route: {
    id: "listRanks",
    path: "/v1/ranks",
    group: "Rich lists and series",
    keys: "camelCase",
    cost: "large",
    pageSize: DEFAULT_PAGE_SIZE,
  },
  input: PAGING_WITH_OFFSET,
  output: OUTPUT,
  display: {
    rows: ({ ranks, indexed_height }) => ranks.map((row) => ({ ...row, indexed_height })),
    columns: ["rank", "address", "balance_sat"],
    notes: ({ indexed_height }) => [`Balances at block ${indexed_height}. Addresses are not owners`],
  },
  async answer({ published, index }, input) {
    const list = await published.listForCursor("ranks", input.cursor, () =>
      readIndex(index, async (view) => {
        const { ranks, ...rest } = await ranksIn(view, { after: 0, limit: RANKS_SHOWN });
        return { ...rest, anchor: anchorOf(view.tip), items: ranks };
      }, "index --full"));
    const { indexed_height, indexed_hash, bands } = list;
    const { items, ...position } = pageOf(list, input);
    return { indexed_height, indexed_hash, ...position, ranks: items, bands };
  },
});
