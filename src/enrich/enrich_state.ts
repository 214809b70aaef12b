import formatOne from "../../schema/state/enrich_1.sql" with { type: "text" };
import formatTwo from "../../schema/state/enrich_2.sql" with { type: "text" };
import { JobState, peekState, type StateFormat } from "../state/job_state.ts";
import type { IpRow } from "../tables/ipinfo.ts";

export const ENRICH_STATE: StateFormat = { job: "enrich", migrations: [formatOne, formatTwo] };

export interface Spending {
  readonly last_sent_ms: number;
  /** The limiter last read the clock in this month, written as YYYY-MM. */
  readonly month: string;
  readonly sent_in_all: number;
}

export interface BudgetMonth {
  readonly first_seen_ms: number;
  /** This is the value that `sent_in_all` had when the month began. */
  readonly sent_before: number;
}

/** Counts the paid answers that have not reached a store yet, without taking the job's lock. */
export function countUnsavedAnswers(folder: string): number {
  return peekState(
    folder,
    ENRICH_STATE,
    (file) => file.get<{ count: number }>("SELECT count(*) AS count FROM unsaved")!.count,
  ) ?? 0;
}

export class EnrichState extends JobState {
  constructor(folder: string) {
    super(folder, ENRICH_STATE, "enrich");
  }

  spending(provider: string): Spending | undefined {
    return this.file.get("SELECT last_sent_ms, month, sent_in_all FROM spending WHERE provider = ?", provider);
  }

  saveSpending(provider: string, { last_sent_ms, month, sent_in_all }: Spending): void {
    this.file.run("REPLACE INTO spending VALUES (?, ?, ?, ?)", provider, Math.ceil(last_sent_ms), month, sent_in_all);
  }

  month(provider: string, month: string): BudgetMonth | undefined {
    const sql = "SELECT first_seen_ms, sent_before FROM months WHERE provider = ? AND month = ?";
    return this.file.get(sql, provider, month);
  }

  saveMonth(provider: string, month: string, { first_seen_ms, sent_before }: BudgetMonth): void {
    this.file.run("REPLACE INTO months VALUES (?, ?, ?, ?)", provider, month, Math.floor(first_seen_ms), sent_before);
  }

  forgetMonthsAfter(provider: string, month: string): void {
    this.file.run("DELETE FROM months WHERE provider = ? AND month > ?", provider, month);
  }

  unsaved(store: string): IpRow[] {
    return this.file.all<{ row: string }>("SELECT row FROM unsaved WHERE store = ?", store).map(({ row }) =>
      JSON.parse(row)
    );
  }

  keepUnsaved(store: string, rows: readonly IpRow[]): void {
    this.file.transaction(() => {
      for (const row of rows) {
        this.file.run("REPLACE INTO unsaved VALUES (?, ?, ?)", store, row.ip, JSON.stringify(row));
      }
    });
  }

  forgetSaved(store: string): void {
    this.file.run("DELETE FROM unsaved WHERE store = ?", store);
  }
}
