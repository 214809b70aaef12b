/**
 * Preloaded, it holds its process still at the PAUSE_AT-th step of the kind PAUSE_ON, until the file RESUME exists.
 * Without PAUSE_ON it lists every step on stderr.
 */
import { statIfPresent } from "../../src/base/files.ts";
import { IN_WORKER, WorkerThread } from "../../src/base/worker.ts";
import { OutcomeClassifier } from "../../src/census/schedule/classifier.ts";
import { RichState } from "../../src/rich/rich_state.ts";
import { PostgresSession } from "../../src/store/postgres/database.ts";
import { around, aroundDurableSteps } from "../support/durable_steps.ts";

const { PAUSE_ON, PAUSE_AT, RESUME } = Deno.env.toObject();
const say = (line: string) => Deno.stderr.writeSync(new TextEncoder().encode(`soak: ${line}\n`));
let left = Number(PAUSE_AT);

function step(kind: string) {
  if (PAUSE_ON === undefined) return void say(kind);
  if (kind !== PAUSE_ON || --left !== 0) return;
  say("paused");
  while (!statIfPresent(RESUME)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
}

if (!IN_WORKER) {
  // Unhandled, a write past the file size limit would end the process instead of failing.
  Deno.addSignalListener("SIGXFSZ", () => {});
  aroundDurableSteps(step);
  // A fold's rows are asked for while the store is loading those before: in PostgreSQL, in mid-COPY.
  for (const kind of ["scan", "fold"]) {
    around(WorkerThread.prototype, "call", () => step(kind), (name) => name === kind);
  }
  around(PostgresSession.prototype, "query", () => step("statement"), (sql) => !/^\s*SELECT/.test(sql));
  for (const name of ["saveDump", "forgetDump"]) around(RichState.prototype, name, () => step("dump"));
  around(OutcomeClassifier.prototype, "classify", () => step("dial"));
}
