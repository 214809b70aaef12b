import { declareTable } from "../store/declaration.ts";

export const JOB_HEARTBEATS = declareTable({
  name: "job_heartbeats",
  about: "Each job's last real success; never a dry, sampled, interrupted or failed run.",
  publication: "by key",
  key: ["job"],
  version: "last_success",
  columns: {
    job: { type: "text", about: "`crawl`, `address-index`, `rich-list` or `enrich`" },
    last_success: { type: "time", nullable: true, clickhouse: "DateTime64(3, 'UTC')" },
    detail: { type: "text", nullable: true, clickhouse: "String", about: "a phrase for people" },
  },
});

/** No field is ever null. The columns allow it only to match the table of the programs that bitcensus replaces. */
export interface Heartbeat {
  readonly job: string;
  readonly last_success: string;
  readonly detail: string;
}
