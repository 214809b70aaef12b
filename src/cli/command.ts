import type { JobContext } from "../app/context.ts";
import type { Options, Values } from "../base/options.ts";
import type { Environment } from "./options/environment.ts";

export interface CommandContext extends JobContext {
  /** Prints a line on stdout, for a command that has more to say than one summary. */
  printLine(line: string): void;
  /** For `doctor`, which resolves other commands' options. */
  readonly environment: Environment;
}

export interface Command<Declared extends Options = Options> {
  /** The words that call it, then its operand if it has one: `geo lookup <ip>`. */
  readonly usage: string;
  readonly help: string;
  readonly options: Declared;
  /** Env files that the program which this command replaces read without being told to. */
  readonly inheritedEnvFiles?: readonly string[];
  /** With these options it says nothing unless it has a summary to print, or fails. */
  isQuiet?(options: Values<Declared>): boolean;
  /** Resolves to the summary to print, if there is one. `operand` is the first of `all`, or empty. */
  run(
    options: Values<Declared>,
    context: CommandContext,
    operand: string,
    all: readonly string[],
  ): Promise<object | undefined>;
}

/** The env files that the predecessors build-address-index.py and build-rich-list.py read. */
export const OPENBITCOIN_ENV_FILES = ["/etc/openbitcoin/rpc-obweb.env", "/etc/openbitcoin/db.env"];
