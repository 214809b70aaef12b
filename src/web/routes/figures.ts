/** The routes of the rich lists and the series. */
import * as z from "zod";
import { ADDRESS_BANDS } from "../../figures/days/bands.ts";
import { ADDRESS_RANKS } from "../../figures/ranks.ts";
import { readRanksPage, readRichListPage, SNAPSHOT_SORTS } from "../../queries/holdings.ts";
import { STEPS } from "../../queries/periods.ts";
import { readSeries, seriesVersion } from "../../queries/series.ts";
import { SERIES_NAMES } from "../../queries/series/list.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { RICH_DISTRIBUTION, RICH_LIST } from "../../tables/rich.ts";
import { choice, CURSOR, integer, PAGING, PERIOD, text } from "../parameters.ts";
import { inCamelCase } from "./camel_case.ts";
import { UNKNOWN_VALUE_NOTE } from "./nodes.ts";
import { declareRoute, NEXT_CURSOR, type Route, shapeOf, TIME, UNREADABLE, WHOLE } from "./route.ts";

const STEPS_PER_PAGE_MAX = 10_000;
const ITEMS_PER_PAGE = 20_000;
export const SERIES_RANGE = { ...PERIOD, step: choice("the length of each item's period", STEPS) };
const NAMED = { name: z.string(), definition: z.string() };

export const FIGURE_ROUTES: readonly Route[] = [
  declareRoute({
    id: "listRichList",
    path: "/v1/rich-list",
    summary: "The rich list of the last snapshot, with lifetime totals from the index",
    query: { ...PAGING, sort: choice("a column; a minus reverses the order", SNAPSHOT_SORTS) },
    reply: z.object({
      snapshot_height: WHOLE,
      snapshot_time: TIME,
      stale: z.boolean().describe("a job has found that a reorg took its block off the chain"),
      total: WHOLE,
      limit: WHOLE,
      offset: WHOLE,
      rows: z.array(z.object({
        ...shapeOf(RICH_LIST),
        lifetime: z.looseObject({
          ...shapeOf(ADDRESS_STATS, { without: ["updated_at"] }),
          balance_sat: WHOLE,
          indexed_height: WHOLE,
        }).nullable(),
      })),
      distribution: z.array(z.object(shapeOf(RICH_DISTRIBUTION))),
      nextCursor: NEXT_CURSOR,
      unreadable: UNREADABLE,
    }),
    hasBigInts: true,
    async answer({ query }, { published }) {
      const { next_cursor, ...page } = await readRichListPage(published, query);
      return { ...page, nextCursor: next_cursor };
    },
  }),
  declareRoute({
    id: "listRanks",
    path: "/v1/ranks",
    summary: "The live rich list, and addresses by size, at the indexed block",
    query: PAGING,
    reply: z.object({
      indexedHeight: WHOLE,
      indexedHash: z.string(),
      total: WHOLE,
      items: z.array(z.object(shapeOf(ADDRESS_RANKS, { camel: true }))),
      nextCursor: NEXT_CURSOR,
      bands: z.array(
        z.object({ ...shapeOf(ADDRESS_BANDS, { camel: true }), addressesOrMore: WHOLE, balanceOrMoreSat: WHOLE }),
      ),
    }),
    async answer({ query }, { published }) {
      const { ranks, bands, ...rest } = await readRanksPage(published, query);
      return { ...inCamelCase([rest])[0], items: inCamelCase(ranks), bands: inCamelCase(bands) };
    },
  }),
  declareRoute({
    id: "listSeries",
    path: "/v1/series",
    summary: "The names of the series, and their definitions",
    query: {},
    cost: "small",
    reply: z.object({ items: z.array(z.object(NAMED)), nextCursor: NEXT_CURSOR }),
    answer: () => Promise.resolve({ items: SERIES_NAMES, nextCursor: null }),
  }),
  declareRoute({
    id: "getSeries",
    path: "/v1/series/{name}",
    summary: "One figure over time",
    query: {
      ...SERIES_RANGE,
      by: text("for `nodes_days`: one or two dimensions, such as `client_version,country`"),
      where: text("for `nodes_days`: which nodes to count, such as `client=Knots`"),
      limit: integer("the most steps to give; a page of many items has fewer", {
        min: 1,
        max: STEPS_PER_PAGE_MAX,
        fallback: STEPS_PER_PAGE_MAX,
      }),
      cursor: CURSOR,
    },
    reply: z.object({
      ...NAMED,
      step: z.enum(STEPS),
      indexedHeight: WHOLE.optional(),
      indexedHash: z.string().optional(),
      items: z.array(z.looseObject({ period: z.iso.date() })).describe("the other keys depend on the series"),
      note: UNKNOWN_VALUE_NOTE,
      nextCursor: NEXT_CURSOR,
    }),
    version: ({ subject: name }, { published }) => seriesVersion(published.reader.index, name),
    async answer({ subject: name, query }, { published }) {
      const { items, next_from, ...about } = await readSeries(published, {
        ...query,
        name,
        pageItems: ITEMS_PER_PAGE,
        step: query.step ?? "day",
      });
      return { ...inCamelCase([about])[0], items: inCamelCase(items), nextCursor: next_from };
    },
  }),
];
