/** Lists the rich list that `rich-list` last published. */
import * as z from "zod";
import { RICH_DISTRIBUTION, RICH_LIST } from "../../tables/rich.ts";
import { TOTALS } from "../addresses/schemas.ts";
import { lookUpAddresses } from "../addresses/totals.ts";
import { anchorOf, DEFAULT_PAGE_SIZE, PAGE_POSITION, pageOf, PAGING_WITH_OFFSET } from "../paging.ts";
import { PartFailures } from "../parts.ts";
import { declareQuestion } from "../question.ts";
import { INTEGER, listOf, namedObject, shapeOf, TIME, UNREADABLE } from "../schemas.ts";
import { sortedBy, sortOption } from "../sorting.ts";
import { snapshotTables } from "./holdings.ts";

const ROW = namedObject("SnapshotRank", {
  ...shapeOf(RICH_LIST),
  lifetime: namedObject("LifetimeTotals", TOTALS).nullable().describe(
    "as of the index's block, which need not be the list's",
  ),
});
const OUTPUT = namedObject("RichListSnapshot", {
  snapshot_height: INTEGER,
  snapshot_time: TIME,
  stale: z.boolean().describe("a job has found that a reorg took the snapshot's block off the chain"),
  ...PAGE_POSITION,
  rows: listOf(ROW),
  distribution: listOf(namedObject("SnapshotBand", shapeOf(RICH_DISTRIBUTION))),
  unreadable: UNREADABLE,
});
export type RichListSnapshot = z.infer<typeof OUTPUT>;

export const RICH_LIST_SNAPSHOT = declareQuestion({
  summary: "the largest balances in the snapshot that `rich-list` last published",
  command: { usage: "snapshot", examples: ["--limit 10", "--sort -utxo_count --format csv"] },
  route: {
    id: "listRichList",
    path: "/v1/rich-list",
    group: "Rich lists and series",
    keys: "snake_case",
    cost: "large",
    pageSize: DEFAULT_PAGE_SIZE,
  },
  input: { sort: sortOption(["rank", "utxo_count", "first_seen"]), ...PAGING_WITH_OFFSET },
  output: OUTPUT,
  display: {
    rows: ({ rows, snapshot_height, stale }) =>
      rows.map(({ lifetime, ...row }) => {
        const { received_sat = null, tx_count = null, last_spend_time = null, indexed_height = null } = lifetime ?? {};
        return { ...row, snapshot_height, stale, received_sat, tx_count, last_spend_time, indexed_height };
      }),
    columns: ["rank", "address", "balance_sat", "utxo_count", "first_seen"],
    notes: ({ snapshot_height, snapshot_time, stale }) => [
      `Balances at block ${snapshot_height} of ${snapshot_time}. Addresses are not owners`,
      stale ? "A reorg has taken that block off the chain. Run: bitcensus rich-list" : undefined,
    ],
  },
  async answer({ published, index }, input) {
    const list = await published.listForCursor("snapshot", input.cursor, async () => {
      const tables = await snapshotTables(published);
      const { snapshot_height: height, snapshot_time: time } = tables.stats;
      // A list that another program published has no hash, so its time tells it from others of that height.
      const anchor = anchorOf({ height, hash: tables.blockHash ?? Date.parse(time).toString(16) });
      return { ...tables, anchor, items: tables.list };
    });
    const { items, ...position } = pageOf({ ...list, items: sortedBy(list.items, input.sort) }, input);
    const failures = new PartFailures();
    const found = await failures.read("index", () => lookUpAddresses(index, items.map(({ address }) => address)));
    return {
      snapshot_height: list.stats.snapshot_height,
      snapshot_time: list.stats.snapshot_time,
      stale: await published.isStaleBlock(list.blockHash),
      ...position,
      rows: items.map((row, rowIndex) => ({ ...row, lifetime: found?.totals[rowIndex] ?? null })),
      distribution: list.distribution,
      ...failures.unreadable(),
    };
  },
});
