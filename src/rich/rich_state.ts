import formatOne from "../../schema/state/rich_1.sql" with { type: "text" };
import { JobState, type StateFormat } from "../state/job_state.ts";

export const RICH_STATE: StateFormat = { job: "rich-list", migrations: [formatOne] };

export interface Dump {
  readonly path: string;
  /** Null if the node's answer never arrived. */
  readonly hash: string | null;
}

export class RichState extends JobState {
  constructor(folder: string) {
    super(folder, RICH_STATE, "rich-list");
  }

  dump(): Dump | undefined {
    return this.file.get<Dump>("SELECT path, txoutset_hash AS hash FROM dump");
  }

  saveDump(dump: Dump): Dump {
    this.file.run("REPLACE INTO dump VALUES (1, ?, ?)", dump.path, dump.hash);
    return dump;
  }

  forgetDump(): void {
    this.file.run("DELETE FROM dump");
  }
}
