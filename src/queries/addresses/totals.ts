import { setImmediate } from "node:timers/promises";
import { addressRecordOf } from "../../figures/addresses/record.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import { CHAIN_BLOCKS } from "../../figures/blocks.ts";
import type { IndexTip } from "../../store/block_engine.ts";
import type { RowOf } from "../../store/declaration.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import { checkedRows, hasSentinel, isEmptyWithoutSentinel, rowsLostError } from "../index/integrity.ts";
import { HEIGHT_COLUMNS, type IndexReader, type IndexView } from "../index/reader.ts";
import { totalsAt } from "./changes.ts";
import { blocksAt, type HashAndTime, heightOf, knownBlocksAt } from "./blocks.ts";
import type { AddressTotals, AsOf } from "./schemas.ts";
import type { Moment } from "../moments.ts";

const ADDRESSES_PER_READ = 1000;

export function asOf({ tip }: Pick<IndexView, "tip">, height: number, blocks: ReadonlyMap<number, HashAndTime>): AsOf {
  return {
    at_height: height,
    at_hash: height === tip.height ? tip.hash : blocks.get(height)!.hash,
    at_time: blocks.get(height)?.time ?? null,
    indexed_height: tip.height,
    indexed_hash: tip.hash,
  };
}

/**
 * Runs `work` on one batch of items at a time. SQLite blocks this thread, so a server answers others between batches.
 */
export async function inBatches<Item, Result>(
  items: readonly Item[],
  work: (batch: readonly Item[]) => Promise<readonly Result[]>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start === 0 || start < items.length; start += ADDRESSES_PER_READ) {
    if (start > 0) await setImmediate();
    results.push(...await work(items.slice(start, start + ADDRESSES_PER_READ)));
  }
  return results;
}

/** Reads the addresses' rows at the indexed block, in the order given. Throws if the index has lost its rows. */
export function currentRows(description: string, view: IndexView, addresses: readonly string[]): Promise<AddressRow[]> {
  return inBatches(addresses, async (batch) => {
    const found = await checkedRows(description, view, batch);
    if (found.size === 0 && await isEmptyWithoutSentinel(view)) throw rowsLostError(description, view.tip.height);
    return batch.map((address) => found.get(address) ?? view.record.unused(address));
  });
}

/** Takes rows at the indexed block, winds them back to `height` if that is given, and adds their blocks' times. */
export async function totalsWithTimes(
  view: IndexView,
  current: readonly AddressRow[],
  height: number | undefined,
): Promise<{ asOf: AsOf; totals: AddressTotals[] }> {
  const rows = height === undefined ? current : await inBatches(current, (batch) => totalsAt(view, batch, height));
  const heights = rows.flatMap((row) => HEIGHT_COLUMNS.map((name) => row[name])).filter((each) => each !== null);
  const blocks = await (height === undefined ? blocksAt(view, heights) : knownBlocksAt(view, [height, ...heights]));
  return withTimes(view, rows, height ?? view.tip.height, blocks);
}

function withTimes(
  view: Pick<IndexView, "tip" | "record">,
  rows: readonly AddressRow[],
  height: number,
  blocks: ReadonlyMap<number, HashAndTime>,
): { asOf: AsOf; totals: AddressTotals[] } {
  const block = asOf(view, height, blocks);
  const timeOf = (each: number | null): string | null => blocks.get(each ?? -1)?.time ?? null;
  const totals = rows.map((row) =>
    Object.assign({}, row, view.record.missingColumns, {
      balance_sat: row.received_sat - row.sent_sat,
      used: row.tx_count > 0 || row.received_sat > 0n,
      first_time: timeOf(row.first_height),
      last_time: timeOf(row.last_height),
      last_spend_time: timeOf(row.last_spend_height),
      heights_exact: view.tip.heightsExact,
    }, block)
  );
  return { asOf: block, totals };
}

/**
 * Returns undefined unless one round trip shows the index to be intact and current. The caller then does a full read.
 */
async function lookUpInOneRoundTrip(
  reader: IndexReader,
  addresses: readonly string[],
): Promise<{ tip: IndexTip; totals: AddressTotals[] } | undefined> {
  const found = addresses.length <= ADDRESSES_PER_READ ? await reader.lookUp(addresses) : undefined;
  if (found === undefined) return undefined;
  const { tip } = found;
  const stored = new Map(
    (found.rows as RowOf<typeof ADDRESS_STATS>[]).map(({ updated_at: _, ...row }) => [row.address, row]),
  );
  const blocks = new Map((found.blocks as RowOf<typeof CHAIN_BLOCKS>[]).map((row) => [row.height, row]));
  if (!tip.sentinel || !hasSentinel(stored, tip.sentinel) || blocks.get(tip.height)?.hash !== tip.hash) {
    return undefined;
  }
  const record = addressRecordOf(tip.format);
  const rows = addresses.map((address) => stored.get(address) ?? record.unused(address));
  return { tip, totals: withTimes({ tip, record }, rows, tip.height, blocks).totals };
}

/** Reads totals in the order given, all as of one block. Returns undefined if there is no index. */
export async function lookUpAddresses(
  reader: IndexReader,
  addresses: readonly string[],
  at?: Moment,
): Promise<{ tip: IndexTip; totals: AddressTotals[] } | undefined> {
  const quick = at === undefined ? await lookUpInOneRoundTrip(reader, addresses) : undefined;
  return quick ?? await reader.read(async (view) => {
    const height = at && await heightOf(view, at);
    const { totals } = await totalsWithTimes(view, await currentRows(reader.description, view, addresses), height);
    return { tip: view.tip, totals };
  });
}

/** Returns the index's tip, or undefined if there is no index. Throws if the index has lost its rows. */
export function checkedTip(reader: IndexReader): Promise<IndexTip | undefined> {
  return reader.read((view) => currentRows(reader.description, view, []).then(() => view.tip));
}
