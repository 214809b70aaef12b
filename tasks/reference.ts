/** Writes docs/reference.md from the option declarations. A test fails when the two differ. */
import { join } from "node:path";
import { COMMANDS } from "../src/cli/commands.ts";
import {
  DATA_OPTIONS,
  GEO_OPTIONS,
  NETWORK_OPTIONS,
  NODE_OPTIONS,
  SNAPSHOT_OPTIONS,
  WORK_OPTIONS,
} from "../src/cli/common_options.ts";
import { DIAL_OPTIONS } from "../src/cli/dial_options.ts";
import { flagOf, type Option, type Options } from "../src/cli/options.ts";
import { defaultOf, ENV_FILE_OPTION, flagSyntax } from "../src/cli/program.ts";
import { STORE_OPTIONS } from "../src/cli/store_options.ts";
import { CHECKOUT } from "./support/process.ts";

export const REFERENCE_PATH: string = join(CHECKOUT, "docs", "reference.md");

const SHARED: Readonly<Record<string, Options>> = {
  Data: { ...DATA_OPTIONS, envFile: ENV_FILE_OPTION },
  Network: NETWORK_OPTIONS,
  Store: STORE_OPTIONS,
  Node: NODE_OPTIONS,
  Dial: DIAL_OPTIONS,
  Snapshot: SNAPSHOT_OPTIONS,
  Work: WORK_OPTIONS,
  Geo: GEO_OPTIONS,
};

function table(options: readonly [string, Option][]): string {
  const code = (text: string | undefined): string => text === undefined ? "" : `\`${text}\``;
  const rows = options.map(([key, option]) => {
    const notes = `${option.repeatable ? " (repeatable)" : ""}${option.secret ? " (secret)" : ""}`;
    const cells = [
      code(flagSyntax(flagOf(key), option)),
      option.help + notes,
      code(defaultOf(option)),
      option.variables.map(code).join(", "),
    ];
    return `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  });
  return ["| Flag | Meaning | Default | Variables |", "| --- | --- | --- | --- |", ...rows].join("\n");
}

export function referencePage(): string {
  const shared = new Set(Object.values(SHARED).flatMap((options) => Object.values(options)));
  const commands = COMMANDS.flatMap(({ usage, help, options }) => {
    const own = Object.entries(options).filter(([, option]) => !shared.has(option));
    const groups = Object.entries(SHARED).filter(([, group]) => Object.keys(group).some((key) => key in options))
      .map(([name]) => `[${name}](#${name.toLowerCase()}-options)`);
    const intro = `${help[0]!.toUpperCase()}${help.slice(1)}. Shared options: ${groups.join(", ")}.`;
    return [`## \`${usage}\``, intro, ...own.length > 0 ? [table(own)] : []];
  });
  return [
    "<!-- deno-fmt-ignore-file -->\n<!-- Written by `deno task reference`. -->",
    "# Commands and options",
    "[Configuration](configuration.md) says how flags, variables, env files and secrets combine.",
    ...commands,
    ...Object.entries(SHARED).flatMap(([name, options]) => [`## ${name} options`, table(Object.entries(options))]),
  ].join("\n\n") + "\n";
}

if (import.meta.main) Deno.writeTextFileSync(REFERENCE_PATH, referencePage());
