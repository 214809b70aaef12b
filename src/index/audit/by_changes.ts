/** Checks that each address's stored changes add up to its totals. It needs nothing from outside the store. */
import { grouped } from "../../base/text.ts";
import { ADDRESS_CHANGES, hasChangesSql } from "../../figures/addresses/changes.ts";
import type { AddressRow } from "../../figures/addresses/totals.ts";
import { allChanges, rowsOfEach } from "../../queries/addresses/changes.ts";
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
/** A sample also checks this many addresses in a row, which on a small chain is all of them. */
const RUN_ADDRESSES = 50_000;

/** The addresses whose changes do not add up. */
async function wrongAmong(view: IndexView, all: readonly AddressRow[]): Promise<string[]> {
  let transactions = 0;
  const [batches, wrong] = [
    Map.groupBy(all, (row) => Math.floor((transactions += row.tx_count) / TRANSACTIONS_PER_READ)),
    [] as string[],
  ];
  for (const batch of batches.values()) {
    const stored = await rowsOfEach(view, batch);
    for (const totals of batch) {
      try {
        allChanges(view.record, totals, stored.get(totals.address) ?? []).forEach(() => {});
      } catch (error) {
        if (!(error instanceof TableError)) throw error;
        wrong.push(totals.address);
      }
    }
  }
  return wrong;
}

/** It checks the addresses that `findings` has compared, and a run of others. If there are none, it checks every one. */
export async function auditChanges(job: AuditJob, findings: Findings): Promise<void> {
  const sample = [...findings.compared], wrong = new Set<string>(), { figures } = findings;
  const sampled = await readIndex(job, async (view) => {
    await heightOf(view, undefined);
    return await wrongAmong(view, [...(await view.rows(sample)).values()]);
  }).catch((error) => error instanceof NotPublishedError ? undefined : Promise.reject(error));
  if (sampled === undefined) return;
  const start = sample[Math.floor(Math.random() * sample.length)] ?? "", most = start === "" ? Infinity : RUN_ADDRESSES;
  let checked = 0;
  // From the start to the last address, and then round from the first.
  for (const [first, through] of [[start, "~"], ["", start]] as const) {
    for (let after: string = first; after < through && checked < most;) {
      job.signal.throwIfAborted();
      const { rows, found } = await readIndex(job, async (view) => {
        const rows = await view.tables.select(ADDRESS_STATS, {
          where: [["address", ">", after], ["address", "<=", through], () => hasChangesSql(view.record)],
          limit: ADDRESSES_PER_READ,
        });
        return { rows, found: await wrongAmong(view, rows) };
      });
      for (const address of found) wrong.add(address);
      after = rows.length < ADDRESSES_PER_READ ? through : rows.at(-1)!.address;
      if ((checked += rows.length) % (500 * ADDRESSES_PER_READ) === 0 && checked > 0) {
        job.reporter.note(`changes: ${grouped(checked)} addresses, up to ${after.slice(0, 8)}`);
      }
    }
  }
  figures.histories = checked;
  for (const address of wrong.union(new Set(sampled))) {
    findings.addFigure({ table: ADDRESS_CHANGES.name, row: address, column: "changes", index: null, expected: null });
  }
}
