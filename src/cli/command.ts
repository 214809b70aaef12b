import type { Reporter } from "../base/reporter.ts";
import type { Options, Values } from "./options.ts";

/** How a caller watches and stops a job. */
export interface JobContext {
  readonly signal: AbortSignal;
  readonly reporter: Reporter;
}

export interface CommandContext extends JobContext {
  /** Prints a line on stdout, for a command that has more to say than one summary. */
  printLine(line: string): void;
}

export interface Command<Declared extends Options = Options> {
  /** The words that call it, then its operand if it has one: `geo lookup <ip>`. */
  readonly usage: string;
  readonly help: string;
  readonly options: Declared;
  /** Env files that the predecessor read by itself. */
  readonly inheritedEnvFiles?: readonly string[];
  /** Resolves to the summary to print, if there is one. */
  run(options: Values<Declared>, context: CommandContext, operand: string): Promise<object | undefined>;
}
