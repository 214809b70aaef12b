import formatOne from "../../schema/state/crawl_1.sql" with { type: "text" };
import formatTwo from "../../schema/state/crawl_2.sql" with { type: "text" };
import formatThree from "../../schema/state/crawl_3.sql" with { type: "text" };
import formatFour from "../../schema/state/crawl_4.sql" with { type: "text" };
import type { Endpoint } from "../bitcoin/p2p/endpoint.ts";
import { JobState, peekState, type StateFormat } from "../state/job_state.ts";
import type { SqliteFile } from "../state/sqlite_file.ts";
import { RecordCache } from "./record/record_cache.ts";
import type { BootstrapReport } from "./schedule/bootstrap.ts";
import type { Candidate } from "./schedule/dial_queue.ts";
import type { FrontierChanges } from "./schedule/frontier.ts";
import { type CensusBasis, CrawlMemory } from "./history/memory.ts";
import type { ShortDeadlineReport } from "./schedule/short_deadline.ts";
import type { CrawlSettings } from "./settings.ts";

export const CRAWL_STATE: StateFormat = { job: "crawl", migrations: [formatOne, formatTwo, formatThree, formatFour] };
/** The migration to this format discards the checkpoint. */
const OLDEST_RESUMED_FORMAT = 4;

/** A run's record holds all that its summary needs besides the candidates. */
export interface RunRecord {
  readonly runId: string;
  readonly settingsId: string;
  readonly dialledNetworks: readonly Endpoint["network"][];
  /** These settings and `dialledNetworks` together decide which addresses the run may dial. */
  readonly limits: Pick<CrawlSettings, "only" | "exclude" | "transport" | "addrMaxAgeDays">;
  readonly startedAtMs: number;
  readonly finishedAtMs?: number;
  /** This counts how many times the run was started or resumed. State files store it under this name. */
  readonly sittings: number;
  readonly spentMs: number;
  readonly diallingMs: number;
  readonly latePeers: number;
  readonly latePeersTurnedAway: number;
  /** This counts the peers whose addresses were still awaited when the run ended. */
  readonly latePeersAbandoned: number;
  /** The report is absent if every dial had the full deadline. */
  readonly shortDeadline?: ShortDeadlineReport;
  /** `--max-candidates` was reached on a dialled network. */
  readonly capped: boolean;
  /** `--max-candidates` was reached on a network whose addresses are only counted. */
  readonly countCapped: boolean;
  /** `--max-candidates` was reached on these networks. */
  readonly cappedNetworks: readonly Endpoint["network"][];
  /** This machine turned out to have no route at all to these networks. The list is set when the run ends. */
  readonly unroutableNetworks?: readonly Endpoint["network"][];
  /** A seeds file could not be read, so nodes may have been missed on any network. */
  readonly seedsFileFailed: boolean;
  /** A recheck builds on this earlier full census. A full census has no basis. */
  readonly basis?: CensusBasis;
  readonly bootstrap: Readonly<Record<string, BootstrapReport>>;
  /** This is set if the crawl ended with addresses left to dial. */
  readonly cutShortBy?: "budget" | "sample";
}

function readRun(file: SqliteFile): RunRecord | undefined {
  const row = file.get<{ record: string }>("SELECT record FROM run");
  return row && JSON.parse(row.record);
}

function readRoster(file: SqliteFile): Endpoint[] {
  return file.all("SELECT network, host, port FROM last_roster");
}

/** Reads the last run's reachable nodes without taking the lock, for a sample crawl, which writes nothing. */
export function peekLastRoster(folder: string): Endpoint[] {
  return peekState(folder, CRAWL_STATE, readRoster) ?? [];
}

/** Returns the progress of the unpublished run, if there is one that the next crawl would resume. */
export function peekCrawlProgress(folder: string): { finished: boolean; dialed: number; known: number } | undefined {
  return peekState(folder, CRAWL_STATE, (file, version) => {
    const run = version < OLDEST_RESUMED_FORMAT ? undefined : readRun(file);
    return run && {
      finished: run.finishedAtMs !== undefined,
      ...file.get<{ dialed: number; known: number }>(
        "SELECT count(outcome) AS dialed, count(*) AS known FROM candidates WHERE network IN (SELECT value FROM json_each(?))",
        JSON.stringify(run.dialledNetworks),
      )!,
    };
  });
}

/** Reads what earlier crawls saved, without taking the lock. Returns undefined if they saved nothing. */
export function peekMemory<T>(folder: string, read: (memory: CrawlMemory) => T): T | undefined {
  return peekState(folder, CRAWL_STATE, (file, version) => version < 2 ? undefined : read(new CrawlMemory(file)));
}

/** Stores the crawl's checkpoint. A candidate has one row and one outcome, so no resume can count it twice. */
export class CrawlState extends JobState {
  readonly memory: CrawlMemory = new CrawlMemory(this.file);
  readonly recordCache: RecordCache = new RecordCache(this.file);

  constructor(folder: string) {
    super(folder, CRAWL_STATE, "crawl");
  }

  lastRoster(): Endpoint[] {
    return readRoster(this.file);
  }

  run(): RunRecord | undefined {
    return readRun(this.file);
  }

  /**
   * Returns the start time of a run whose checkpoint an upgrade discarded. Only the first call after the upgrade gets
   * it.
   */
  takeDiscardedStartMs(): number | undefined {
    return this.file.all<{ started_ms: number }>("DELETE FROM discarded_run RETURNING started_ms")[0]?.started_ms;
  }

  *candidates(): Generator<Candidate> {
    const rows = this.file.iterate<Omit<Candidate, "outcome"> & { outcome: string | null }>(
      "SELECT id, network, host, port, source, heard_at AS heardAt, outcome FROM candidates",
    );
    for (const { id, network, host, port, source, heardAt, outcome } of rows) {
      yield { id, network, host, port, source, heardAt, outcome: outcome === null ? undefined : JSON.parse(outcome) };
    }
  }

  saveRun(run: RunRecord): void {
    this.file.run("REPLACE INTO run VALUES (1, ?)", JSON.stringify(run));
  }

  checkpoint(run: RunRecord, { saved, evicted }: FrontierChanges): void {
    this.file.transaction(() => {
      this.saveRun(run);
      for (const { id } of evicted) this.file.run("DELETE FROM candidates WHERE id = ?", id);
      for (const { id, network, host, port, source, heardAt, outcome } of saved) {
        const values = [id, network, host, port, source, heardAt, JSON.stringify(outcome) ?? null];
        this.file.run("REPLACE INTO candidates VALUES (?, ?, ?, ?, ?, ?, ?)", ...values);
      }
    });
  }

  /** Clears the checkpoint of a published run, and saves its reachable nodes for the next run to dial first. */
  clearPublished(): void {
    this.file.transaction(() =>
      this.file.exec(`
        DELETE FROM last_roster;
        INSERT INTO last_roster SELECT network, host, port FROM candidates WHERE outcome ->> 'kind' = 'reachable';
        DELETE FROM candidates;
        DELETE FROM run`)
    );
  }

  discard(): void {
    this.file.transaction(() => this.file.exec("DELETE FROM candidates; DELETE FROM run"));
  }
}
