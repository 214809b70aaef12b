/** Starts a task as a child process, and passes on what it says. */
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { BitcensusError, FailedRunError, StoreUnavailableError } from "../../base/errors.ts";
import { NodeUnavailableError } from "../../node/errors.ts";
import type { FileAccess } from "../../ops/landlock.ts";
import { CHILD_WORD, type ChildMessage, type Confinement, CONFINEMENT_VARIABLE } from "./child_main.ts";
import { commandLine, confinedVariables, withRuntimeFiles } from "./runtime.ts";
import type { TaskName, TaskOptions } from "./tasks.ts";

/** A child that has not reached a checkpoint this long after it was told to stop is killed, which is also safe. */
const STOP_MS_MAX = 60_000;

export interface Task<Name extends TaskName = TaskName> {
  readonly name: Name;
  readonly options: TaskOptions<Name>;
  /** A task that reads strangers' input may use only these files. The first that it may write is a folder. */
  readonly access?: FileAccess;
}

export interface ChildObserver {
  readonly signal: AbortSignal;
  onSpawn?(pid: number): void;
  onNote(message: string): void;
  onSummary(summary: object): void;
  onNoLandlock(): void;
}

function commandOf({ name, access }: Task): Deno.Command {
  const words = [CHILD_WORD, name];
  const streams = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
  const confinement: Confinement | undefined = access &&
    { access: withRuntimeFiles(access), commandLine: commandLine(words, access) };
  const usesLandlock = confinement !== undefined && Deno.build.os === "linux";
  const [program, ...args] = usesLandlock ? commandLine(words) : commandLine(words, access);
  const env = {
    ...access && confinedVariables(access.write[0]!),
    ...usesLandlock && { [CONFINEMENT_VARIABLE]: JSON.stringify(confinement) },
  };
  return new Deno.Command(program!, { args, env, clearEnv: access !== undefined, ...streams });
}

async function forEachLine(stream: ReadableStream<Uint8Array>, take: (line: string) => void): Promise<void> {
  for await (const line of createInterface({ input: Readable.from(stream) })) take(line);
}

function errorOf({ name, message, summary }: Extract<ChildMessage, { error: unknown }>["error"]): BitcensusError {
  if (summary !== undefined) return new FailedRunError(message, summary);
  if (name === "NodeUnavailableError") return new NodeUnavailableError(message, "down");
  return name === "StoreUnavailableError" ? new StoreUnavailableError(message) : new BitcensusError(message);
}

function messageIn(line: string): ChildMessage {
  try {
    return Object(JSON.parse(line));
  } catch {
    // A child that is killed may leave half a line.
    return { note: line };
  }
}

/** Resolves when the child has ended well, and otherwise rejects with its error. */
export async function runInChild(task: Task, observer: ChildObserver): Promise<void> {
  const { signal } = observer;
  signal.throwIfAborted();
  await using child = commandOf(task).spawn();
  let killTimer: ReturnType<typeof setTimeout> | undefined;
  const stop = (): void => {
    child.kill("SIGTERM");
    killTimer = setTimeout(() => child.kill("SIGKILL"), STOP_MS_MAX);
  };
  signal.addEventListener("abort", stop);
  const ended = child.status.finally(() => {
    signal.removeEventListener("abort", stop);
    clearTimeout(killTimer);
  });
  const input = child.stdin.getWriter();
  try {
    observer.onSpawn?.(child.pid);
    let failure: BitcensusError | undefined;
    await Promise.all([
      // A child that dies before it has read this is reported by its exit status.
      input.write(new TextEncoder().encode(`${JSON.stringify(task.options)}\n`)).catch(() => {}),
      forEachLine(child.stderr, observer.onNote),
      forEachLine(child.stdout, (line) => {
        const message = messageIn(line);
        if ("note" in message) observer.onNote(message.note);
        else if ("summary" in message) observer.onSummary(message.summary);
        else if ("error" in message) failure = errorOf(message.error);
        else observer.onNoLandlock();
      }),
    ]);
    const { success, code, signal: killedBy } = await ended;
    if (success) return;
    throw failure ?? new BitcensusError(killedBy ? `It was killed by ${killedBy}` : `It exited with code ${code}`);
  } finally {
    await input.close().catch(() => {});
  }
}
