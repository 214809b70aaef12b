/** Splits the arguments, and prints help. */
import { Command as Parser, Option as Flag } from "commander";
import { flagOf, inGroup, list, type Option, type Options, toggle } from "../../base/options.ts";
import { type Command, splitUsage } from "../command.ts";
import type { Flags } from "./environment.ts";

const HELP_WIDTH = 80;
const ABOUT = `Counts Bitcoin's nodes and coins first-hand.

Examples:
  bitcensus run
  bitcensus status
  bitcensus address ADDRESS
  bitcensus demo`;

/** Every command takes these. */
export const GENERAL_OPTIONS = inGroup("General", {
  json: toggle("print JSON on a terminal too"),
  envFile: list("path", "read variables from this file; a later file wins"),
});

export interface Invocation {
  readonly command: Command;
  readonly flags: Flags;
  readonly operands: readonly string[];
}

export function flagSyntax(flag: string, option: Option): string {
  return option.placeholder === undefined ? flag : `${flag} <${option.placeholder}>`;
}

/** Gives the default as text, if there is one worth showing. */
export function defaultOf({ fallback }: Option): string | undefined {
  return fallback === undefined || fallback === false || Array.isArray(fallback) ? undefined : String(fallback);
}

function helpOf(option: Option, withVariables: boolean): string {
  const notes = [
    option.repeatable && "repeatable",
    defaultOf(option) && `default: ${defaultOf(option)}`,
    withVariables && option.variables.length > 0 && `env: ${option.variables.join(", ")}`,
  ].filter(Boolean);
  return notes.length === 0 ? option.help : `${option.help} (${notes.join("; ")})`;
}

/** Sorts a command's options by the heading that help lists them under. The common ones have none, and come first. */
function optionsByHeading({ options, commonOptions }: Command): Map<string | undefined, [string, Option][]> {
  const all: Options = { ...options, ...GENERAL_OPTIONS };
  const common = commonOptions ?? Object.keys(all).filter((key) => all[key]!.group === undefined);
  return Map.groupBy(
    [...new Set([...common, ...Object.keys(all)])].map((key): [string, Option] => [key, all[key]!]),
    ([key, { group = "Other" }]) => common.includes(key) ? undefined : `${group} options:`,
  );
}

/** Names the flags that short help does not explain. */
function otherFlagsText(parser: Parser, command: Command): string {
  const help = parser.createHelp();
  const groups = [...optionsByHeading(command)].filter(([heading]) => heading !== undefined).map(([heading, options]) =>
    `${heading}\n${help.boxWrap(options.map(([key]) => flagOf(key)).join(" "), HELP_WIDTH - 2).replace(/^/gm, "  ")}`
  );
  const { name } = splitUsage(command);
  return `\n${groups.join("\n")}\n\nFor every flag's meaning and variables: bitcensus ${name} --help-all`;
}

function addFlags(parser: Parser, command: Command, isShortHelp: boolean): Flags {
  // Commander only splits the arguments. Values are kept as typed, and checked later together with the variables.
  const flags = new Map<string, string[]>();
  for (const [heading, options] of optionsByHeading(command)) {
    const add = (flag: string, syntax: string, help: string): void => {
      parser.addOption(new Flag(syntax, help).helpGroup(heading ?? "Options:").hideHelp(isShortHelp && !!heading));
      parser.on(`option:${flag.slice(2)}`, (value = "true") => flags.getOrInsert(flag, []).push(value));
    };
    for (const [key, option] of options) {
      const flag = flagOf(key);
      add(flag, flagSyntax(flag, option), helpOf(option, !isShortHelp));
      if (option.secret) add(`${flag}-file`, `${flag}-file <path>`, `read ${flag} from a file`);
    }
  }
  return flags;
}

function addCommand(root: Parser, command: Command): Parser {
  const { name, operand } = splitUsage(command);
  const parser = name.split(" ").reduce(
    (parent, word) => parent.commands.find((child) => child.name() === word) ?? parent.command(word),
    root,
  );
  const examples = command.examples.map((example) => `\n  bitcensus ${name} ${example}`.trimEnd()).join("");
  parser.summary(command.help).description(`${command.help}\n\nExamples:${examples}`);
  if (parser.parent !== root) {
    const names = parser.parent!.commands.map((child) => child.name());
    parser.parent!.description(`has the subcommands ${names.join(" and ")}`);
  }
  return operand === undefined ? parser : parser.argument(operand);
}

export interface ProgramOutput {
  writeOut(text: string): void;
  writeErr(text: string): void;
}

/** Throws a CommanderError once it has printed help or a usage error. */
export function parseArguments(
  commandGroups: Readonly<Record<string, readonly Command[]>>,
  args: readonly string[],
  output: ProgramOutput,
): Invocation {
  const isFullHelp = args.includes("--help-all");
  // Flags are hidden only when help is asked for, because Commander suggests no hidden one for a typing mistake.
  const isShortHelp = !isFullHelp && args.some((arg) => ["help", "-h", "--help"].includes(arg));
  const root = new Parser("bitcensus").description(ABOUT).option("-V, --version", "print the version and its commit")
    .helpOption(isFullHelp ? "--help-all" : "-h, --help", "show this help")
    .exitOverride().configureOutput(output);
  // Otherwise the program's own --version would swallow that of `nodes`.
  root.enablePositionalOptions();
  let invocation: Invocation | undefined;
  for (const [heading, commands] of Object.entries(commandGroups)) {
    root.commandsGroup(`${heading}:`);
    for (const command of commands) {
      const parser = addCommand(root, command);
      const flags = addFlags(parser, command, isShortHelp);
      if (isShortHelp) parser.addHelpText("after", () => otherFlagsText(parser, command));
      parser.action(() => {
        invocation = { command, flags, operands: parser.args };
      });
    }
  }
  root.helpCommand("help [command]", "show a command's examples and flags").parse(args, { from: "user" });
  return invocation!;
}
