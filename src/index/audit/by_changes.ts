/** Checks that each address's stored changes add up to its totals. It needs nothing from outside the store. */
import { grouped } from "../../base/text.ts";
import { ADDRESS_CHANGES, hasChangesSql } from "../../figures/addresses/changes.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import { allChanges, changeRowsByAddress } from "../../queries/addresses/changes.ts";
import { heightOf } from "../../queries/addresses/blocks.ts";
import type { IndexView } from "../../queries/index/reader.ts";
import { NotPublishedError } from "../../queries/parts.ts";
import { TableError } from "../../store/shape.ts";
import { ADDRESS_STATS } from "../../tables/address_index.ts";
import type { Findings } from "./findings.ts";
import { type AuditJob, readIndex } from "./job.ts";

const ADDRESSES_PER_READ = 2000;
/** Bounds the changes that are in memory at once, unless one address has more. */
const TRANSACTIONS_PER_READ = 500_000;
/** A sampled audit also checks this many consecutive addresses, which on a small chain is all of them. */
const CONSECUTIVE_ADDRESSES = 50_000;

/** Returns the addresses whose changes do not add up to their totals. */
async function findWrongAddresses(view: IndexView, all: readonly AddressRow[]): Promise<string[]> {
  let transactions = 0;
  const batches = Map.groupBy(all, (row) => {
    transactions += row.tx_count;
    return Math.floor(transactions / TRANSACTIONS_PER_READ);
  });
  const wrong: string[] = [];
  for (const batch of batches.values()) {
    const stored = await changeRowsByAddress(view, batch);
    for (const totals of batch) {
      try {
        // Reading the changes to their end throws if they do not add up.
        allChanges(view.record, totals, stored.get(totals.address) ?? []).forEach(() => {});
      } catch (error) {
        if (!(error instanceof TableError)) throw error;
        wrong.push(totals.address);
      }
    }
  }
  return wrong;
}

/**
 * Checks the addresses that `findings` has compared, and a stretch of others. If it lists none, every address is
 * checked.
 */
export async function auditChanges(job: AuditJob, findings: Findings): Promise<void> {
  const sample = [...findings.compared];
  const wrong = new Set<string>();
  const { figures } = findings;
  const wrongInSample = await readIndex(job, async (view) => {
    // This throws `NotPublishedError` if the index has no history.
    await heightOf(view, undefined);
    return await findWrongAddresses(view, [...(await view.rows(sample)).values()]);
  }).catch((error) => error instanceof NotPublishedError ? undefined : Promise.reject(error));
  if (wrongInSample === undefined) return;
  const start = sample[Math.floor(Math.random() * sample.length)] ?? "";
  const addressesMax = start === "" ? Infinity : CONSECUTIVE_ADDRESSES;
  let checked = 0;
  // The check runs from `start` to the last address, and then wraps around to the first.
  for (const [first, through] of [[start, "~"], ["", start]] as const) {
    for (let after: string = first; after < through && checked < addressesMax;) {
      job.signal.throwIfAborted();
      const { rows, found } = await readIndex(job, async (view) => {
        const rows = await view.tables.select(ADDRESS_STATS, {
          where: [["address", ">", after], ["address", "<=", through], () => hasChangesSql(view.record)],
          limit: ADDRESSES_PER_READ,
        });
        return { rows, found: await findWrongAddresses(view, rows) };
      });
      for (const address of found) wrong.add(address);
      after = rows.length < ADDRESSES_PER_READ ? through : rows.at(-1)!.address;
      checked += rows.length;
      if (checked % (500 * ADDRESSES_PER_READ) === 0 && checked > 0) {
        job.reporter.note(`changes: ${grouped(checked)} addresses, up to ${after.slice(0, 8)}`);
      }
    }
  }
  figures.histories = checked;
  for (const address of wrong.union(new Set(wrongInSample))) {
    findings.addFigure({ table: ADDRESS_CHANGES.name, row: address, column: "changes", index: null, expected: null });
  }
}
