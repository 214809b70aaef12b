import { BitcensusError, messageOf } from "../base/errors.ts";
import { grouped } from "../base/text.ts";
import type { IpRow } from "../store/ipinfo_store.ts";
import { because, type EnrichJob } from "./job.ts";
import type { Answers } from "./provider.ts";

const STORE_ATTEMPTS = 3;
const STORE_PAUSE_MS = 1000;

export interface LookupCounts {
  looked_up: number;
  saved_ok: number;
  saved_failed: number;
  lookup_failed: number;
  skipped_existing: number;
  skipped_shutdown: number;
  /** Left because the monthly budget is spent. */
  skipped_budget: number;
}

export function noLookups(): LookupCounts {
  return {
    looked_up: 0,
    saved_ok: 0,
    saved_failed: 0,
    lookup_failed: 0,
    skipped_existing: 0,
    skipped_shutdown: 0,
    skipped_budget: 0,
  };
}

async function persistently<T>({ clock }: EnrichJob, work: () => Promise<T>): Promise<T> {
  for (let attempt = 1;; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt === STORE_ATTEMPTS) throw because("store", error);
      await clock.sleep(STORE_PAUSE_MS * 2 ** (attempt - 1));
    }
  }
}

/** Moves paid answers from the state to the store, and returns how many there were. */
export async function saveKept(job: EnrichJob): Promise<number> {
  const { store, live } = job;
  const rows = live!.state.unsaved(store.description);
  if (rows.length === 0) return 0;
  await persistently(job, () =>
    store.save(rows).catch((cause) => {
      const kept = `${grouped(rows.length)} answers are kept, and the next run saves them`;
      throw new BitcensusError(`${kept}. ${messageOf(cause)}`, { cause });
    }));
  live!.state.forgetSaved(store.description);
  return rows.length;
}

async function save(job: EnrichJob, rows: readonly IpRow[]): Promise<void> {
  const { provider, state } = job.live!;
  if (!provider.paid) return await persistently(job, () => job.store.save(rows));
  state.keep(job.store.description, rows);
  await saveKept(job);
}

/** Looks addresses up and saves the answers, until they, the budget or `signal` end. */
export async function lookUpAll(
  job: EnrichJob,
  ips: readonly string[],
  { phase, healthEvery, stopped, signal }: {
    phase: string;
    healthEvery: number;
    stopped(): boolean;
    signal: AbortSignal;
  },
): Promise<LookupCounts> {
  const { store, reporter, logs } = job;
  const { provider } = job.live!;
  const counts = noLookups();
  let [done, healthAt, said] = [0, 0, ""];
  while (done < ips.length && !stopped() && provider.batchSize() > 0) {
    const batch = ips.slice(done, done + provider.batchSize());
    // Another job may have paid for one since the list was made.
    const known = provider.paid ? await persistently(job, () => store.known(batch)) : new Set<string>();
    const wanted = batch.filter((ip) => !known.has(ip));
    let answers: Answers = { asked: 0, rows: [] };
    try {
      if (wanted.length > 0) answers = await provider.lookUp(wanted, signal);
    } catch (error) {
      if (error !== signal.reason) throw error;
      break;
    }
    const { asked, rows, trouble = said, refused } = answers;
    if (asked < wanted.length) continue;
    await save(job, rows);
    if (refused) {
      throw because(
        "auth",
        new BitcensusError(`${provider.name} refused the token (${trouble}). Check IPINFO_API_TOKEN`),
      );
    }
    if (trouble !== said) reporter.note(`A lookup failed, and is left for the next run: ${said = trouble}`);
    const good = rows.filter(({ success }) => success).length;
    counts.looked_up += asked;
    counts.saved_ok += good;
    counts.saved_failed += rows.length - good;
    counts.lookup_failed += asked - rows.length;
    counts.skipped_existing += known.size;
    done += batch.length;
    reporter.progress({ phase, done, total: ips.length, unit: "addresses" });
    if (done - healthAt >= healthEvery) logs.health(`${phase}: ${healthAt = done} of ${ips.length}`);
  }
  counts[provider.batchSize() === 0 ? "skipped_budget" : "skipped_shutdown"] = ips.length - done;
  return counts;
}
