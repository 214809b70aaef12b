import formatOne from "../../schema/state/rich_1.sql" with { type: "text" };
import { JobState, peekState, type StateFormat } from "../state/job_state.ts";
import type { SqliteFile } from "../state/sqlite_file.ts";

export const RICH_STATE: StateFormat = { job: "rich-list", migrations: [formatOne] };

export interface Dump {
  readonly path: string;
  /** This is the `txoutset_hash` that `dumptxoutset` returned, or null if its reply never arrived. */
  readonly hash: string | null;
}

function readDump(file: SqliteFile): Dump | undefined {
  return file.get<Dump>("SELECT path, txoutset_hash AS hash FROM dump");
}

export function peekDump(folder: string): Dump | undefined {
  return peekState(folder, RICH_STATE, readDump);
}

export class RichState extends JobState {
  constructor(folder: string) {
    super(folder, RICH_STATE, "rich-list");
  }

  dump(): Dump | undefined {
    return readDump(this.file);
  }

  saveDump(dump: Dump): Dump {
    this.file.run("REPLACE INTO dump VALUES (1, ?, ?)", dump.path, dump.hash);
    return dump;
  }

  forgetDump(): void {
    this.file.run("DELETE FROM dump");
  }
}
