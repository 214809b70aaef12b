/** Tells what a watched address or wallet has received and spent since it was last read, and what a reorg took back. */
import { hash } from "node:crypto";
import { grouped } from "../base/text.ts";
import { bitcoins } from "../bitcoin/amounts.ts";
import type { AddressRow } from "../figures/addresses/totals.ts";
import { blocksAt } from "../queries/addresses/blocks.ts";
import { newestChanges, totalsAt } from "../queries/addresses/changes.ts";
import { currentRows, inBatches } from "../queries/addresses/totals.ts";
import type { QuestionContext } from "../queries/context.ts";
import { hasHistory } from "../queries/index/figures.ts";
import { type IndexView, readIndex } from "../queries/index/reader.ts";
import { WalletAddresses } from "../queries/wallets/addresses.ts";
import { readWallet } from "../queries/wallets/balance.ts";
import type { AlertState, SavedChange } from "./alert_state.ts";
import type { EventFacts } from "./event.ts";
import type { Watch } from "./watch_file.ts";

/** An address with more new changes than this gets one event for them all. */
const CHANGES_PER_ADDRESS_MAX = 200;

interface Amounts {
  readonly received: bigint;
  readonly sent: bigint;
}

interface NewChange extends Amounts {
  readonly height: number;
  /** The amounts may be those of earlier blocks too. */
  readonly isSummed?: true;
}

interface Reading {
  /** These are the saved changes that a reorg has taken back, newest first. */
  readonly reverted: readonly SavedChange[];
  /** The changes follow this one. It is undefined if nothing that is saved still holds. */
  readonly base: SavedChange | undefined;
  readonly changes: readonly (NewChange & { readonly hash: string | null })[];
}

const NOTHING: Amounts = { received: 0n, sent: 0n };

const total = (all: readonly Amounts[]): Amounts =>
  all.reduce((sum, { received, sent }) => ({ received: sum.received + received, sent: sum.sent + sent }), NOTHING);

const amountsOf = (saved: SavedChange | undefined): Amounts =>
  saved === undefined ? NOTHING : { received: BigInt(saved.received), sent: BigInt(saved.sent) };

/** Gives one change for each block, if the index's history can account for them all, and otherwise their sum. */
async function changesAfter(
  view: IndexView,
  rows: readonly AddressRow[],
  base: SavedChange | undefined,
): Promise<NewChange[]> {
  const now = total(rows.map(({ received_sat, sent_sat }) => ({ received: received_sat, sent: sent_sat })));
  const before = amountsOf(base);
  const height = rows.reduce((last, { last_height }) => Math.max(last, last_height ?? 0), 0);
  const summed = {
    height,
    received: now.received - before.received,
    sent: now.sent - before.sent,
    isSummed: true,
  } as const;
  if (base === undefined) return [summed];
  if (summed.received === 0n && summed.sent === 0n) return [];
  if (!await hasHistory(view)) return [summed];
  const listed: NewChange[] = [];
  for (const row of rows.filter(({ last_height }) => (last_height ?? -1) > base.height)) {
    const newest = await newestChanges(view, row, { height: view.tip.height, limit: CHANGES_PER_ADDRESS_MAX });
    listed.push(...newest.filter((change) => change.height > base.height));
  }
  const { received, sent } = total(listed);
  if (received !== summed.received || sent !== summed.sent) return [summed];
  return [...Map.groupBy(listed, (change) => change.height)].map(([height, all]) => ({ height, ...total(all) }))
    .sort((a, b) => a.height - b.height);
}

/** Winds the rows back to when the watch began. Without history, that can be done only for an address that was unused. */
async function rowsAtStart(view: IndexView, rows: readonly AddressRow[], startHeight: number): Promise<AddressRow[]> {
  if (await hasHistory(view)) return await inBatches(rows, (batch) => totalsAt(view, batch, startHeight));
  return rows.filter(({ first_height }) => first_height !== null && first_height <= startHeight);
}

