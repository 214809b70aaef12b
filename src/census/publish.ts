import { BitcensusError, FailedRunError, messageOf, StoreUnavailableError } from "../base/errors.ts";
import { grouped } from "../base/text.ts";
import type { CensusResult, CensusStore, HistoryRow } from "../store/census_store.ts";
import type { CrawlState, RunRecord } from "./crawl_state.ts";
import { advanceHistory, historyOfRoster } from "./history.ts";
import type { Census, CrawlSummary } from "./summary.ts";
import { windowRunsOf } from "./uptime.ts";

/** Addresses remembered, for each that a run may hold. */
const REMEMBERED_PER_CANDIDATE = 4;

export interface Publishing {
  readonly state: CrawlState;
  readonly store: CensusStore;
  /** Publish even a run under half the size of the last. */
  readonly force: boolean;
  readonly candidatesMax: number;
}

export function refuseEmpty(summary: CrawlSummary): void {
  if (summary.reachable > 0) return;
  const cause = summary.candidates === 0
    ? "there was no address to dial. Give --seed, allow the DNS seeds or name a node; check --only and --exclude"
    : `none of ${
      grouped(summary.candidates)
    } addresses completed a handshake. Check --network and this box's connection`;
  throw new FailedRunError(`The crawl reached nobody and published nothing: ${cause}`, summary);
}

async function refuseShrunken(summary: CrawlSummary, store: CensusStore): Promise<void> {
  const last = summary.complete ? await store.lastCompleteCount(summary.settings_id) : undefined;
  if (last === undefined || summary.reachable * 2 >= last) return;
  throw new FailedRunError(
    `The crawl published nothing: it reached ${grouped(summary.reachable)} nodes, under half of the last run's ` +
      `${grouped(last)}. Check this box's connection; if the network really shrank, run again with --force`,
    summary,
  );
}

/** A data folder that is new, or older than histories, takes them from the store rather than overwrite them. */
export async function adoptHistory({ state, store }: Publishing): Promise<void> {
  const { memory, file } = state;
  const stored = memory.finishTimes().length === 0 ? await store.stored() : undefined;
  if (stored === undefined) return;
  const { finishTimesMs, history, roster } = stored;
  const rows = history.length > 0
    ? history
    : historyOfRoster(roster, windowRunsOf(finishTimesMs, finishTimesMs.at(-1)!));
  file.transaction(() => memory.saveHistory(rows, finishTimesMs));
}

/** Adds the run to the histories, once: its record says so in the same transaction. */
function remember({ run, summary, roster, candidates }: Census, { state, candidatesMax }: Publishing): {
  turnover: NonNullable<RunRecord["turnover"]>;
  history: HistoryRow[];
} {
  const { memory, file } = state;
  if (run.turnover !== undefined) return { turnover: run.turnover, history: memory.nodes() };
  const [finishedAtMs, before] = [run.finishedAtMs!, memory.nodes()];
  const windowRuns = windowRunsOf([...memory.finishTimes(), finishedAtMs], finishedAtMs);
  const advanced = advanceHistory(before, { roster, candidates, finishedAtMs, windowRuns, nodesMax: candidatesMax });
  // On a network that no earlier run reached, every node is new to us and none is known to have joined.
  const comparable = run.dialledNetworks.filter((network) => before.some((row) => row.network === network));
  const turnover = Object.fromEntries(
    comparable.map((name) => [name, advanced.turnover.get(name) ?? { joined: 0, left: 0 }]),
  );
  const networks = Object.entries(summary.by_network);
  file.transaction(() => {
    memory.saveHistory(advanced.rows, [finishedAtMs]);
    memory.saveMisses(finishedAtMs, REMEMBERED_PER_CANDIDATE * candidatesMax);
    state.saveRun({ ...run, turnover });
    if (run.basis !== undefined) return;
    memory.saveCensus({
      ...{ settingsId: run.settingsId, finishedAtMs },
      candidates: Object.fromEntries(networks.map(([name, counts]) => [name, counts.candidates])),
      incomplete: networks.filter(([, { dialed, complete }]) => dialed && !complete).map(([name]) => name),
    });
  });
  return { turnover, history: advanced.rows };
}

function withTurnover(summary: CrawlSummary, turnover: NonNullable<RunRecord["turnover"]>): CrawlSummary {
  const known = Object.values(turnover);
  const sum = (key: "joined" | "left"): number | null =>
    known.length === 0 ? null : known.reduce((total, each) => total + each[key], 0);
  const networks = Object.entries(summary.by_network).map(([name, counts]) => [name, { ...counts, ...turnover[name] }]);
  return { ...summary, joined: sum("joined"), left: sum("left"), by_network: Object.fromEntries(networks) };
}

export function rowsOfRun(summary: CrawlSummary): Pick<CensusResult, "run" | "networks"> {
  const { run_id, started_at, finished_at, reachable, candidates, tested, located, complete, recheck } = summary;
  const { onion_candidates, i2p_candidates, joined: nodes_joined, left: nodes_left } = summary;
  const counts = { reachable, candidates, tested, located, onion_candidates, i2p_candidates, nodes_joined, nodes_left };
  return {
    run: { run_id, started_at, finished_at, ...counts, complete, recheck, summary },
    networks: Object.entries(summary.by_network).map(([network, { joined, left, ...rest }]) => (
      { run_id, finished_at, network, ...rest, nodes_joined: joined, nodes_left: left }
    )),
  };
}

export async function publish(census: Census, publishing: Publishing): Promise<CrawlSummary> {
  const { state, store, force } = publishing;
  try {
    refuseEmpty(census.summary);
    if (!force && census.run.turnover === undefined) await refuseShrunken(census.summary, store);
    const { turnover, history } = remember(census, publishing);
    const summary = { ...withTurnover(census.summary, turnover), published_to: store.description };
    // The store may have taken the run just before a crash, or with its reply lost.
    if (!await store.hasRun(summary.run_id)) {
      await store.publish({ ...rowsOfRun(summary), roster: census.roster, history });
    }
    state.retire();
    return summary;
  } catch (cause) {
    if (cause instanceof FailedRunError) {
      state.discard();
      throw cause;
    }
    const Kind = cause instanceof StoreUnavailableError ? StoreUnavailableError : BitcensusError;
    throw new Kind(`${messageOf(cause)}. The census is saved, and the next run publishes it`, { cause });
  }
}
