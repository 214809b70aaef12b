/** Takes out stale blocks that have no undo data: the same scan and fold give what they added, and that is subtracted. */
import { packRow, unpackRow } from "../../figures/addresses/change_packing.ts";
import { ADDRESS_CHANGES, changesLostError, impliedChanges, withChanges } from "../../figures/addresses/changes.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import { RankUpdate } from "../../figures/ranks.ts";
import type { BlockAncestry } from "../../node/ancestry.ts";
import type { BlockId } from "../../node/chain_node.ts";
import { totalsAt } from "../../queries/addresses/changes.ts";
import { sentinelAfter } from "../../queries/index/integrity.ts";
import type { IndexView } from "../../queries/index/reader.ts";
import { type BlockCommit, writeKnownChanges } from "../../store/block_engine.ts";
import type { RowChange, TableChanges } from "../../store/view.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { readAt, RECENT_BLOCKS } from "../index_store.ts";
import { nowIso } from "../job.ts";
import { DaySums } from "../sums/day_sums.ts";
import { LastHeightSearch, throwTotalsTooLow } from "./last_heights.ts";
import { addToRankUpdate, type FollowContext, rescanRanks, Run, type RunBatch } from "./run.ts";
import {
  figureChanges,
  keepsHistory,
  readCalendar,
  readStoredFigures,
  type StoredFiguresState,
} from "./stored_figures.ts";

/** The search for last heights needs every row of the run at once. */
const BYTES_PER_RECORD = 1800;

/** Returns the row changes that remove everything after `height` from `address_changes`. */
async function truncateChanges(view: IndexView, stored: readonly AddressRow[], height: number): Promise<RowChange[]> {
  const { record, tables } = view;
  const firstHeights = new Map(stored.map((row) => [row.address, row.first_height!]));
  const rows = await tables.select(ADDRESS_CHANGES, {
    where: [["address", "in", [...firstHeights.keys()]], ["height", ">", height]],
    unordered: true,
  });
  return rows.flatMap((row): RowChange[] => {
    const { before, changes } = unpackRow(record, row, firstHeights.get(row.address)!);
    const kept = changes.filter((change) => change.height <= height);
    const isNeeded = kept.length > 0 && impliedChanges(record, withChanges(record, before, kept)) === undefined;
    return [{ before: row }, ...isNeeded ? [{ after: packRow(record, { before, changes: kept }) }] : []];
  });
}

/**
 * Returns the rows as of `height`, from the addresses' stored changes. The run is then folded onto them, to learn what
 * it added to the daily sums.
 */
async function earlierRowsFromHistory(
  view: IndexView,
  run: Run,
  { records, stored }: RunBatch<AddressRow>,
  { height, dayOfHeight }: { height: number; dayOfHeight: Uint16Array },
): Promise<AddressRow[]> {
  const earlier = await totalsAt(view, stored, height);
  run.sums.addAddresses(records, dayOfHeight, run.toRecords(earlier));
  const expected = run.toRecords(stored);
  if (records.words.some((word, at) => word !== expected[at])) throw changesLostError();
  return earlier;
}

/**
 * Returns the commit that takes out the newest of the `stale` blocks, as many as a run holds. `state` is undefined if
 * the figures are not at the indexed block, and they are then left as they are.
 */
export async function subtractionCommit(
  followed: FollowContext,
  state: StoredFiguresState | undefined,
  { stale, ancestry }: { stale: readonly BlockId[]; ancestry: BlockAncestry },
): Promise<BlockCommit> {
  const { job, source, tip } = followed;
  const history = keepsHistory(state);
  const dayOfHeight = history
    ? (await readAt(job.store, tip, (view) => readCalendar(view, tip.height))).days
    : undefined;
  using run = new Run(followed, { history, blockCount: stale.length, bytesPerRecord: BYTES_PER_RECORD });
  let lastKept: BlockId = tip;
  for (const id of stale) {
    await source.readForReorg(id, state?.history === "kept" ? "heights" : undefined, (block) => {
      run.add(block, dayOfHeight);
      lastKept = { height: block.height - 1, hash: block.parent };
    });
    if (run.isFull) break;
  }
  const { height } = lastKept;

  const pairs: { before: AddressRow; earlier: AddressRow }[] = [];
  const changeRows: RowChange[] = [];
  const search = new LastHeightSearch(run.sums.record, lastKept);
  const figures = await readAt(job.store, tip, async (view) => {
    for await (const batch of run.batches(view.tables)) {
      const stored = batch.stored.map((row, index) => row ?? throwTotalsTooLow(batch.addresses[index]!, height));
      const earlier = dayOfHeight === undefined
        ? search.subtract(run.sums.tally.table, { ...batch, stored })
        : await earlierRowsFromHistory(view, run, { ...batch, stored }, { height, dayOfHeight });
      if (history) changeRows.push(...await truncateChanges(view, stored, height));
      pairs.push(...stored.map((before, index) => ({ before, earlier: earlier[index]! })));
    }
    return state && await readStoredFigures(view, state, { height, dayOfHeight });
  });
  await search.run(followed);

  const time = nowIso(job);
  const totals = pairs.map(({ before, earlier }): RowChange<AddressRow> => ({
    before,
    after: earlier.tx_count === 0
      ? undefined
      : Object.assign({}, run.sums.record.missingColumns, earlier, { updated_at: time }),
  }));
  const changes: TableChanges[] = [[ADDRESS_STATS, totals], [ADDRESS_CHANGES, changeRows]];
  if (figures !== undefined) {
    const ranks = addToRankUpdate(new RankUpdate(figures.ranked), totals);
    const ranked = ranks.finish() ??
      addToRankUpdate(new RankUpdate(await rescanRanks(followed, ranks)), totals).finish()!;
    const days = history ? new DaySums(run.sums.days.figures).merge(run.sums.days.take(), -1) : undefined;
    changes.push(
      ...await readAt(job.store, tip, ({ tables }) => figureChanges(tables, figures, { blocks: [], ranked, days })),
    );
  }
  const to = await ancestry.positionOf(lastKept, RECENT_BLOCKS);
  return { from: tip, to, time, change: writeKnownChanges(changes, { sentinel: sentinelAfter(totals, tip.sentinel) }) };
}