/** Returns undefined if the index cannot tell yet. */
async function readChanges(
  context: QuestionContext,
  watch: Watch,
  { saved, startHeight }: { saved: readonly SavedChange[]; startHeight: number },
): Promise<Reading | undefined> {
  const wallet = await readWallet(context, await WalletAddresses.ofSources(context, [{ text: watch.text }]), {});
  const { indexed_height, indexed_hash } = wallet;
  if ((saved[0]?.height ?? startHeight) > indexed_height) {
    // A rebuilt index, or one in the middle of a reorg, is for a while below blocks that are still on the chain.
    const node = await context.askNode([{ height: indexed_height, hash: indexed_hash }]);
    if (node.height !== indexed_height || node.problem !== undefined || node.staleHashes?.length !== 0) {
      return undefined;
    }
  }
  const found = await readIndex(context.index, async (view) => {
    const savedBlocks = await blocksAt(view, saved.map(({ height }) => height));
    if (view.tip.hash !== indexed_hash || savedBlocks.size === 0) return null;
    const base = saved.find(({ height, hash }) => hash === null || savedBlocks.get(height)?.hash === hash);
    const rows = await currentRows(context.index.description, view, wallet.items.map(({ address }) => address));
    const changes = await changesAfter(
      view,
      saved.length === 0 ? await rowsAtStart(view, rows, startHeight) : rows,
      base,
    );
    const blocks = await blocksAt(view, changes.map(({ height }) => height));
    return {
      reverted: saved.slice(0, base === undefined ? Infinity : saved.indexOf(base)),
      base,
      changes: changes.map((change) => ({
        ...change,
        hash: change.height === 0 ? null : blocks.get(change.height)!.hash,
      })),
    };
  }, "index --full");
  return found ?? undefined;
}

/** Change that a wallet pays itself counts as both sent and received, so the words give the difference. */
function changeText(label: string, { received, sent, height, isSummed }: NewChange): string {
  const net = received - sent;
  const what = sent === 0n
    ? `received ${bitcoins(net)} BTC`
    : net < 0n
    ? `spent ${bitcoins(-net)} BTC`
    : `spent ${bitcoins(sent)} BTC and received ${bitcoins(received)} BTC`;
  return `${label} ${what} ${isSummed ? "by" : "in"} block ${grouped(height)}`;
}

function reorgFacts({ label }: Watch, { height, hash, event }: SavedChange, balance: bigint): EventFacts {
  const what = event?.text ?? `${label} changed in block ${grouped(height)}`;
  const text = `A reorg took this back: ${what}. Without it, the balance is ${bitcoins(balance)} BTC`;
  return { type: "reorg", label, text, height, block_hash: hash!, balance_sat: balance, reverts: event?.id ?? null };
}

function record(state: AlertState, key: string, watch: Watch, { reverted, base, changes }: Reading): void {
  const { label } = watch;
  const about = watch.kind === "address" ? { address: watch.text } : {};
  for (const [position, change] of reverted.entries()) {
    const earlier = reverted[position + 1] ?? base;
    const { received, sent } = earlier === undefined ? total(changes) : amountsOf(earlier);
    state.enqueue({ ...reorgFacts(watch, change, received - sent), ...about });
    state.dropChange(key, change);
  }
  let totals = amountsOf(base);
  for (const change of changes) {
    const { height, hash } = change;
    totals = total([totals, change]);
    const balance = totals.received - totals.sent;
    const text = changeText(label, change);
    const event = base && state.enqueue({
      type: change.sent > 0n ? "spent" : "received",
      label,
      text: `${text}. The balance is ${bitcoins(balance)} BTC`,
      ...about,
      height,
      block_hash: hash!,
      received_sat: change.received,
      sent_sat: change.sent,
      balance_sat: balance,
    });
    const amounts = { received: String(totals.received), sent: String(totals.sent) };
    state.addChange(key, { height, hash, ...amounts, event: event && { id: event.id, text } });
  }
}

export const keyOf = ({ text }: Watch): string => hash("sha256", text);

/** Returns false if the caller must ask again, because the index cannot tell yet or only the start has been read. */
export async function observeCoins(context: QuestionContext, state: AlertState, watch: Watch): Promise<boolean> {
  const key = keyOf(watch);
  const saved = state.changes(key);
  const startHeight = state.startHeight(key, undefined);
  const reading = startHeight === undefined ? undefined : await readChanges(context, watch, { saved, startHeight });
  if (reading !== undefined) state.file.transaction(() => record(state, key, watch, reading));
  return reading !== undefined && saved.length > 0;
}
