import { Command as Parser, Option as Flag } from "commander";
import type { Command } from "../command.ts";
import type { Flags } from "./environment.ts";
import { flagOf, list, type Option } from "../../base/options.ts";

export const ENV_FILE_OPTION = list("path", "read variables from this file; a later file wins");

export interface Invocation {
  readonly command: Command;
  readonly flags: Flags;
  readonly operands: readonly string[];
}

export function flagSyntax(flag: string, option: Option): string {
  return option.placeholder === undefined ? flag : `${flag} <${option.placeholder}>`;
}

/** The default as text, if there is one worth showing. */
export function defaultOf({ fallback }: Option): string | undefined {
  return fallback === undefined || fallback === false || Array.isArray(fallback) ? undefined : String(fallback);
}

function helpOf(option: Option): string {
  const notes = [
    ...option.repeatable ? ["repeatable"] : [],
    ...defaultOf(option) === undefined ? [] : [`default: ${defaultOf(option)}`],
    ...option.variables.length === 0 ? [] : [`env: ${option.variables.join(", ")}`],
  ];
  return notes.length === 0 ? option.help : `${option.help} (${notes.join("; ")})`;
}

function addCommand(root: Parser, command: Command, invoke: (invocation: Invocation) => void): void {
  const words = command.usage.split(" ");
  const operand = /^[<[]/.test(words.at(-1)!) ? words.pop() : undefined;
  const parser = words.reduce(
    (parent, word) => parent.commands.find((child) => child.name() === word) ?? parent.command(word),
    root,
  );
  parser.description(command.help);
  if (parser.parent !== root) {
    const names = parser.parent!.commands.map((child) => child.name());
    parser.parent!.description(`has the subcommands ${names.join(" and ")}`);
  }
  if (operand !== undefined) parser.argument(operand);

  // Commander only splits the arguments. Values are kept as typed, and checked later together with the variables.
  const flags = new Map<string, string[]>();
  const add = (flag: string, syntax: string, help: string): void => {
    parser.addOption(new Flag(syntax, help));
    parser.on(`option:${flag.slice(2)}`, (value = "true") => flags.set(flag, [...flags.get(flag) ?? [], value]));
  };
  for (const [key, option] of Object.entries({ ...command.options, envFile: ENV_FILE_OPTION })) {
    const flag = flagOf(key);
    add(flag, flagSyntax(flag, option), helpOf(option));
    if (option.secret) add(`${flag}-file`, `${flag}-file <path>`, `read ${flag} from a file`);
  }
  parser.action(() => invoke({ command, flags, operands: parser.args }));
}

export interface ProgramOutput {
  writeOut(text: string): void;
  writeErr(text: string): void;
}

/** Throws a CommanderError once it has printed help or a usage error. */
export function parseArguments(
  commands: readonly Command[],
  args: readonly string[],
  output: ProgramOutput,
): Invocation {
  const root = new Parser("bitcensus").description("Counts Bitcoin's nodes and coins first-hand.")
    .option("-V, --version", "print the version and its commit").exitOverride().configureOutput(output);
  let invocation: Invocation | undefined;
  for (const command of commands) addCommand(root, command, (parsed) => invocation = parsed);
  root.parse(args, { from: "user" });
  return invocation!;
}
