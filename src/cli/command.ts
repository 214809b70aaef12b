import type { JobContext } from "../app/context.ts";
import type { Options, Values } from "../base/options.ts";
import type { Environment } from "./options/environment.ts";
import type { StderrReporter } from "./stderr_reporter.ts";

export interface CommandContext<Summary extends object = object> extends JobContext {
  readonly reporter: StderrReporter;
  /** A person is reading: stdout is a terminal, and `--json` was not given. */
  readonly humanReadable: boolean;
  /** Prints one of several summaries, in words or as one line of JSON. */
  printSummary(summary: Summary): void;
  printLine(line: string): void;
  readonly environment: Environment;
}

/** Suggests a command to run next, without the program's name, and says what it is for. */
export type NextStep = readonly [command: string, purpose: string];

export interface Command<Declared extends Options = Options, Summary extends object = object> {
  /** Holds the words that call the command, then its operand if it has one: `geo lookup <ip>`. */
  readonly usage: string;
  readonly help: string;
  /** Each example is what follows the command's words. */
  readonly examples: readonly string[];
  readonly options: Declared;
  /** `--help` explains only these options. By default it explains all that are in no group. */
  readonly commonOptions?: readonly string[];
  /** A command that only reads the results may find them by the systemd services' settings. */
  readonly onlyReads?: true;
  /** The command reads these env files without being told to, as the program that it replaces did. */
  readonly inheritedEnvFiles?: readonly string[];
  /** With these options the command says nothing unless it has a summary to print, or fails. */
  isQuiet?(options: Values<Declared>): boolean;
  /** Resolves to the summary to print, if there is one. */
  run(
    options: Values<Declared>,
    context: CommandContext<Summary>,
    ...operands: string[]
  ): Promise<Summary | undefined>;
  /** Puts a summary in words, for a terminal. */
  describe?(summary: Summary): string;
  nextSteps?(summary: Summary): readonly NextStep[];
}

/** build-address-index.py and build-rich-list.py, which bitcensus replaces, read these env files. */
export const OPENBITCOIN_ENV_FILES = ["/etc/openbitcoin/rpc-obweb.env", "/etc/openbitcoin/db.env"];

/** Gives the words that call a command, and its operand if it has one. */
export function splitUsage({ usage }: Pick<Command, "usage">): { name: string; operand: string | undefined } {
  const [name, operand] = usage.split(/ (?=[<[])/);
  return { name: name!, operand };
}
