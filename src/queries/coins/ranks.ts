/** Lists the largest balances, which the index keeps for its own block and for each month's end. */
import * as z from "zod";
import { UsageError } from "../../base/errors.ts";
import { grouped } from "../../base/text.ts";
import { CHAIN_BLOCKS } from "../../figures/blocks.ts";
import { MONTH_RANKS } from "../../figures/rank_months.ts";
import { ADDRESS_RANKS, RANKS_SHOWN } from "../../figures/ranks.ts";
import { ADDRESS_BANDS } from "../../figures/stocks/bands.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { knownBlocksAt, lastHeightAt } from "../addresses/blocks.ts";
import { currentRows, totalsWithTimes } from "../addresses/totals.ts";
import { indexedBlockOf, ranksIn } from "../index/figures.ts";
import { type IndexView, readIndex } from "../index/reader.ts";
import { AT, MOMENT, type Moment, momentOf } from "../moments.ts";
import {
  type AnchoredList,
  anchorOf,
  DEFAULT_PAGE_SIZE,
  PAGE_POSITION,
  pageOf,
  PAGING_WITH_OFFSET,
} from "../paging.ts";
import { emptiedTableError } from "../parts.ts";
import { declareQuestion } from "../question.ts";
import { BIGINT, INTEGER, listOf, namedObject, shapeOf, TIME } from "../schemas.ts";
import { readMonthRanks } from "./month_ranks.ts";

const BAND = namedObject("BalanceBand", {
  ...shapeOf(ADDRESS_BANDS),
  addresses_or_more: BIGINT,
  balance_or_more_sat: BIGINT,
});
const RANK = namedObject("Rank", {
  ...shapeOf(ADDRESS_RANKS),
  first_time: TIME.optional().describe("with `unspentSince`: when the address was first used"),
  last_spend_time: TIME.nullable().optional().describe("with `unspentSince`; null if it has never spent"),
});
const OUTPUT = namedObject("Ranks", {
  indexed_height: INTEGER,
  indexed_hash: z.string(),
  at_height: INTEGER.describe("the balances are of this block"),
  at_hash: z.string(),
  month_end: z.iso.date().nullable().describe("with `at`: the block is the last of this day, by median time"),
  unspent_since_height: INTEGER.nullable().describe("the addresses were used by this block, and spent in no later one"),
  heights_exact: z.boolean().describe("if false, `unspentSince` may miss an address whose last spend a reorg undid"),
  ...PAGE_POSITION,
  ranks: listOf(RANK),
  bands: listOf(BAND).describe("all funded addresses, by the size of their balance"),
}, { ranks: "items" });
export type Ranks = z.infer<typeof OUTPUT>;

type Rank = Ranks["ranks"][number];
type RankList = Omit<Ranks, "ranks" | keyof typeof PAGE_POSITION> & AnchoredList<Rank>;

/** An address that was first used after `sinceHeight` has had no chance to spend for that long, so it is left out. */
async function keepUnspent(
  view: IndexView,
  ranks: readonly Rank[],
  { height, sinceHeight }: { height: number; sinceHeight: number },
): Promise<Rank[]> {
  if (sinceHeight > height) throw new UsageError(`unspent-since must not be after the ranks' own block, ${height}`);
  const rows = await currentRows("the store", view, ranks.map(({ address }) => address));
  const { totals } = await totalsWithTimes(view, rows, height === view.tip.height ? undefined : height);
  return ranks.flatMap((rank, index) => {
    const { balance_sat, first_height, last_spend_height, first_time, last_spend_time } = totals[index]!;
    if (balance_sat !== rank.balance_sat) throw emptiedTableError(ADDRESS_STATS.name, "index --full");
    const isUnspent = first_height! <= sinceHeight && (last_spend_height ?? -1) <= sinceHeight;
    return isUnspent ? [{ ...rank, first_time: first_time!, last_spend_time }] : [];
  });
}

export async function readRankList(
  view: IndexView,
  at: Moment | undefined,
  since: Moment | undefined,
): Promise<RankList> {
  const { tip } = view;
  const month = at && await readMonthRanks(view, at);
  const { ranks, bands } = month ?? await ranksIn(view, { after: 0, limit: RANKS_SHOWN });
  const height = month?.height ?? tip.height;
  const hash = month ? (await knownBlocksAt(view, [height])).get(height)!.hash : tip.hash;
  const sinceHeight = since && await lastHeightAt(view, since, [CHAIN_BLOCKS]);
  return {
    ...indexedBlockOf(view),
    at_height: height,
    at_hash: hash,
    month_end: month?.monthEnd ?? null,
    unspent_since_height: sinceHeight ?? null,
    heights_exact: tip.heightsExact,
    anchor: anchorOf({ height, hash }),
    items: sinceHeight === undefined ? ranks : await keepUnspent(view, ranks, { height, sinceHeight }),
    bands,
  };
}

export const LATE_SPENDS_NOTE =
  "This index may date some spends too late, and so miss some. Run: bitcensus index --full";

function notesOf({ at_height, month_end, unspent_since_height: since, heights_exact, total }: Ranks): string[] {
  const when = month_end === null ? `block ${at_height}` : `the end of ${month_end}, block ${at_height}`;
  const notes = [`Balances at ${when}. Addresses are not owners`];
  if (since === null) return notes;
  const among = grouped(month_end === null ? RANKS_SHOWN : MONTH_RANKS);
  notes.push(`Of the first ${among} ranks, ${grouped(total)} were in use by block ${since} and have not spent since`);
  if (!heights_exact) {
    notes.push(LATE_SPENDS_NOTE);
  }
  return notes;
}

export const RANKS = declareQuestion({
  summary: "the largest balances, at the indexed block or at a month's end",
  command: { usage: "ranks", examples: ["--limit 10", "--at 2017-12-31 --format csv", "--unspent-since 2016-12-31"] },
  route: {
    id: "listRanks",
    path: "/v1/ranks",
    group: "Rich lists and series",
    keys: "camelCase",
    cost: "large",
    pageSize: DEFAULT_PAGE_SIZE,
  },
  input: {
    at: { ...AT, help: "as of the last month's end up to this block (800000 or block:2024), UTC date or time" },
    height: { ...MOMENT.height, help: "as of the last month's end up to the block at this height" },
    unspentSince: {
      ...AT,
      help: "keep only addresses that were in use by this block, date or time, and have not spent since",
    },
    ...PAGING_WITH_OFFSET,
  },
  output: OUTPUT,
  display: {
    rows: ({ ranks, indexed_height, at_height, month_end }) =>
      ranks.map((row) => ({ ...row, ...month_end === null ? { indexed_height } : { month_end, at_height } })),
    columns: ["rank", "address", "balance_sat", "first_time", "last_spend_time"],
    notes: notesOf,
  },
  async answer({ published, index }, input) {
    const at = momentOf(input);
    const since = momentOf({ at: input.unspentSince });
    const { anchor, items: all, bands, ...about } = await published.listForCursor(
      `ranks ${JSON.stringify([at, since])}`,
      input.cursor,
      () => readIndex(index, (view) => readRankList(view, at, since), at ? "index --full --history" : "index --full"),
    );
    const { items, ...position } = pageOf({ anchor, items: all }, input);
    return { ...about, ...position, ranks: items, bands };
  },
});
