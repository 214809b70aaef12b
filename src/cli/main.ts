import { CommanderError } from "commander";
import { Redactor } from "../app/redact.ts";
import { writeStream } from "../app/streams.ts";
import { versionLine } from "../app/version.ts";
import { BitcensusError, FailedRunError, messageOf, UsageError } from "../base/errors.ts";
import { toJson } from "../base/json.ts";
import { withSystemRemedy } from "../base/system_errors.ts";
import { printable } from "../base/text.ts";
import { COMMANDS } from "./commands.ts";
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
  const redactor = new Redactor();
  const writeOut = (text: string): void => void writeStream(Deno.stdout, text);
  const writeErr = (text: string): void => void writeStream(Deno.stderr, redactor.redact(text));
  const reporter = new StderrReporter(
    { terminal: Deno.stderr.isTerminal(), columns: () => Deno.consoleSize().columns || 80, write: writeErr },
    () => performance.now(),
  );
  const printLine = (line: string): void => {
    reporter.clear();
    writeOut(`${line}\n`);
  };
  const print = (summary: object | undefined): void => summary ? printLine(toJson(summary)) : reporter.clear();
  if (args[0] === "--version" || args[0] === "-V") {
    writeOut(`${versionLine()}\n`);
    return EXIT.done;
  }
  const signal = abortOnSignals();
  let environment: Environment | undefined;
  try {
    const writeLines = (text: string): void => writeErr(text.split("\n").map(printable).join("\n"));
    const { command, flags, operands } = parseArguments(COMMANDS, args, { writeOut, writeErr: writeLines });
    environment = new Environment(command.usage.split(" ")[0]!, flags, reporter);
    const options = environment.resolve(command.options, command.inheritedEnvFiles);
    redactor.addOptions(command.options, options);
    if (!environment.isReader && !command.isQuiet?.(options)) environment.noteFiles();
    const summary = await command.run(
      options,
      { signal, reporter, printLine, environment },
      operands[0] ?? "",
      operands,
    );
    if (!environment.isReader && summary !== undefined) environment.noteFiles();
    print(summary);
    return EXIT.done;
  } catch (thrown) {
    if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? EXIT.done : EXIT.usage;
    const error = signal.aborted ? signal.reason : withSystemRemedy(rootError(thrown));
    if (error instanceof FailedRunError) print(error.summary);
    environment?.noteFiles();
    reporter.note(`bitcensus: ${messageOf(error)}`);
    return error instanceof Interruption ? error.exitCode : error instanceof UsageError ? EXIT.usage : EXIT.failed;
  }
}

/** A clean-up that fails after a failure must not hide the first one. */
function rootError(error: unknown): unknown {
  return error instanceof SuppressedError ? rootError(error.suppressed) : error;
}
