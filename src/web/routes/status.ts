/** Serves what `bitcensus status` shows, less the paths, hosts and process ids. */
import * as z from "zod";
import { JOB_STATES } from "../../ops/activity.ts";
import { INTEGER, listOf, namedObject, TIME } from "../../queries/schemas.ts";
import { INDEX_FIGURES } from "../../queries/stats.ts";
import { replyForm } from "./reply_form.ts";
import { declareRoute, type Route } from "./route.ts";

const TEXT = z.string().nullable();
const PROGRESS = namedObject("JobProgress", {
  phase: z.string(),
  done: z.number(),
  total: z.number(),
  unit: z.string(),
  seconds_left: INTEGER.nullable().describe("of this phase; null while it is unknown"),
});
const JOB = namedObject("JobStatus", {
  state: z.enum(JOB_STATES).describe("of the job on the server's box"),
  running: z.boolean(),
  phase: TEXT,
  progress: PROGRESS.nullable(),
  reason: TEXT.describe("why `run` has the job in this state, or how it set it up"),
  next_run: TIME.nullable(),
  checkpoint: TEXT.describe("the unfinished work that the next run will resume"),
  last_success: TIME.nullable(),
  age_s: INTEGER.nullable(),
  detail: TEXT,
  stale: z.boolean(),
  problem: TEXT,
});
const STATUS = namedObject("Status", {
  network: z.string(),
  jobs: z.record(z.string(), JOB),
  index: INDEX_FIGURES.nullable(),
  node_problem: TEXT,
  store_problem: TEXT,
  problems: listOf(z.string()),
});

export const STATUS_ROUTE: Route = declareRoute({
  id: "getStatus",
  path: "/v1/status",
  group: "Monitoring",
  summary: "What each job is doing, its last success, and any problem",
  query: {},
  cost: "small",
  reply: replyForm(STATUS, "snake_case"),
  // Parsing drops the keys that the schema does not name.
  answer: async (_request, { network, status }) => STATUS.parse({ network: network.id, ...await status() }),
});
