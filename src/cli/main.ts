import { CommanderError } from "commander";
import { Redactor } from "../app/redact.ts";
import { CHILD_WORD, runChild } from "../app/run/child_main.ts";
import { type TaskName, TASKS } from "../app/run/tasks.ts";
import { writeStream } from "../app/streams.ts";
import { versionLine } from "../app/version.ts";
import { BitcensusError, FailedRunError, messageOf, rootError, UsageError } from "../base/errors.ts";
import { toJson } from "../base/json.ts";
import { withSystemRemedy } from "../base/system_errors.ts";
import { printable } from "../base/text.ts";
import { COMMAND_GROUPS } from "./commands.ts";
import { nextStepsText } from "./next_steps.ts";
import { Environment } from "./options/environment.ts";
import { parseArguments } from "./options/program.ts";
import { StderrReporter } from "./stderr_reporter.ts";

const EXIT = { done: 0, failed: 1, usage: 2 };
const SIGNALS = { SIGINT: 2, SIGTERM: 15 } as const;

class Interruption extends BitcensusError {
  readonly exitCode: number;

  constructor(signal: keyof typeof SIGNALS) {
    super(`Stopped by ${signal} before the end. The same command picks up from the last checkpoint`);
    this.exitCode = 128 + SIGNALS[signal];
  }
}

/** The first signal asks the job to checkpoint and stop. A second exits at once. */
function abortOnSignals(): AbortSignal {
  const controller = new AbortController();
  // SIGHUP gets no handler, because one would override nohup.
  for (const name of ["SIGINT", "SIGTERM"] as const) {
    Deno.addSignalListener(name, () => {
      const interruption = new Interruption(name);
      if (controller.signal.aborted) Deno.exit(interruption.exitCode);
      controller.abort(interruption);
    });
  }
  return controller.signal;
}

/** Runs one command and returns its exit code. */
export async function main(args: readonly string[]): Promise<number> {
  if (args[0] === CHILD_WORD && Object.hasOwn(TASKS, args[1]!)) return await runChild(args[1] as TaskName);
  const redactor = new Redactor();
  const writeOut = (text: string): boolean => writeStream(Deno.stdout, text);
  const writeErr = (text: string): boolean => writeStream(Deno.stderr, redactor.redact(text));
  const reporter = new StderrReporter(
    { terminal: Deno.stderr.isTerminal(), columns: () => Deno.consoleSize().columns || 80, write: writeErr },
    () => performance.now(),
  );
  const printLine = (line: string): void => {
    reporter.clear();
    writeOut(`${line}\n`);
  };
  if (args[0] === "--version" || args[0] === "-V") {
    writeOut(`${versionLine()}\n`);
    return EXIT.done;
  }
  const signal = abortOnSignals();
  let environment: Environment | undefined;
  let printFinalSummary: ((summary: object) => void) | undefined;
  try {
    const writeLines = (text: string): boolean => writeErr(text.split("\n").map(printable).join("\n"));
    const { command, flags, operands } = parseArguments(COMMAND_GROUPS, args, { writeOut, writeErr: writeLines });
    const humanReadable = Deno.stdout.isTerminal() && !flags.has("--json");
    const wordsFor = (summary: object): string | undefined => humanReadable ? command.describe?.(summary) : undefined;
    const printSummary = (summary: object): void => printLine(wordsFor(summary) ?? toJson(summary, 0));
    printFinalSummary = (summary) => {
      const words = wordsFor(summary);
      printLine(
        words === undefined ? toJson(summary) : words + nextStepsText(command.nextSteps?.(summary) ?? [], flags),
      );
    };
    environment = new Environment(flags, reporter, command);
    const options = environment.resolve(command.options, command.inheritedEnvFiles);
    redactor.addOptions(command.options, options);
    if (!command.onlyReads && !command.isQuiet?.(options)) environment.noteFiles();
    const context = { signal, reporter, humanReadable, printSummary, printLine, environment };
    const summary = await command.run(options, context, ...operands);
    reporter.clear();
    if (summary === undefined) return EXIT.done;
    if (!command.onlyReads) environment.noteFiles();
    printFinalSummary(summary);
    return EXIT.done;
  } catch (thrown) {
    if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? EXIT.done : EXIT.usage;
    const error = signal.aborted ? signal.reason : withSystemRemedy(rootError(thrown));
    if (error instanceof FailedRunError) printFinalSummary?.(error.summary);
    environment?.noteFiles();
    reporter.note(`bitcensus: ${messageOf(error)}`);
    return error instanceof Interruption ? error.exitCode : error instanceof UsageError ? EXIT.usage : EXIT.failed;
  }
}
