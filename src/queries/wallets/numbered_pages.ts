/** Lists an address's transactions by page number and direction, as openbitcoin.com's site asks for them. */
import type { ChangeWithBalance } from "../addresses/changes.ts";
import type { QuestionContext } from "../context.ts";
import { readChanges } from "../addresses/history.ts";
import { scanBlocks } from "./scan.ts";
import { itemsOf, type TransactionItem } from "./transaction_items.ts";

export const PAGE_SIZE = 15;
/** A page is found by reading all the changes before it, and no more than this many are read. */
const CHANGES_MAX = 15_000;
const BLOCKS_MAX = 100;

export type Direction = "in" | "out";

export function directionOf(received: bigint, sent: bigint): Direction | "self" {
  return received > sent || sent === 0n ? "in" : received < sent ? "out" : "self";
}

/** Counts a block's transactions in that direction. Returns undefined if the block itself must be read to tell. */
function countIn({ received, sent, txCount }: ChangeWithBalance, direction: Direction | undefined): number | undefined {
  if (direction === undefined) return txCount;
  if (txCount > 1 && sent > 0n) return undefined;
  return directionOf(received, sent) === direction ? txCount : 0;
}

export interface NumberedPage {
  /** The items are undefined if the page lies further back than one request may read. */
  readonly items: readonly TransactionItem[] | undefined;
  /** The total counts the transactions on all pages. It is undefined if counting stopped before the oldest. */
  readonly total: number | undefined;
}

/** `page` counts from 1, and the newest transactions come first. */
export async function readNumberedPage(
  context: QuestionContext,
  address: string,
  { page, direction }: { page: number; direction: Direction | undefined },
): Promise<NumberedPage> {
  const first = (page - 1) * PAGE_SIZE;
  const end = page * PAGE_SIZE;
  const limit = direction === undefined ? Math.min(end, CHANGES_MAX) : CHANGES_MAX;
  const { changes, blocks } = await readChanges(context.index, address, { limit: limit + 1 });
  const found = new Map<ChangeWithBalance, TransactionItem[]>();
  const fetch = async (wanted: readonly ChangeWithBalance[]): Promise<void> => {
    const toRead = wanted.map((change) => (
      { ...blocks.get(change.height)!, height: change.height, changes: [{ ...change, address }] }
    ));
    const { transactions } = await scanBlocks(context, toRead, { seesEveryCoin: false });
    for (const [index, change] of wanted.entries()) {
      const all = itemsOf(toRead[index]!, transactions[index]!, change.balance);
      found.set(
        change,
        all.filter((item) => direction === undefined || directionOf(item.received_sat, item.sent_sat) === direction),
      );
    }
  };
  const unclear = changes.filter((change) => countIn(change, direction) === undefined);
  await fetch(unclear.slice(0, BLOCKS_MAX - PAGE_SIZE));

  const onPage: [change: ChangeWithBalance, before: number][] = [];
  let counted = 0;
  let countedAll = changes.length <= limit;
  for (const change of changes) {
    const count = countIn(change, direction) ?? found.get(change)?.length;
    if (count === undefined) {
      countedAll = false;
      break;
    }
    if (count > 0 && counted < end && counted + count > first) onPage.push([change, counted]);
    counted += count;
  }
  if (!countedAll && counted < end) return { items: undefined, total: undefined };
  await fetch(onPage.map(([change]) => change).filter((change) => !found.has(change)));
  const items = onPage.flatMap(([change, before]) =>
    found.get(change)!.slice(Math.max(0, first - before), end - before)
  );
  return { items, total: countedAll ? counted : undefined };
}
