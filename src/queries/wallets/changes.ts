/** Reads the changes of many addresses together, at a cost that grows with what is asked and not with their past. */
import { setImmediate } from "node:timers/promises";
import { sum } from "../../base/counts.ts";
import type { Change } from "../../figures/addresses/changes.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import type { BlockId } from "../../node/chain_node.ts";
import { knownBlocksAt } from "../addresses/blocks.ts";
import { allChanges, changeRowsByAddress, newestChanges, totalsAt } from "../addresses/changes.ts";
import { inBatches } from "../addresses/totals.ts";
import type { IndexView } from "../index/reader.ts";
import { checkLimit, type Limits } from "../limits.ts";

/** A read of one address alone costs about as much as this many changes that are read in a batch. */
const CHANGES_PER_READ = 1000;
const CHANGES_PER_TURN = 5000;

export interface AddressChange extends Omit<Change, "added"> {
  readonly address: string;
}

/** Holds a block that changes some of a wallet's addresses. */
export interface ChangedBlock extends BlockId {
  readonly time: string;
  readonly changes: readonly AddressChange[];
}

/** Selects the last `limit` changes that are above `after`, and at or below `height`. */
export interface ChangeRange {
  readonly after: number;
  readonly height: number;
  readonly limit: number;
}

export const netOf = (changes: readonly Pick<Change, "received" | "sent">[]): bigint =>
  changes.reduce((total, { received, sent }) => total + received - sent, 0n);

export async function balanceAt(view: IndexView, rows: readonly AddressRow[], height: number): Promise<bigint> {
  const totals = await inBatches(rows, (batch) => totalsAt(view, batch, height));
  return totals.reduce((total, { received_sat, sent_sat }) => total + received_sat - sent_sat, 0n);
}

/** Gives `visit` each address's changes in the range, newest first. It may give more than `limit` of them. */
export async function visitChanges(
  { view, limits }: { view: IndexView; limits: Limits },
  all: readonly AddressRow[],
  { after, height, limit }: ChangeRange,
  visit: (changes: AddressChange[]) => void,
): Promise<void> {
  const rows = all.filter((row) => row.tx_count > 0 && row.first_height! <= height && row.last_height! > after);
  const costMax = limit + CHANGES_PER_READ;
  const cost = sum(rows.map(({ tx_count }) => Math.min(tx_count, costMax)));
  checkLimit(limits, "transactions", cost, "Ask for the balance at one moment, or about fewer addresses");
  const isBusy = ({ tx_count }: AddressRow): boolean => tx_count > costMax;
  let sinceTurn = 0;
  await inBatches(rows, async (batch) => {
    const stored = await changeRowsByAddress(view, batch.filter((totals) => !isBusy(totals)));
    for (const totals of batch) {
      const { address } = totals;
      const changes = isBusy(totals)
        ? await newestChanges(view, totals, { height, limit })
        : [...allChanges(view.record, totals, stored.get(address) ?? [])].sort((a, b) => b.height - a.height);
      const inRange = changes.filter((change) => change.height > after && change.height <= height);
      visit(
        inRange.map(({ height, received, sent, txCount }) => ({ address, height, received, sent, txCount })),
      );
      sinceTurn += changes.length;
      if (sinceTurn < CHANGES_PER_TURN) continue;
      sinceTurn = 0;
      await setImmediate();
    }
    return [];
  });
}

/** Reads the last blocks in the range that change any of the addresses, newest first. */
export async function newestBlocks(
  from: { view: IndexView; limits: Limits },
  rows: readonly AddressRow[],
  range: ChangeRange,
): Promise<ChangedBlock[]> {
  const byHeight = new Map<number, AddressChange[]>();
  await visitChanges(from, rows, range, (changes) => {
    for (const change of changes.slice(0, range.limit)) byHeight.getOrInsert(change.height, []).push(change);
  });
  const heights = [...byHeight.keys()].sort((a, b) => b - a).slice(0, range.limit);
  const blocks = await knownBlocksAt(from.view, heights);
  return heights.map((height) => {
    const { hash, time } = blocks.get(height)!;
    return { height, hash, time, changes: byHeight.get(height)! };
  });
}
