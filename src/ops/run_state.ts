import formatOne from "../../schema/state/run_1.sql" with { type: "text" };
import { messageOf, type Problem } from "../base/errors.ts";
import type { Reporter } from "../base/reporter.ts";
import { JobState, peekState, type StateFormat } from "../state/job_state.ts";
import type { SqliteFile } from "../state/sqlite_file.ts";

export const RUN_STATE: StateFormat = { job: "run", migrations: [formatOne] };

export interface JobRecord {
  /** The state is absent if `run` leaves the job to others. */
  readonly state?: "running" | "waiting" | "failed" | "off";
  readonly pid?: number;
  /** Says why the job is in this state, or how it was set up. Anyone may see it. */
  readonly reason?: string;
  readonly nextRunMs?: number;
  /** The job is meant to succeed this often. */
  readonly everyMs?: number;
  readonly problem?: Problem;
  readonly lastSuccess?: { readonly startedMs: number; readonly endedMs: number };
}

function readRecords(file: SqliteFile): Map<string, JobRecord> {
  const rows = file.all<{ name: string; record: string }>("SELECT name, record FROM jobs");
  return new Map(rows.map(({ name, record }) => [name, JSON.parse(record)]));
}

export function peekJobRecords(folder: string): Map<string, JobRecord> {
  return peekState(folder, RUN_STATE, readRecords) ?? new Map();
}

export class RunState extends JobState {
  readonly #reporter: Reporter;
  readonly #records: Map<string, JobRecord>;
  readonly #written = new Map<string, string>();
  #lastFailure: string | undefined;

  /** Of an earlier process's records, only the schedules still hold. */
  constructor(folder: string, reporter: Reporter) {
    super(folder, RUN_STATE, "run");
    this.#reporter = reporter;
    this.#records = readRecords(this.file);
    for (const [name, { lastSuccess, everyMs }] of this.#records) this.save(name, { lastSuccess, everyMs });
  }

  record(name: string): JobRecord {
    return this.#records.get(name) ?? {};
  }

  /** A record that cannot be written, as on a full disk, must not stop the jobs that still can run. */
  save(name: string, record: JobRecord): void {
    this.#records.set(name, record);
    const text = JSON.stringify(record);
    try {
      if (text !== this.#written.get(name)) this.file.run("REPLACE INTO jobs VALUES (?, ?)", name, text);
      this.#written.set(name, text);
    } catch (error) {
      if (messageOf(error) !== this.#lastFailure) this.#reporter.note(messageOf(error));
      this.#lastFailure = messageOf(error);
    }
  }
}
