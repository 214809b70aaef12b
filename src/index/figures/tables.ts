/** Opens the figures' tables for a job. */
import { type IndexReader, readSettled } from "../../queries/index/reader.ts";
import { refusalOf } from "../../store/outage.ts";
import { ADDRESS_CHANGES } from "../../tables/address_changes.ts";
import { DAY_TABLES, FIGURES_STATE, type HistoryStanding, TIP_TABLES } from "../../tables/chain_figures.ts";
import type { IndexJob } from "../job.ts";

export type FigureAccess = { readonly allowed: true; readonly hadHistory: boolean } | {
  readonly allowed: false;
  readonly why: string;
};

export async function historyIn(store: IndexReader): Promise<HistoryStanding> {
  const rows = await readSettled(
    store,
    async (view) =>
      await view.has(FIGURES_STATE) ? await view.tables.select(FIGURES_STATE, { columns: ["history"] }) : [],
  );
  return (rows?.[0]?.history ?? "none") as HistoryStanding;
}

/** The daily tables and the changes are made only for an index that has history, or is to get it. */
export async function openFigureTables({ store }: IndexJob, { history }: { history: boolean }): Promise<FigureAccess> {
  const refusal = await store.prepareMore([...TIP_TABLES, FIGURES_STATE]).catch((error) =>
    refusalOf(error, "index.sql")
  );
  if (refusal !== undefined) return { allowed: false, why: refusal };
  const hadHistory = await historyIn(store) !== "none";
  // A refusal here ends the job, because only a rebuild could make up for a block that the days had missed.
  if (history || hadHistory) await store.prepareMore([...DAY_TABLES, ADDRESS_CHANGES]);
  return { allowed: true, hadHistory };
}
