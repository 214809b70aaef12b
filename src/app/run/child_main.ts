/**
 * Runs one task in a child process of `run`. Its options come as a line on stdin, since a command line would show the
 * secrets among them. Its messages go to stdout, one on each line.
 */
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { BitcensusError, FailedRunError, messageOf, rootError } from "../../base/errors.ts";
import { toJson } from "../../base/json.ts";
import { silentReporter } from "../../base/reporter.ts";
import { withSystemRemedy } from "../../base/system_errors.ts";
import { execConfined, type FileAccess } from "../../ops/landlock.ts";
import { writeStream } from "../streams.ts";
import { type TaskName, TASKS } from "./tasks.ts";

export const CHILD_WORD = "run-job";
/** If this variable is set, the child confines itself, and then starts afresh with the command line in it. */
export const CONFINEMENT_VARIABLE = "BITCENSUS_CONFINEMENT";

export interface Confinement {
  readonly access: FileAccess;
  readonly commandLine: readonly string[];
}

export type ChildMessage =
  | { readonly note: string }
  | { readonly summary: object }
  | { readonly lacksLandlock: true }
  | { readonly error: { readonly name: string; readonly message: string; readonly summary?: object } };

function send(message: ChildMessage): void {
  writeStream(Deno.stdout, `${toJson(message, 0)}\n`);
}

function restartConfined({ access, commandLine }: Confinement): never {
  Deno.env.delete(CONFINEMENT_VARIABLE);
  return execConfined(commandLine, access, () => send({ lacksLandlock: true }));
}

/** The parent never closes stdin, so its end means that the parent has died. Every job is safe to kill. */
function readOptionsAndWatchParent(): Promise<never> {
  const lines = createInterface({ input: Readable.from(Deno.stdin.readable) });
  lines.on("close", () => Deno.exit(1));
  return new Promise((resolve) => lines.once("line", (line) => resolve(JSON.parse(line) as never)));
}

/** Returns the exit code. */
export async function runChild(name: TaskName): Promise<number> {
  const stop = new AbortController();
  try {
    const confinement = Deno.env.get(CONFINEMENT_VARIABLE);
    if (confinement !== undefined) restartConfined(JSON.parse(confinement));
    // Ctrl-C reaches the whole group, and then the parent's signal follows, so a second one must not cut the stop short.
    for (const signal of ["SIGINT", "SIGTERM"] as const) {
      Deno.addSignalListener(signal, () => stop.abort(new BitcensusError(`It was stopped by ${signal}`)));
    }
    const summary = await TASKS[name](await readOptionsAndWatchParent(), {
      signal: stop.signal,
      reporter: { ...silentReporter, note: (note) => send({ note }) },
      onSummary: (summary) => send({ summary }),
    });
    // A job that is stopped may still resolve, and must not then count as done.
    stop.signal.throwIfAborted();
    if (summary !== undefined) send({ summary });
    return 0;
  } catch (thrown) {
    const error = stop.signal.aborted ? stop.signal.reason : withSystemRemedy(rootError(thrown));
    const summary = error instanceof FailedRunError ? error.summary : undefined;
    send({ error: { name: Object(error).name, message: messageOf(error), summary } });
    return 1;
  }
}
